-- Every history query reads ranges of an index, in the order that it returns them. A query of
-- several states merges one range for each.

DROP INDEX orders_by_receipt;
CREATE INDEX orders_by_state ON orders (account, state, received_unix_ns);
CREATE INDEX orders_by_symbol ON orders (account, symbol, state, received_unix_ns);
CREATE INDEX orders_by_cid ON orders (account, cid, received_unix_ns) WHERE cid IS NOT NULL;

CREATE INDEX order_log_fills_by_time ON order_log (account, event_unix_ns) WHERE type = 2;
CREATE INDEX order_log_fills_by_symbol ON order_log (account, symbol, event_unix_ns) WHERE type = 2;

-- The latest cancel-all of each account (with an empty symbol) and of each of its symbols. It names
-- every chain there whose serial, which is in the chain's record, is at most through_serial.
CREATE TABLE cancel_alls (
  account TEXT NOT NULL,
  symbol TEXT NOT NULL,
  through_serial INTEGER NOT NULL,
  PRIMARY KEY (account, symbol)
) WITHOUT ROWID;

-- From this format on, chains.closed is 0 for an ended chain that must be kept until the feed has
-- caught up with it.
