-- Types and states are the numbers of the C ABI. Each BLOB is the whole record; the columns beside
-- it are for queries.

CREATE TABLE chains (
  chain_id TEXT PRIMARY KEY,
  closed INTEGER, -- NULL while open. Then it counts up, so that the latest few can be kept.
  record BLOB NOT NULL
) WITHOUT ROWID;
CREATE INDEX chains_closed ON chains (closed) WHERE closed IS NOT NULL;

CREATE TABLE order_log (
  sequence INTEGER PRIMARY KEY,
  event_id TEXT NOT NULL UNIQUE,
  type INTEGER NOT NULL,
  account TEXT NOT NULL,
  order_id TEXT NOT NULL,
  chain_id TEXT NOT NULL,
  symbol TEXT NOT NULL,
  state INTEGER NOT NULL,
  price_scaled INTEGER NOT NULL,
  qty_scaled INTEGER NOT NULL,
  cum_qty_scaled INTEGER NOT NULL,
  last_price_scaled INTEGER NOT NULL,
  last_qty_scaled INTEGER NOT NULL,
  trade_id TEXT NOT NULL,
  cid INTEGER, -- An unsigned number, stored in a signed one.
  event_unix_ns INTEGER NOT NULL,
  received_unix_ns INTEGER NOT NULL,
  logged_unix_ns INTEGER NOT NULL,
  event BLOB NOT NULL
);
CREATE INDEX order_log_fills ON order_log (order_id) WHERE type = 2;
CREATE INDEX order_log_account_fills ON order_log (account) WHERE type = 2;

-- Each answered version as its latest event left it.
CREATE TABLE orders (
  order_id TEXT PRIMARY KEY,
  sequence INTEGER NOT NULL,
  account TEXT NOT NULL,
  symbol TEXT NOT NULL,
  state INTEGER NOT NULL,
  cid INTEGER,
  received_unix_ns INTEGER NOT NULL,
  record BLOB NOT NULL
) WITHOUT ROWID;
CREATE INDEX orders_by_receipt ON orders (account, received_unix_ns);

CREATE TABLE tokens (name TEXT PRIMARY KEY, token BLOB NOT NULL) WITHOUT ROWID;

CREATE TABLE latches (
  feed TEXT PRIMARY KEY,
  code INTEGER NOT NULL,
  message TEXT NOT NULL,
  records_file TEXT NOT NULL
) WITHOUT ROWID;

CREATE TABLE settings (name TEXT PRIMARY KEY, value NOT NULL) WITHOUT ROWID;
