//! `ackline/order.h`.

use crate::*;

pub const ACKLINE_MAX_NAME_SIZE: usize = 128;

pub const ACKLINE_STP_CANCEL_INCOMING: i32 = 1;
pub const ACKLINE_STP_CANCEL_RESTING: i32 = 2;
pub const ACKLINE_STP_CANCEL_BOTH: i32 = 3;

pub const ACKLINE_REPRICE_REJECT: i32 = 1;
pub const ACKLINE_REPRICE_BACK_OFF: i32 = 2;
pub const ACKLINE_REPRICE_JOIN_BEST: i32 = 3;

pub const ACKLINE_REQUEST_PLACE: i32 = 1;
pub const ACKLINE_REQUEST_REPLACE: i32 = 2;
pub const ACKLINE_REQUEST_CANCEL: i32 = 3;
pub const ACKLINE_REQUEST_CANCEL_ALL: i32 = 4;
pub const ACKLINE_REQUEST_STANDING_CANCEL: i32 = 5;

pub const ACKLINE_SET_PRICE: u32 = 1;
pub const ACKLINE_SET_QTY: u32 = 2;
pub const ACKLINE_SET_TIME_IN_FORCE: u32 = 4;
pub const ACKLINE_SET_POST_ONLY: u32 = 8;
pub const ACKLINE_SET_REPRICE: u32 = 16;

pub const ACKLINE_COMMAND_INSERT: i32 = 1;
pub const ACKLINE_COMMAND_REPLACE: i32 = 2;
pub const ACKLINE_COMMAND_CANCEL: i32 = 3;
pub const ACKLINE_COMMAND_SNAPSHOT: i32 = 4;
pub const ACKLINE_COMMAND_LOOKUP: i32 = 5;
pub const ACKLINE_COMMAND_EXECUTIONS: i32 = 6;

pub const ACKLINE_EVENT_ACCEPTED: i32 = 1;
pub const ACKLINE_EVENT_FILL: i32 = 2;
pub const ACKLINE_EVENT_CANCELED: i32 = 3;
pub const ACKLINE_EVENT_REPLACED: i32 = 4;
pub const ACKLINE_EVENT_REJECTED: i32 = 5;
pub const ACKLINE_EVENT_EXPIRED: i32 = 6;
pub const ACKLINE_EVENT_DONE_FOR_DAY: i32 = 7;
pub const ACKLINE_EVENT_CANCEL_REFUSED: i32 = 8;
pub const ACKLINE_EVENT_REPLACE_REFUSED: i32 = 9;
pub const ACKLINE_EVENT_RESTATED: i32 = 10;
pub const ACKLINE_EVENT_NOTE: i32 = 11;

pub const ACKLINE_VERSION_IN_FLIGHT: i32 = 1;
pub const ACKLINE_VERSION_LIVE: i32 = 2;
pub const ACKLINE_VERSION_SUPERSEDED: i32 = 3;
pub const ACKLINE_VERSION_REJECTED: i32 = 4;
pub const ACKLINE_VERSION_TERMINAL: i32 = 5;

pub const ACKLINE_SEND_DONE: i32 = 0;
pub const ACKLINE_SEND_QUEUED: i32 = 1;
pub const ACKLINE_SEND_OUTSTANDING: i32 = 2;

pub type ackline_record_visitor =
    Option<unsafe extern "C" fn(context: *mut c_void, record: *const ackline_chain_record) -> i32>;

#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct ackline_stamp {
    pub session: u64,
    pub read_monotonic_ns: i64,
}

#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct ackline_request {
    pub struct_size: u32,
    pub kind: i32,
    pub request_id: u64,
    pub account: ackline_str,
    pub user: ackline_str,
    pub order_id: ackline_str,
    pub target_id: ackline_str,
    pub symbol: ackline_str,
    pub tag: ackline_str,
    pub cid: u64,
    pub owner: u64,
    pub price_scaled: i64,
    pub qty_scaled: i64,
    pub side: i32,
    pub time_in_force: i32,
    pub self_trade_prevention: i32,
    pub reprice: i32,
    pub set: u32,
    pub has_cid: u8,
    pub post_only: u8,
    pub received_unix_ns: i64,
    pub stamp: ackline_stamp,
}

#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct ackline_reply {
    pub struct_size: u32,
    pub status: ackline_status,
    pub request_id: u64,
    pub order_id: ackline_str,
    pub message: ackline_str,
}

