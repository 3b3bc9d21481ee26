-- A replay reads one account's events in the order of their sequences.
CREATE INDEX order_log_by_account ON order_log (account);

-- Messages of the host's own, which a replay gives between the events.
CREATE TABLE notes (
  sequence INTEGER PRIMARY KEY,
  account TEXT NOT NULL,
  logged_unix_ns INTEGER NOT NULL,
  bytes BLOB NOT NULL
);
CREATE INDEX notes_by_account ON notes (account);

-- The last event or note of each account that retention has dropped. An empty account stands for
-- all, as earlier formats did not keep track.
CREATE TABLE expired (account TEXT PRIMARY KEY, sequence INTEGER NOT NULL) WITHOUT ROWID;
INSERT INTO expired SELECT '', sequence - 1 FROM order_log ORDER BY sequence LIMIT 1;

-- Every control operation. The last three are NULL until it ends, and stay so if the process dies.
CREATE TABLE control_log (
  id INTEGER PRIMARY KEY,
  started_unix_ns INTEGER NOT NULL,
  uid INTEGER NOT NULL,
  request TEXT NOT NULL,
  ended_unix_ns INTEGER,
  code TEXT,
  result TEXT
);
