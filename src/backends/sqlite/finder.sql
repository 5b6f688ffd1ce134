-- name: backlog
SELECT next_segment, indexed_through, (SELECT max(id) FROM search_edits), (SELECT max(id) FROM links),
       (SELECT count(*) FROM search_edits)
FROM search_progress

-- name: new_texts
SELECT id, search, created_at FROM links WHERE id > $2 ORDER BY id LIMIT $1

-- name: edited_texts
SELECT id, search, created_at FROM links WHERE id IN (SELECT link FROM search_edits) ORDER BY id LIMIT $1

-- name: advance
UPDATE search_progress SET next_segment = next_segment + 1, indexed_through = $2 WHERE next_segment = $1

-- name: add_segment
INSERT INTO search_segments (id, size, links) VALUES ($1, $2, $3)

-- name: add_zone
INSERT INTO search_zones (last_link, earliest, latest) VALUES ($1, $2, $3)

-- name: add_lists
INSERT INTO search_lists (id, lists) VALUES ($1, $2)

-- name: forget_edits
DELETE FROM search_edits WHERE id <= $1 AND link BETWEEN $2 AND $3

-- name: note_edit
INSERT OR REPLACE INTO search_edits (link)
SELECT id FROM links WHERE domain = $1 AND code = $2 AND version < $3 AND search <> $4

-- name: segments
SELECT id, size, links FROM search_segments

-- name: zones
SELECT last_link, earliest, latest FROM search_zones ORDER BY last_link

-- name: lists
SELECT lists FROM search_lists WHERE id BETWEEN $1 AND $2
