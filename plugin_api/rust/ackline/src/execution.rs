//! What the exchange reports, as a feed delivers it.

use ackline_sys::{ackline_cancel_reject, ackline_execution};

use crate::abi::mirror;
use crate::{ExecutionKind, OrderState, RejectReason, Side, TimeInForce};

mirror! {
    /// The common fields of an EP3 execution and of the order inside it. An order that a search
    /// has found uses it too, with no `id`, and its last change in `transact_unix_ns`.
    Execution from ackline_execution {
        id: String,
        exchange_order_id: String,
        clord_id: String,
        symbol: String,
        account: String,
        trade_id: String,
        text: String,
        order_state: OrderState,
        side: Side,
        time_in_force: TimeInForce,
        /// Set only if the order is rejected.
        reject_reason: RejectReason,
        post_only: bool,
        aggressor: bool,
        block_trade: bool,
        /// The exchange gave a reason for cancelling of its own accord.
        unsolicited: bool,
        price_scaled: i64,
        order_qty_scaled: i64,
        cum_qty_scaled: i64,
        leaves_qty_scaled: i64,
        avg_price_scaled: i64,
        last_price_scaled: i64,
        last_qty_scaled: i64,
        /// By both scales. Negative is a rebate.
        commission_scaled: i64,
        transact_unix_ns: i64,
        create_unix_ns: i64,
        /// The whole protobuf message, in your schema.
        native: Vec<u8>,
    } with |raw| {
        kind: ExecutionKind = raw.r#type.into(),
        /// Of the exchange's topic, if the feed can tell.
        partition: Option<i32> = (raw.partition >= 0).then_some(raw.partition),
    }
}

impl Execution {
    pub(crate) fn lend(&self) -> ackline_execution {
        ackline_execution {
            r#type: self.kind.into(),
            partition: self.partition.unwrap_or(-1),
            ..self.lend_plain()
        }
    }
}

mirror! {
    /// The exchange's refusal of a cancel or a replace.
    CancelReject from ackline_cancel_reject {
        exchange_order_id: String,
        clord_id: String,
        text: String,
        reject_reason: RejectReason,
        is_replace: bool,
        native: Vec<u8>,
    }
}

impl CancelReject {
    pub(crate) fn lend(&self) -> ackline_cancel_reject {
        self.lend_plain()
    }
}

/// One or more whole events of the exchange's. The cancel rejects follow the executions.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Batch {
    pub executions: Vec<Execution>,
    pub cancel_rejects: Vec<CancelReject>,
}

impl Batch {
    /// A heartbeat is.
    pub fn is_empty(&self) -> bool {
        self.executions.is_empty() && self.cancel_rejects.is_empty()
    }
}
