//! The fields that a feed needs of the stand-in schema in `protos/`, whose numbers are not EP3's.
//! A real client has these generated from its own protos, and maps each enum by its values' names.

use ackline::{ExecutionKind, OrderState, RejectReason, Result, Side, TimeInForce};
use prost::Message;

use crate::grpc::unreadable;

pub const ORDER_FIELD: u32 = 2;
/// The stop price, expiry, minimum and cash quantities, all-or-none, and three kinds of limit.
pub const OTHER_TERM_FIELDS: [u32; 8] = [15, 19, 20, 21, 24, 26, 27, 28];

#[derive(Message)]
pub struct Request {
    #[prost(bytes = "vec", tag = "3")]
    pub resume_token: Vec<u8>,
}

#[derive(Message)]
pub struct Response {
    #[prost(bytes = "vec", tag = "1")]
    pub resume_token: Vec<u8>,
    #[prost(bytes = "vec", repeated, tag = "2")]
    pub executions: Vec<Vec<u8>>,
    #[prost(bytes = "vec", repeated, tag = "3")]
    pub cancel_rejects: Vec<Vec<u8>>,
    #[prost(int32, tag = "4")]
    pub batch_count: i32,
    #[prost(int32, tag = "5")]
    pub batch_index: i32,
}

#[derive(Message)]
struct Timestamp {
    #[prost(int64, tag = "1")]
    seconds: i64,
    #[prost(int32, tag = "2")]
    nanos: i32,
}

#[derive(Message)]
struct Order {
    #[prost(string, tag = "1")]
    id: String,
    #[prost(int32, tag = "3")]
    side: i32,
    #[prost(int64, tag = "4")]
    order_qty: i64,
    #[prost(string, tag = "5")]
    symbol: String,
    #[prost(string, tag = "6")]
    clord_id: String,
    #[prost(int32, tag = "7")]
    time_in_force: i32,
    #[prost(string, tag = "8")]
    account: String,
    #[prost(int64, tag = "9")]
    cum_qty: i64,
    #[prost(int64, tag = "10")]
    leaves_qty: i64,
    #[prost(int64, tag = "11")]
    price: i64,
    #[prost(int32, tag = "12")]
    state: i32,
    #[prost(int64, tag = "13")]
    avg_px: i64,
    #[prost(message, tag = "17")]
    create_time: Option<Timestamp>,
    #[prost(bool, tag = "25")]
    participate_dont_initiate: bool,
    #[prost(bool, tag = "30")]
    block_trade_indicator: bool,
}

#[derive(Message)]
struct Execution {
    #[prost(string, tag = "1")]
    id: String,
    #[prost(message, tag = "2")]
    order: Option<Order>,
    #[prost(int64, tag = "3")]
    last_shares: i64,
    #[prost(int64, tag = "4")]
    last_px: i64,
    #[prost(int32, tag = "5")]
    kind: i32,
    #[prost(string, tag = "6")]
    text: String,
    #[prost(int32, tag = "7")]
    order_reject_reason: i32,
    #[prost(message, tag = "8")]
    transact_time: Option<Timestamp>,
    #[prost(string, tag = "9")]
    trade_id: String,
    #[prost(bool, tag = "10")]
    aggressor: bool,
    #[prost(bool, tag = "11")]
    block_trade_indicator: bool,
    #[prost(int32, tag = "12")]
    unsolicited_cancel_reason: i32,
    #[prost(int64, tag = "16")]
    commission_notional_collected: i64,
}

#[derive(Message)]
struct CancelReject {
    #[prost(string, tag = "1")]
    order_id: String,
    #[prost(string, tag = "2")]
    clord_id: String,
    #[prost(string, tag = "3")]
    text: String,
    #[prost(int32, tag = "4")]
    reject_reason: i32,
    #[prost(bool, tag = "5")]
    is_replace: bool,
}

