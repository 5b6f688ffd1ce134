-- name: find_user
SELECT id, workspace, created_at FROM users WHERE name = $1

-- name: insert_workspace
INSERT INTO workspaces (id, created_at) VALUES ($1, $2)

-- name: insert_user
INSERT INTO users (id, name, workspace, admin, created_at) VALUES ($1, $2, $3, 0, $4)

-- name: make_admin
UPDATE users SET admin = 1 WHERE id = $1

-- name: insert_key
INSERT INTO api_keys (hash, user_id, workspace, admin, created_at) VALUES ($1, $2, $3, $4, $5)

-- name: find_key
SELECT users.id, api_keys.workspace, api_keys.admin * users.admin
FROM api_keys JOIN users ON users.id = api_keys.user_id
WHERE api_keys.hash = $1
