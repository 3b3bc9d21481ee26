//! Clients' requests, whichever way they come.

use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};

use ackline::{Code, Error, Reply, Request, Result, Runtime, Side, Stamp};
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::sync::RwLock;

#[derive(Deserialize)]
#[serde(tag = "op", rename_all = "snake_case", deny_unknown_fields)]
pub enum Message {
    Buy { symbol: String, qty_scaled: i64, price_scaled: i64 },
    Sell { symbol: String, qty_scaled: i64, price_scaled: i64 },
    Replace { order_id: String, qty_scaled: Option<i64>, price_scaled: Option<i64> },
    Cancel { order_id: String },
}

pub fn invalid(cause: impl std::fmt::Display) -> Error {
    Error::new(Code::InvalidArgument, cause)
}

pub fn refusal(error: &Error) -> Value {
    json!({"code": format!("{:?}", error.code), "error": error.message})
}

pub struct Orders {
    pub runtime: Runtime,
    account: String,
    last_id: AtomicI64,
    /// So that no order can follow the last cancel-all.
    is_closed: RwLock<bool>,
}

impl Orders {
    pub fn new(runtime: Runtime, account: &str) -> Arc<Self> {
        // From the time, since an order id must never be used again, even after a restart.
        let last_id = AtomicI64::new(ackline::unix_ns());
        Arc::new(Self { runtime, account: account.into(), last_id, is_closed: false.into() })
    }

    /// Gives the order id that the request is about. An order of a session ends with that session.
    pub async fn submit(&self, message: Message, stamp: Stamp) -> Result<(String, Reply)> {
        let account = &self.account;
        let mut id = (self.last_id.fetch_add(1, Ordering::Relaxed) + 1).to_string();
        let place = |side, symbol: &str, qty_scaled, price_scaled| {
            let place = Request::place(account, &id, symbol, side).owner(stamp.session);
            place.qty_scaled(qty_scaled).price_scaled(price_scaled)
        };
        let request = match message {
            Message::Buy { symbol, qty_scaled, price_scaled } => {
                place(Side::Buy, &symbol, qty_scaled, price_scaled)
            }
            Message::Sell { symbol, qty_scaled, price_scaled } => {
                place(Side::Sell, &symbol, qty_scaled, price_scaled)
            }
            Message::Replace { order_id, qty_scaled, price_scaled } => {
                Request { qty_scaled, price_scaled, ..Request::replace(account, &id, &order_id) }
            }
            Message::Cancel { order_id } => {
                id = order_id;
                Request::cancel(account, &id)
            }
        };
        let is_closed = self.is_closed.read().await;
        if *is_closed {
            return Err(Error::new(Code::Unavailable, "the gateway is stopping"));
        }
        Ok((id, self.runtime.submit(request.stamp(stamp)).await?))
    }

    pub async fn cancel_those_of(&self, session: u64) -> Result<()> {
        self.runtime.submit(Request::cancel_all(&self.account).owner(session)).await?.await
    }

    pub async fn cancel_all_and_stop(&self) -> Result<()> {
        *self.is_closed.write().await = true;
        self.runtime.submit(Request::cancel_all(&self.account)).await?;
        self.runtime.stop().await
    }
}