#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct ackline_command {
    pub struct_size: u32,
    pub kind: i32,
    pub command_id: u64,
    pub request_id: u64,
    pub chain_id: ackline_str,
    pub clord_id: ackline_str,
    pub exchange_order_id: ackline_str,
    pub account: ackline_str,
    pub user: ackline_str,
    pub symbol: ackline_str,
    pub price_scaled: i64,
    pub qty_scaled: i64,
    pub side: i32,
    pub time_in_force: i32,
    pub self_trade_prevention: i32,
    pub reprice: i32,
    pub post_only: u8,
    pub request_kind: i32,
    pub stamp: ackline_stamp,
    pub since_unix_ns: i64,
    pub page_token: ackline_str,
    pub until_unix_ns: i64,
}

#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct ackline_completion {
    pub struct_size: u32,
    pub status: ackline_status,
    pub command_id: u64,
    pub not_sent: u8,
    pub message: ackline_str,
    pub exchange_order_id: ackline_str,
    pub orders: *const ackline_execution,
    pub order_count: usize,
    pub order_stride: usize,
    pub next_page_token: ackline_str,
}

#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct ackline_order {
    pub struct_size: u32,
    pub state: i32,
    pub order_id: ackline_str,
    pub chain_id: ackline_str,
    pub exchange_order_id: ackline_str,
    pub account: ackline_str,
    pub user: ackline_str,
    pub symbol: ackline_str,
    pub tag: ackline_str,
    pub text: ackline_str,
    pub cid: u64,
    pub price_scaled: i64,
    pub qty_scaled: i64,
    pub cum_qty_scaled: i64,
    pub leaves_qty_scaled: i64,
    pub received_unix_ns: i64,
    pub side: i32,
    pub time_in_force: i32,
    pub reprice: i32,
    pub reject_reason: i32,
    pub has_cid: u8,
    pub post_only: u8,
}

#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct ackline_trace {
    pub r#type: i32,
    pub state: i32,
    pub stamp: ackline_stamp,
    pub arrival_monotonic_ns: i64,
    pub sequence: u64,
}

#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct ackline_event {
    pub struct_size: u32,
    pub r#type: i32,
    pub id: ackline_str,
    pub order: *const ackline_order,
    pub related: *const ackline_order,
    pub trade_id: ackline_str,
    pub text: ackline_str,
    pub last_price_scaled: i64,
    pub last_qty_scaled: i64,
    pub commission_scaled: i64,
    pub event_unix_ns: i64,
    pub reject_reason: i32,
    pub aggressor: u8,
    pub unsolicited: u8,
    pub stamp: ackline_stamp,
    pub arrival_monotonic_ns: i64,
    pub sequence: u64,
    pub trace: ackline_trace,
    pub follows_end: u8,
}

#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct ackline_exposure {
    pub struct_size: u32,
    pub side: i32,
    pub may_refuse: u8,
    pub chain_id: ackline_str,
    pub account: ackline_str,
    pub symbol: ackline_str,
    pub price_scaled: i64,
    pub qty_scaled: i64,
}

#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct ackline_version {
    pub struct_size: u32,
    pub status: i32,
    pub order_id: ackline_str,
    pub price_scaled: i64,
    pub qty_scaled: i64,
    pub received_unix_ns: i64,
    pub sent_unix_ns: i64,
    pub request_id: u64,
    pub stamp: ackline_stamp,
    pub send_state: i32,
    pub time_in_force: i32,
    pub reprice: i32,
    pub reject_reason: i32,
    pub post_only: u8,
    pub presumed: u8,
}

#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct ackline_chain_record {
    pub struct_size: u32,
    pub state: i32,
    pub chain_id: ackline_str,
    pub exchange_order_id: ackline_str,
    pub account: ackline_str,
    pub user: ackline_str,
    pub symbol: ackline_str,
    pub tag: ackline_str,
    pub text: ackline_str,
    pub versions: *const ackline_version,
    pub version_count: usize,
    pub version_stride: usize,
    pub cid: u64,
    pub owner: u64,
    pub cum_qty_scaled: i64,
    pub announced_qty_scaled: i64,
    pub transact_unix_ns: i64,
    pub exposure_price_scaled: i64,
    pub exposure_qty_scaled: i64,
    pub cancel_sent_unix_ns: i64,
    pub cancel_stamp: ackline_stamp,
    pub cancel_count: u32,
    pub side: i32,
    pub self_trade_prevention: i32,
    pub has_cid: u8,
    pub cancel_wanted: u8,
    pub missing: u8,
}

growable!(
    ackline_request,
    ackline_reply,
    ackline_command,
    ackline_completion,
    ackline_order,
    ackline_event,
    ackline_exposure,
    ackline_version,
    ackline_chain_record
);
