-- A task's wait, as it was when it began. due may be earlier after the clock was set back.
ALTER TABLE tasks ADD COLUMN since INTEGER NOT NULL DEFAULT 0; -- or 0 if it waits for a given moment
ALTER TABLE tasks ADD COLUMN span INTEGER NOT NULL DEFAULT 0;  -- how long it waits if since proves wrong
ALTER TABLE tasks ADD COLUMN until INTEGER NOT NULL DEFAULT 0;
ALTER TABLE tasks ADD COLUMN asked INTEGER NOT NULL DEFAULT 0;  -- whether a handler or a service asked for the wait
ALTER TABLE tasks ADD COLUMN stalls INTEGER NOT NULL DEFAULT 0; -- the runs in a row that storage or overload undid

-- Only a delayed policy's wait has a known beginning. Timers and deadlines keep their moments.
UPDATE tasks SET until = due, since = iif(position > 0 AND error = '', min(due, (SELECT time FROM events WHERE position = tasks.position)), due)
WHERE kind NOT IN ('timer', 'deadline') OR error != '';
UPDATE tasks SET span = until - since WHERE since > 0;

ALTER TABLE letters ADD COLUMN reason TEXT NOT NULL DEFAULT '';