// Ackline's value for each of the stand-in's numbers, from 0.
const SIDES: &[Side] = &[Side::Unspecified, Side::Buy, Side::Sell];
const TIMES_IN_FORCE: &[TimeInForce] = {
    use TimeInForce::*;
    &[Unspecified, Day, Gtc, Ioc, Gtt, Fok]
};
const STATES: &[OrderState] = {
    use OrderState::*;
    &[
        Accepted,
        PartiallyFilled,
        Filled,
        Canceled,
        Replaced,
        Rejected,
        Expired,
        Pending,
        Accepted,
        Accepted,
        Pending,
    ]
};
const KINDS: &[ExecutionKind] = {
    use ExecutionKind::*;
    &[New, PartialFill, Fill, Canceled, Replace, Rejected, Expired, DoneForDay]
};
const ORDER_REJECT_REASONS: &[RejectReason] = {
    use RejectReason::*;
    &[
        ExchangeOption,
        UnknownSymbol,
        ExchangeClosed,
        IncorrectQuantity,
        InvalidPriceIncrement,
        IncorrectOrderType,
        PriceOutOfBounds,
        NoLiquidity,
    ]
};
const CANCEL_REJECT_REASONS: &[RejectReason] = {
    use RejectReason::*;
    &[ExchangeOption, UnknownOrder, TooLate, Unspecified, InvalidPriceIncrement]
};

fn mapped<T: Copy + Default>(values: &[T], number: i32) -> T {
    usize::try_from(number).ok().and_then(|index| values.get(index)).copied().unwrap_or_default()
}

fn unix_ns(time: Option<Timestamp>) -> Result<i64> {
    let Timestamp { seconds, nanos } = time.unwrap_or_default();
    i64::try_from(i128::from(seconds) * 1_000_000_000 + i128::from(nanos)).map_err(unreadable)
}

pub fn execution(native: Vec<u8>) -> Result<ackline::Execution> {
    let execution = Execution::decode(&*native).map_err(unreadable)?;
    let order = execution.order.ok_or_else(|| unreadable("an execution has no order"))?;
    let (kind, order_state) = (mapped(KINDS, execution.kind), mapped(STATES, order.state));
    let mut reject_reason = RejectReason::Unspecified;
    if kind == ExecutionKind::Rejected || order_state == OrderState::Rejected {
        reject_reason = mapped(ORDER_REJECT_REASONS, execution.order_reject_reason);
    }
    Ok(ackline::Execution {
        kind,
        order_state,
        reject_reason,
        partition: None,
        id: execution.id,
        trade_id: execution.trade_id,
        text: execution.text,
        aggressor: execution.aggressor,
        block_trade: execution.block_trade_indicator || order.block_trade_indicator,
        unsolicited: execution.unsolicited_cancel_reason != 0,
        last_price_scaled: execution.last_px,
        last_qty_scaled: execution.last_shares,
        commission_scaled: execution.commission_notional_collected,
        transact_unix_ns: unix_ns(execution.transact_time)?,
        exchange_order_id: order.id,
        clord_id: order.clord_id,
        symbol: order.symbol,
        account: order.account,
        side: mapped(SIDES, order.side),
        time_in_force: mapped(TIMES_IN_FORCE, order.time_in_force),
        post_only: order.participate_dont_initiate,
        price_scaled: order.price,
        order_qty_scaled: order.order_qty,
        cum_qty_scaled: order.cum_qty,
        leaves_qty_scaled: order.leaves_qty,
        avg_price_scaled: order.avg_px,
        create_unix_ns: unix_ns(order.create_time)?,
        native,
    })
}

pub fn cancel_reject(native: Vec<u8>) -> Result<ackline::CancelReject> {
    let reject = CancelReject::decode(&*native).map_err(unreadable)?;
    Ok(ackline::CancelReject {
        exchange_order_id: reject.order_id,
        clord_id: reject.clord_id,
        text: reject.text,
        reject_reason: mapped(CANCEL_REJECT_REASONS, reject.reject_reason),
        is_replace: reject.is_replace,
        native,
    })
}
