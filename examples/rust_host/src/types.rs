//! Owned counterparts of the ABI's structs. Numbers that name a kind or a state stay numbers, so
//! that one from a later release is carried and not lost.

use std::fmt;

pub use crate::sys::{Stamp, Trace};

pub mod status {
    pub const INVALID_ARGUMENT: i32 = 3;
    pub const FAILED_PRECONDITION: i32 = 9;
    pub const UNIMPLEMENTED: i32 = 12;
    pub const INTERNAL: i32 = 13;
    pub const UNAVAILABLE: i32 = 14;
}

pub mod side {
    pub const BUY: i32 = 1;
    pub const SELL: i32 = 2;
}

pub mod time_in_force {
    pub const GTC: i32 = 1;
    pub const IOC: i32 = 2;
    pub const DAY: i32 = 3;
}

pub mod state {
    pub const ACCEPTED: i32 = 2;
    pub const PARTIALLY_FILLED: i32 = 3;
    pub const FILLED: i32 = 4;
    pub const CANCELED: i32 = 5;
    pub const REPLACED: i32 = 6;
    pub const REJECTED: i32 = 7;
    pub const EXPIRED: i32 = 8;
    pub const DONE_FOR_DAY: i32 = 9;
}

pub mod event {
    pub const ACCEPTED: i32 = 1;
    pub const FILL: i32 = 2;
    pub const CANCELED: i32 = 3;
    pub const REPLACED: i32 = 4;
    pub const REJECTED: i32 = 5;
}

pub mod command {
    pub const INSERT: i32 = 1;
    pub const REPLACE: i32 = 2;
    pub const CANCEL: i32 = 3;
    pub const SNAPSHOT: i32 = 4;
    pub const LOOKUP: i32 = 5;
}

/// `code` has gRPC's meaning.
#[derive(Clone, Debug)]
pub struct Error {
    pub code: i32,
    pub message: String,
}

impl Error {
    pub fn new(code: i32, message: impl ToString) -> Self {
        let message = message.to_string();
        Self { code, message }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{} (status {})", self.message, self.code)
    }
}

impl std::error::Error for Error {}

pub type Result<T> = std::result::Result<T, Error>;

/// An order as the exchange holds it.
#[derive(Clone, Debug, Default)]
pub struct Order {
    pub exchange_order_id: String,
    pub clord_id: String,
    pub account: String,
    pub symbol: String,
    pub state: i32,
    pub side: i32,
    pub time_in_force: i32,
    pub price_scaled: i64,
    pub qty_scaled: i64,
    pub cum_qty_scaled: i64,
    pub leaves_qty_scaled: i64,
}

#[derive(Clone, Debug)]
pub struct Execution {
    pub id: String,
    pub kind: i32,
    pub order: Order,
    pub last_price_scaled: i64,
    pub last_qty_scaled: i64,
    /// The whole `ep3.v1beta1.Execution`, for a host's own generated types.
    pub native: Vec<u8>,
}

/// All that the feed gave in one poll.
#[derive(Clone, Debug, Default)]
pub struct Batch {
    pub executions: Vec<Execution>,
    /// Each a whole `ep3.v1beta1.CancelReject`.
    pub cancel_rejects: Vec<Vec<u8>>,
    /// Why executions may have been lost.
    pub gaps: Vec<String>,
    /// The position after this batch. Store the two together.
    pub cursor: Vec<u8>,
    pub sequence: u64,
}

#[derive(Clone, Debug)]
pub struct Event {
    /// The same if a crash repeats the event.
    pub id: String,
    pub kind: i32,
    pub order_id: String,
    pub chain_id: String,
    pub state: i32,
    pub price_scaled: i64,
    pub cum_qty_scaled: i64,
    pub leaves_qty_scaled: i64,
    pub last_price_scaled: i64,
    pub last_qty_scaled: i64,
    pub text: String,
    pub sequence: u64,
    pub trace: Trace,
}

#[derive(Clone, Debug)]
pub struct Exposure {
    pub chain_id: String,
    pub account: String,
    pub symbol: String,
    pub side: i32,
    pub price_scaled: i64,
    pub qty_scaled: i64,
    pub may_refuse: bool,
}

/// Order ids are chosen by the host, and `target` is the id of any version of the order.
#[derive(Clone, Debug)]
pub enum Request {
    Place {
        order_id: String,
        symbol: String,
        side: i32,
        time_in_force: i32,
        price_scaled: i64,
        qty_scaled: i64,
    },
    Replace {
        order_id: String,
        target: String,
        price_scaled: Option<i64>,
        qty_scaled: Option<i64>,
    },
    Cancel {
        target: String,
    },
}

/// One RPC for the host to make, once.
#[derive(Clone, Debug)]
pub struct Command {
    pub id: u64,
    pub kind: i32,
    /// The terms to send, or a search's filters.
    pub order: Order,
    pub since_unix_ns: i64,
    pub page_token: String,
}

/// What a command's RPC returned.
#[derive(Clone, Debug, Default)]
pub struct Answer {
    pub exchange_order_id: String,
    pub orders: Vec<Order>,
    pub next_page_token: String,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Health {
    pub ready: bool,
    /// Not 0 when no feed can deliver until an operator acts.
    pub latch: i32,
    pub detail: String,
}

pub type Margin = Box<dyn FnMut(&Exposure) -> bool + Send>;

pub struct Options {
    /// The runtime's JSON config.
    pub config: String,
    pub base_dir: String,
    /// With no journal: a batch's cursor to resume from, or empty for the live edge.
    pub cursor: Vec<u8>,
    /// Receives each order's exposure, and must not block. False refuses one that may be refused.
    pub margin: Margin,
}
