-- An undo is a kind of request.
-- Some were stored without `undoes`, and show it only by their name and intent.
UPDATE queue SET kind = CASE kind WHEN 'land' THEN 'undo' ELSE 'propose-undo' END
WHERE kind IN ('land', 'propose')
  AND (undoes IS NOT NULL OR (branch GLOB 'undo/*' AND intent = 'undo ' || substr(branch, 6)));

-- The configuration is remembered by its text alone, under another key.
DELETE FROM meta WHERE key = 'parsed config';
