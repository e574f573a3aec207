-- Modules' tables share the file, so the engine's take a prefix and leave them all plain names.
ALTER TABLE events RENAME TO actord_events;
ALTER TABLE streams RENAME TO actord_streams;
ALTER TABLE large_states RENAME TO actord_large_states;
ALTER TABLE milestones RENAME TO actord_milestones;
ALTER TABLE chains RENAME TO actord_chains;
ALTER TABLE departures RENAME TO actord_departures;
ALTER TABLE once RENAME TO actord_once;
ALTER TABLE receipts RENAME TO actord_receipts;
ALTER TABLE key_runs RENAME TO actord_key_runs;
ALTER TABLE key_pages RENAME TO actord_key_pages;
ALTER TABLE tasks RENAME TO actord_tasks;
ALTER TABLE instances RENAME TO actord_instances;
ALTER TABLE letters RENAME TO actord_letters;
ALTER TABLE builds RENAME TO actord_builds;
ALTER TABLE marks RENAME TO actord_marks;
ALTER TABLE imported RENAME TO actord_imported;

-- An index cannot be renamed.
DROP INDEX tasks_by_queue;
DROP INDEX tasks_by_lane;
DROP INDEX tasks_by_name;
DROP INDEX tasks_failing;
DROP INDEX letters_by_status;
DROP INDEX letters_by_pin;
CREATE INDEX actord_tasks_by_queue ON actord_tasks (state, queue, due) WHERE state > 0;
CREATE INDEX actord_tasks_by_lane ON actord_tasks (lane, at) WHERE lane != '';
CREATE UNIQUE INDEX actord_tasks_by_name ON actord_tasks (kind, name) WHERE name != '';
CREATE INDEX actord_tasks_failing ON actord_tasks (id) WHERE error != '';
CREATE INDEX actord_letters_by_status ON actord_letters (status, id);
CREATE INDEX actord_letters_by_pin ON actord_letters (pin) WHERE pin != '';

-- For people who read the file. It gives way to a module's table of that name.
CREATE VIEW events AS SELECT * FROM actord_events;
