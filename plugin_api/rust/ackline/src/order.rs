//! Orders and their events. An order with all its replaces is a *chain*. The place and each replace
//! is a *version* of it, with an order id that the host mints. The first is the chain's id.

use ackline_sys::{ACKLINE_EVENT_NOTE, ackline_trace};

use crate::abi::{Field, mirror};
use crate::*;

mirror! {
    /// One version of a chain, as its client sees it.
    Order from ackline_order {
        order_id: String,
        chain_id: String,
        exchange_order_id: String,
        account: String,
        /// Empty for an order adopted from the exchange.
        user: String,
        symbol: String,
        tag: String,
        /// Why it was rejected.
        text: String,
        state: OrderState,
        side: Side,
        time_in_force: TimeInForce,
        reprice: Reprice,
        reject_reason: RejectReason,
        post_only: bool,
        price_scaled: i64,
        qty_scaled: i64,
        cum_qty_scaled: i64,
        leaves_qty_scaled: i64,
        received_unix_ns: i64,
    } with |raw| {
        cid: Option<u64> = (raw.has_cid != 0).then_some(raw.cid),
    }
}

/// All that timing an event's write needs of it. Queue it beside the event's bytes.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Trace {
    pub kind: EventKind,
    pub state: OrderState,
    pub stamp: Stamp,
    pub arrival_monotonic_ns: i64,
    pub sequence: u64,
}

impl Field<ackline_trace> for Trace {
    unsafe fn read(raw: ackline_trace) -> Self {
        Self {
            kind: raw.r#type.into(),
            state: raw.state.into(),
            // SAFETY: a stamp holds no pointer.
            stamp: unsafe { Field::read(raw.stamp) },
            arrival_monotonic_ns: raw.arrival_monotonic_ns,
            sequence: raw.sequence,
        }
    }

    fn lend(&self) -> ackline_trace {
        ackline_trace {
            r#type: self.kind.into(),
            state: self.state.into(),
            stamp: self.stamp.lend(),
            arrival_monotonic_ns: self.arrival_monotonic_ns,
            sequence: self.sequence,
        }
    }
}

mirror! {
    /// A change to an order. Each version gets one answer: accepted, rejected, replaced or refused.
    Event from ackline_event {
        /// The execution's, or derived from the order's. A repeat after a restart has the same.
        id: String,
        sequence: u64,
        trade_id: String,
        text: String,
        last_price_scaled: i64,
        last_qty_scaled: i64,
        commission_scaled: i64,
        event_unix_ns: i64,
        reject_reason: RejectReason,
        aggressor: bool,
        unsolicited: bool,
        /// It rejects a replace, and an event has just told of the order's end.
        follows_end: bool,
        /// Of the request that this answers.
        stamp: Stamp,
        /// Of the feed's batch, or 0 if none caused the event.
        arrival_monotonic_ns: i64,
        trace: Trace,
    } with |raw| {
        kind: EventKind = raw.r#type.into(),
        order: Order = Order::read_nullable(raw.order).unwrap_or_default(),
        /// The version that a replace displaced, or the one that was refused.
        related: Option<Order> = Order::read_nullable(raw.related),
        /// A note's exact bytes, which need not be text.
        note: Option<Vec<u8>> = (raw.r#type == ACKLINE_EVENT_NOTE).then(|| Field::read(raw.text)),
    }
}

mirror! {
    /// What a chain can still trade. It supersedes the chain's last one; no quantity releases it.
    Exposure from ackline_exposure {
        chain_id: String,
        account: String,
        symbol: String,
        side: Side,
        price_scaled: i64,
        qty_scaled: i64,
        /// A request wants to raise it, and the host may refuse. Otherwise it is a fact.
        may_refuse: bool,
    }
}

mirror! {
    /// A place or a replace, within a [`ChainRecord`].
    Version from ackline_version {
        order_id: String,
        status: VersionStatus,
        /// Its status is inferred, so an execution may yet change it.
        presumed: bool,
        price_scaled: i64,
        qty_scaled: i64,
        time_in_force: TimeInForce,
        reprice: Reprice,
        post_only: bool,
        reject_reason: RejectReason,
        received_unix_ns: i64,
        /// When its call left, and then when it returned.
        sent_unix_ns: i64,
        send_state: SendState,
        request_id: u64,
        stamp: Stamp,
    }
}

mirror! {
    /// A whole chain.
    ChainRecord from ackline_chain_record {
        chain_id: String,
        exchange_order_id: String,
        account: String,
        user: String,
        symbol: String,
        tag: String,
        /// Why the place was rejected.
        text: String,
        state: OrderState,
        side: Side,
        self_trade_prevention: SelfTradePrevention,
        owner: u64,
        cum_qty_scaled: i64,
        /// The filled total as of the last fill event.
        announced_qty_scaled: i64,
        /// Of the exchange's latest report on it.
        transact_unix_ns: i64,
        exposure_price_scaled: i64,
        exposure_qty_scaled: i64,
        /// 0 unless a cancel awaits its answer.
        cancel_sent_unix_ns: i64,
        cancel_stamp: Stamp,
        cancel_count: u32,
        /// By a cancel-all.
        cancel_wanted: bool,
        /// It was accepted, yet no search finds it.
        missing: bool,
    } with |raw| {
        cid: Option<u64> = (raw.has_cid != 0).then_some(raw.cid),
        /// Oldest first. Only the latest few that are settled are kept.
        versions: Vec<Version> =
            Version::read_array(raw.versions, raw.version_count, raw.version_stride),
    }
}

#[cfg(feature = "host")]
impl ChainRecord {
    pub(crate) fn lend_to<T>(
        &self,
        call: impl FnOnce(&ackline_sys::ackline_chain_record) -> T,
    ) -> T {
        let versions: Vec<_> = self.versions.iter().map(Version::lend_plain).collect();
        call(&ackline_sys::ackline_chain_record {
            cid: self.cid.unwrap_or(0),
            has_cid: self.cid.is_some().into(),
            versions: versions.as_ptr(),
            version_count: versions.len(),
            version_stride: size_of::<ackline_sys::ackline_version>(),
            ..self.lend_plain()
        })
    }

    /// The version with that id, or with `None` the one that stands: the live one, else the place.
    pub fn order(&self, order_id: Option<&str>) -> Result<Order> {
        self.lend_to(|record| {
            let (id, mut order) = (abi::lend(order_id.unwrap_or("")), Default::default());
            // SAFETY: the order's strings are the record's, and are copied while that is lent.
            unsafe {
                match ackline_sys::ackline_record_order(record, id, &mut order) {
                    ackline_sys::ACKLINE_OK => Ok(abi::Mirror::read(&order)),
                    status => Err(Error::new(status.into(), "the record has no such version")),
                }
            }
        })
    }
}
