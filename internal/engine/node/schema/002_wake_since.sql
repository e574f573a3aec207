-- When the tenant fell asleep. If the clock is set back to before that, its due time is in doubt.
ALTER TABLE wake ADD COLUMN since INTEGER NOT NULL DEFAULT 0;
UPDATE wake SET due = 0;
