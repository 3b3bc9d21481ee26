-- Which chains each of the latest commits changed, so that a standby reads only those. Revisions
-- are consecutive; a reader that finds a jump reads every chain again. The BLOB is a protobuf
-- message whose field 1 repeats.
CREATE TABLE chain_changes (revision INTEGER PRIMARY KEY, chain_ids BLOB NOT NULL);
