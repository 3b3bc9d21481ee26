//! What a host asks of the exchange.

use ackline_sys::*;

use crate::abi::{Field, mirror};
use crate::*;

/// When and from which session a request was read. The latency series start there.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Stamp {
    /// Any number that names the client's connection. 0 means no stamp.
    pub session: u64,
    pub read_monotonic_ns: i64,
}

impl Stamp {
    pub fn now(session: u64) -> Self {
        Self { session, read_monotonic_ns: monotonic_ns() }
    }
}

impl Field<ackline_stamp> for Stamp {
    unsafe fn read(raw: ackline_stamp) -> Self {
        Self { session: raw.session, read_monotonic_ns: raw.read_monotonic_ns }
    }

    fn lend(&self) -> ackline_stamp {
        ackline_stamp { session: self.session, read_monotonic_ns: self.read_monotonic_ns }
    }
}

mirror! {
    /// A place, replace, cancel or cancel-all. A replace changes only the terms that it sets.
    ///
    /// ```
    /// use ackline::{Request, Side};
    ///
    /// let place = Request::place("A1", "o-1", "XAU-PERP", Side::Buy).cid(7);
    /// let place = place.qty_scaled(5).price_scaled(265_000).post_only(true);
    /// let replace = Request::replace("A1", "o-2", "o-1").price_scaled(265_010);
    /// let cancel_by_cid = Request::cancel("A1", "").cid(7);
    /// let cancel_all = Request::cancel_all("A1").symbol("XAU-PERP");
    /// assert_eq!(replace.qty_scaled, None);
    /// ```
    Request from ackline_request {
        kind: RequestKind,
        /// The exchange's name for it. No other account's order is found.
        account: String,
        user: String,
        /// Of a place or a replace: the new version's id, never used before.
        order_id: String,
        /// Of a replace or a cancel: any version's id. If it is empty, `cid` names the order.
        target_id: String,
        symbol: String,
        tag: String,
        /// The connection whose loss cancels the order, or 0. A restart loses every connection.
        owner: u64,
        side: Side,
        self_trade_prevention: SelfTradePrevention,
        received_unix_ns: i64,
        stamp: Stamp,
    } with |raw| {
        /// The client's own number for the order.
        cid: Option<u64> = (raw.has_cid != 0).then_some(raw.cid),
        price_scaled: Option<i64> = term(raw, ACKLINE_SET_PRICE, raw.price_scaled),
        /// The total, fills included.
        qty_scaled: Option<i64> = term(raw, ACKLINE_SET_QTY, raw.qty_scaled),
        time_in_force: Option<TimeInForce> =
            term(raw, ACKLINE_SET_TIME_IN_FORCE, raw.time_in_force.into()),
        post_only: Option<bool> = term(raw, ACKLINE_SET_POST_ONLY, raw.post_only != 0),
        reprice: Option<Reprice> = term(raw, ACKLINE_SET_REPRICE, raw.reprice.into()),
    }
}

fn term<T>(raw: &ackline_request, bit: u32, value: T) -> Option<T> {
    (raw.kind == ACKLINE_REQUEST_PLACE || raw.set & bit != 0).then_some(value)
}

macro_rules! setters {
    ($($field:ident: $type:ty),*) => {$(
        #[must_use]
        pub fn $field(self, $field: $type) -> Self {
            Self { $field: $field.into(), ..self }
        }
    )*};
}

impl Request {
    fn new(kind: RequestKind, account: &str) -> Self {
        Self { kind, account: account.into(), received_unix_ns: unix_ns(), ..Self::default() }
    }

    /// A limit order, which needs a price and a quantity. It is good till canceled unless you say.
    pub fn place(account: &str, order_id: &str, symbol: &str, side: Side) -> Self {
        let place = Self::new(RequestKind::Place, account).time_in_force(TimeInForce::Gtc);
        Self { order_id: order_id.into(), side, ..place.symbol(symbol) }
    }

    pub fn replace(account: &str, order_id: &str, target_id: &str) -> Self {
        let replace = Self::new(RequestKind::Replace, account);
        Self { order_id: order_id.into(), target_id: target_id.into(), ..replace }
    }

    pub fn cancel(account: &str, target_id: &str) -> Self {
        Self { target_id: target_id.into(), ..Self::new(RequestKind::Cancel, account) }
    }

    /// Narrowed by `symbol` and `owner` where they are set. It is retried until each order ends.
    pub fn cancel_all(account: &str) -> Self {
        Self::new(RequestKind::CancelAll, account)
    }

    setters! {
        price_scaled: i64, qty_scaled: i64, time_in_force: TimeInForce, post_only: bool,
        reprice: Reprice, self_trade_prevention: SelfTradePrevention, cid: u64, owner: u64,
        symbol: &str, user: &str, tag: &str, stamp: Stamp
    }

    #[cfg(feature = "host")]
    pub(crate) fn lend(&self, request_id: u64) -> Result<ackline_request> {
        let is_priced = self.price_scaled.is_some() && self.qty_scaled.is_some();
        if self.kind == RequestKind::Place && !is_priced {
            let problem = "a place needs price_scaled and qty_scaled";
            return Err(Error::new(Code::InvalidArgument, problem));
        }
        Ok(ackline_request {
            request_id,
            cid: self.cid.unwrap_or(0),
            has_cid: self.cid.is_some().into(),
            price_scaled: self.price_scaled.unwrap_or(0),
            qty_scaled: self.qty_scaled.unwrap_or(0),
            time_in_force: self.time_in_force.map_or(0, i32::from),
            post_only: self.post_only.unwrap_or(false).into(),
            reprice: self.reprice.map_or(0, i32::from),
            set: self.price_scaled.map_or(0, |_| ACKLINE_SET_PRICE)
                | self.qty_scaled.map_or(0, |_| ACKLINE_SET_QTY)
                | self.time_in_force.map_or(0, |_| ACKLINE_SET_TIME_IN_FORCE)
                | self.post_only.map_or(0, |_| ACKLINE_SET_POST_ONLY)
                | self.reprice.map_or(0, |_| ACKLINE_SET_REPRICE),
            ..self.lend_plain()
        })
    }
}
