-- An undo is a kind of request.

UPDATE queue SET kind = 'undo' WHERE kind = 'land' AND undoes IS NOT NULL;
UPDATE queue SET kind = 'propose-undo' WHERE kind = 'propose' AND undoes IS NOT NULL;

-- The configuration is remembered by its text alone, under another key.
DELETE FROM meta WHERE key = 'parsed config';
