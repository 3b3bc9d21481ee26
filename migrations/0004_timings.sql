-- When each version of an order took each step; ackline/explain.h describes the columns. Rows are
-- only added, so a version whose steps fell in several commits has a row for each, with 0 or ''
-- for the steps that are in the others.
CREATE TABLE timings (
  id INTEGER PRIMARY KEY,
  logged_unix_ns INTEGER NOT NULL,
  order_id TEXT NOT NULL,
  chain_id TEXT NOT NULL,
  feed TEXT NOT NULL,
  answer INTEGER NOT NULL,
  sequence INTEGER NOT NULL,
  read_unix_ns INTEGER NOT NULL,
  sent_unix_ns INTEGER NOT NULL,
  returned_unix_ns INTEGER NOT NULL,
  transact_unix_ns INTEGER NOT NULL,
  arrived_unix_ns INTEGER NOT NULL,
  answered_unix_ns INTEGER NOT NULL,
  written_unix_ns INTEGER NOT NULL
);
CREATE INDEX timings_by_chain ON timings (chain_id);

-- The writes that came in a later commit than their events.
CREATE TABLE late_writes (
  sequence INTEGER PRIMARY KEY,
  logged_unix_ns INTEGER NOT NULL,
  written_unix_ns INTEGER NOT NULL
);
