-- Statements that both ClickHouse 18.16 and current releases take. An alias would hide a column of the same name even
-- inside its own aggregate, so each level has names of its own.

-- name: raw_cells
SELECT day, workspace, link, greatest(span, {reset}) AS start, country, referrer, device, browser, os, rule, bot, qr,
       greatest(uniqExactIf(source, number, counted = 0), max(counted)) AS n, max(time) AS latest, max(listed) AS shown
FROM raw
WHERE {where} AND time >= {reset}
GROUP BY day, workspace, link, start, country, referrer, device, browser, os, rule, bot, qr

-- name: stored_cells
SELECT day, workspace, link, time AS start, country, referrer, device, browser, os, rule, bot, qr,
       max(clicks) AS n, max(last_click) AS latest, max(listed) AS shown
FROM cells
WHERE {where} AND if(time % {width} = 0, time >= {reset}, time = {reset})
GROUP BY day, workspace, link, time, country, referrer, device, browser, os, rule, bot, qr

-- name: stored_sums
SELECT day, workspace, link, time AS start, bot, max(clicks) AS n, max(last_click) AS latest
FROM sums
WHERE {where} AND if(time % {width} = 0, time >= {reset}, time = {reset})
GROUP BY day, workspace, link, time, bot

-- name: raw_starts
SELECT greatest(span, {reset}) AS start FROM raw WHERE {where} AND time >= {reset}

-- name: stored_starts
SELECT time AS start FROM sums WHERE {where} AND if(time % {width} = 0, time >= {reset}, time = {reset})

-- name: fold_cells
INSERT INTO cells (tier, period, span, workspace, link, time, day, country, referrer, device, browser, os, rule, bot, qr,
                   clicks, last_click, listed)
SELECT toUInt8({tier}), toUInt32(intDiv(day, {period})), intDiv(bucket, {span}) * {span}, workspace, link,
       greatest(intDiv(start, {width}) * {width}, {reset}) AS bucket, day,
       country, referrer, device, browser, os, rule, bot, qr, sum(n), max(latest), max(shown)
FROM ({finer})
GROUP BY day, workspace, link, bucket, country, referrer, device, browser, os, rule, bot, qr

-- name: fold_sums
INSERT INTO sums (tier, period, span, workspace, link, time, day, bot, clicks, last_click)
SELECT toUInt8({tier}), toUInt32(intDiv(day, {period})), intDiv(bucket, {span}) * {span}, workspace, link,
       greatest(intDiv(start, {width}) * {width}, {reset}) AS bucket, day, bot, sum(n), max(latest)
FROM ({finer})
GROUP BY day, workspace, link, bucket, bot

-- name: sample_keys
SELECT span, workspace, link FROM {table} WHERE {where} AND rand() % {one_in} = 0 ORDER BY span, workspace, link

-- name: unfolded_marks
SELECT toUInt64(day), toUInt64(tier), since, until, id, noted, sum(weight) AS left_over
FROM unfolded
WHERE day >= {sealed}
GROUP BY day, id, tier, since, until, noted
HAVING left_over > 0

-- name: taken
SELECT source, block, groupBitOrMerge(begun), groupBitOrMerge(ended) FROM taken WHERE {where} GROUP BY source, block

-- name: tally
-- One query, so that every list counts the same clicks. The facets are those of Facet in store.cpp.
SELECT toUInt64(facet), label, sum(n)
FROM (
  SELECT n, [country, if(shown, referrer, 'other'), device, browser, os, link, toString(start),
             toString(bot + 2 * qr + 4 * rule)] AS labels
  FROM ({cells})
  WHERE {filters}
)
ARRAY JOIN labels AS label, [0, 1, 2, 3, 4, 5, 6, 7] AS facet
GROUP BY facet, label

-- name: busy_days
SELECT name, uniq(visitor) AS n
FROM (SELECT {name} AS name, visitor FROM sightings WHERE {where})
GROUP BY name
HAVING n > {most}

-- name: thin_sightings
INSERT INTO sightings (thinned, period, span, workspace, link, visitor, minute, bot, qr, time)
SELECT toUInt8(1), toUInt32(intDiv(period, {period})), span, workspace, link, {visitor}, minute, bot, qr, time
FROM sightings
WHERE {where}

-- name: sightings
SELECT workspace, link, max(time), max(reset), toUInt64(bot), toUInt64(qr), footprint
FROM (SELECT workspace, link, span, minute, time, {reset} AS reset, bot, qr, toUInt64({visitor}) AS footprint
      FROM sightings WHERE {where})
GROUP BY workspace, link, span, minute, bot, qr, footprint

-- name: links_in
SELECT DISTINCT workspace, link
FROM {table}
WHERE {where} AND (workspace > {workspace} OR (workspace = {workspace} AND link > {link}))
ORDER BY workspace, link
LIMIT {limit}

-- name: labelled_counts
SELECT workspace, link, greatest(intDiv(start, {width}) * {width}, {reset}) AS moment, toUInt64(bot), sum(n), max(latest),
       country, if(shown, referrer, 'other') AS named, device, browser, os, toUInt64(rule), toUInt64(qr)
FROM ({cells})
GROUP BY workspace, link, moment, bot, country, named, device, browser, os, rule, qr

-- name: outlived_counts
SELECT workspace, link, greatest(intDiv(start, {width}) * {width}, {reset}) AS moment, toUInt64(bot), sum(n), max(latest)
FROM ({cells})
GROUP BY workspace, link, moment, bot
