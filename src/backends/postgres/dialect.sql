-- sql::Dialect says what each of these gives.

-- name: columns
SELECT t.relname::text, c.attname::text,
       CASE c.atttypid WHEN 'bigint'::regtype THEN 'integer' WHEN 'bytea'::regtype THEN 'blob'
                       ELSE format_type(c.atttypid, NULL) END,
       coalesce(array_position(k.conkey, c.attnum), 0)::bigint
FROM pg_class AS t
JOIN pg_attribute AS c ON c.attrelid = t.oid AND c.attnum > 0 AND NOT c.attisdropped
LEFT JOIN pg_constraint AS k ON k.conrelid = t.oid AND k.contype = 'p'
WHERE t.relnamespace = quote_ident(current_schema())::regnamespace AND t.relkind = 'r'
ORDER BY t.relname, c.attnum

-- name: references
SELECT t.relname::text, r.relname::text
FROM pg_constraint AS k JOIN pg_class AS t ON t.oid = k.conrelid JOIN pg_class AS r ON r.oid = k.confrelid
WHERE k.contype = 'f' AND k.connamespace = quote_ident(current_schema())::regnamespace

-- name: hold
-- The transaction waits while its pages are stored elsewhere.
SELECT set_config('idle_in_transaction_session_timeout', '1h', true)

-- name: before_loading
-- The index for search takes rows four times as fast with a long list of pending entries, and nobody waits on it yet.
SELECT unnest(ARRAY['ALTER INDEX links_by_text SET (gin_pending_list_limit = 16384)', 'SET LOCAL work_mem = 32768'])
FROM pg_class WHERE $1 = 'links' AND oid = to_regclass('links_by_text') AND pg_has_role(relowner, 'USAGE')

-- name: after_loading
-- A sequence knows nothing of the ids that were given, nor the planner of the rows.
SELECT format('SELECT setval(%L, max(%I)) FROM %I', pg_get_serial_sequence(quote_ident($1), attname), attname, $1)
FROM pg_attribute WHERE attrelid = quote_ident($1)::regclass AND attidentity <> ''
UNION ALL
SELECT unnest(ARRAY['SELECT gin_clean_pending_list(''links_by_text'')',
                    'ALTER INDEX links_by_text SET (gin_pending_list_limit = 512)'])
FROM pg_class
WHERE $1 = 'links' AND oid = to_regclass('links_by_text') AND 'gin_pending_list_limit=16384' = ANY (reloptions)
UNION ALL SELECT format('ANALYZE %I', $1)
