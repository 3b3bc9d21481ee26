-- How far this file has followed the log beside it. It has one row.
CREATE TABLE log (
  run_id INTEGER NOT NULL, -- Of the run that writes the log. 0 after a clean stop: there is no log.
  started_unix_ns INTEGER NOT NULL,
  next_offset INTEGER NOT NULL, -- Of the first record that is not applied here.
  next_number INTEGER NOT NULL,
  last_sequence INTEGER NOT NULL -- No number up to this one is given to the host again.
);
INSERT INTO log VALUES (0, 0, 0, 1, 0);
