-- One row for each deployment: its lease, and the number of its latest write. A write changes it
-- only if the epoch and the revision are those that the writer last saw.
CREATE TABLE ackline_deployments (
  name text PRIMARY KEY,
  epoch bigint NOT NULL DEFAULT 0,
  revision bigint NOT NULL DEFAULT 0,
  manifest text NOT NULL DEFAULT '',
  written_at timestamptz NOT NULL DEFAULT now()
) WITH (fillfactor = 20);

-- Stream 1 is the log, and stream 2 the parts of snapshots. Each entry is records of the journal's
-- log. The active side deletes those that a snapshot has overtaken.
CREATE TABLE ackline_entries (
  name text NOT NULL REFERENCES ackline_deployments ON DELETE CASCADE,
  stream smallint NOT NULL,
  revision bigint NOT NULL,
  bytes bytea NOT NULL,
  PRIMARY KEY (name, stream, revision)
) WITH (toast_tuple_target = 8160);
-- An order waits for its entry's write, so nothing is compressed.
ALTER TABLE ackline_entries ALTER bytes SET STORAGE EXTERNAL;

-- What each standby last said of itself.
CREATE UNLOGGED TABLE ackline_standbys (
  name text NOT NULL,
  id text NOT NULL,
  report text NOT NULL,
  reported_at timestamptz NOT NULL DEFAULT now(),
  PRIMARY KEY (name, id)
) WITH (fillfactor = 20);
