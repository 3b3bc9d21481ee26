//! The part of `ackline/runtime.h` that the wrapper uses, as of ABI 1.1.

use std::ffi::{c_int, c_void};

pub const REQUEST_PLACE: i32 = 1;
pub const REQUEST_REPLACE: i32 = 2;
pub const REQUEST_CANCEL: i32 = 3;
pub const SET_PRICE: u32 = 1;
pub const SET_QTY: u32 = 2;

#[repr(C)]
#[derive(Clone, Copy)]
pub struct Str {
    pub data: *const u8,
    pub size: usize,
}

#[repr(C)]
pub struct Error {
    pub struct_size: u32,
    pub code: i32,
    pub message: [u8; 4088],
}

#[repr(C)]
pub struct Writer {
    pub context: *mut c_void,
    pub write: unsafe extern "C" fn(*mut c_void, Str),
}

#[repr(C)]
pub struct Batch {
    pub struct_size: u32,
    pub present: u8,
    pub executions: *const Execution,
    pub execution_count: usize,
    pub execution_stride: usize,
    pub cancel_rejects: *const CancelReject,
    pub cancel_reject_count: usize,
    pub cancel_reject_stride: usize,
}

#[repr(C)]
pub struct Execution {
    pub struct_size: u32,
    pub kind: i32,
    pub order_state: i32,
    pub side: i32,
    pub time_in_force: i32,
    pub reject_reason: i32,
    pub partition: i32,
    pub post_only: u8,
    pub aggressor: u8,
    pub block_trade: u8,
    pub unsolicited: u8,
    pub id: Str,
    pub exchange_order_id: Str,
    pub clord_id: Str,
    pub symbol: Str,
    pub account: Str,
    pub trade_id: Str,
    pub text: Str,
    pub price_scaled: i64,
    pub order_qty_scaled: i64,
    pub cum_qty_scaled: i64,
    pub leaves_qty_scaled: i64,
    pub avg_price_scaled: i64,
    pub last_price_scaled: i64,
    pub last_qty_scaled: i64,
    pub commission_scaled: i64,
    pub transact_unix_ns: i64,
    pub create_unix_ns: i64,
    pub native: Str,
}

#[repr(C)]
pub struct CancelReject {
    pub struct_size: u32,
    pub reject_reason: i32,
    pub is_replace: u8,
    pub exchange_order_id: Str,
    pub clord_id: Str,
    pub text: Str,
    pub native: Str,
}

#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct Stamp {
    pub session: u64,
    pub read_monotonic_ns: i64,
}

/// What times an event's write.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct Trace {
    kind: i32,
    state: i32,
    stamp: Stamp,
    arrival_monotonic_ns: i64,
    sequence: u64,
}

#[repr(C)]
pub struct Request {
    pub struct_size: u32,
    pub kind: i32,
    pub request_id: u64,
    pub account: Str,
    pub user: Str,
    pub order_id: Str,
    pub target_id: Str,
    pub symbol: Str,
    pub tag: Str,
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
    pub stamp: Stamp,
}

#[repr(C)]
pub struct Reply {
    pub struct_size: u32,
    pub status: i32,
    pub request_id: u64,
    pub order_id: Str,
    pub message: Str,
}

#[repr(C)]
pub struct Command {
    pub struct_size: u32,
    pub kind: i32,
    pub command_id: u64,
    pub request_id: u64,
    pub chain_id: Str,
    pub clord_id: Str,
    pub exchange_order_id: Str,
    pub account: Str,
    pub user: Str,
    pub symbol: Str,
    pub price_scaled: i64,
    pub qty_scaled: i64,
    pub side: i32,
    pub time_in_force: i32,
    pub self_trade_prevention: i32,
    pub reprice: i32,
    pub post_only: u8,
    pub request_kind: i32,
    pub stamp: Stamp,
    pub since_unix_ns: i64,
    pub page_token: Str,
}

#[repr(C)]
pub struct Completion {
    pub struct_size: u32,
    pub status: i32,
    pub command_id: u64,
    pub not_sent: u8,
    pub message: Str,
    pub exchange_order_id: Str,
    pub orders: *const Execution,
    pub order_count: usize,
    pub order_stride: usize,
    pub next_page_token: Str,
}

#[repr(C)]
pub struct Order {
    pub struct_size: u32,
    pub state: i32,
    pub order_id: Str,
    pub chain_id: Str,
    pub exchange_order_id: Str,
    pub account: Str,
    pub user: Str,
    pub symbol: Str,
    pub tag: Str,
    pub text: Str,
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
pub struct Event {
    pub struct_size: u32,
    pub kind: i32,
    pub id: Str,
    pub order: *const Order,
    pub related: *const Order,
    pub trade_id: Str,
    pub text: Str,
    pub last_price_scaled: i64,
    pub last_qty_scaled: i64,
    pub commission_scaled: i64,
    pub event_unix_ns: i64,
    pub reject_reason: i32,
    pub aggressor: u8,
    pub unsolicited: u8,
    pub stamp: Stamp,
    pub arrival_monotonic_ns: i64,
    pub sequence: u64,
    pub trace: Trace,
}

#[repr(C)]
pub struct Exposure {
    pub struct_size: u32,
    pub side: i32,
    pub may_refuse: u8,
    pub chain_id: Str,
    pub account: Str,
    pub symbol: Str,
    pub price_scaled: i64,
    pub qty_scaled: i64,
}

#[repr(C)]
pub struct Health {
    pub struct_size: u32,
    pub feed_healthy: u8,
    pub ready: u8,
    pub latch: i32,
    pub detail: Str,
}

#[repr(C)]
pub struct Options {
    pub struct_size: u32,
    pub context: *mut c_void,
    pub config: Str,
    pub base_dir: Str,
    pub cursor: Str,
    pub confirms: u8,
    pub log: unsafe extern "C" fn(*mut c_void, i32, Str),
    pub now: *const c_void,
    pub on_batch: unsafe extern "C" fn(*mut c_void, &Batch, u64),
    pub on_gap: unsafe extern "C" fn(*mut c_void, Str),
    pub on_event: unsafe extern "C" fn(*mut c_void, &Event),
    pub on_reply: unsafe extern "C" fn(*mut c_void, &Reply),
    pub on_command: unsafe extern "C" fn(*mut c_void, &Command),
    pub on_exposure: unsafe extern "C" fn(*mut c_void, &Exposure) -> i32,
    pub on_control: *const c_void,
}

pub type Runtime = *mut c_void;

pub const CLOCK_MONOTONIC: c_int = 1;

extern "C" {
    pub fn clock_gettime(clock: c_int, seconds_and_ns: &mut [i64; 2]) -> c_int;

    pub fn ackline_runtime_create(options: &Options, out: &mut Runtime, error: &mut Error) -> i32;
    pub fn ackline_runtime_destroy(runtime: Runtime);
    pub fn ackline_runtime_fd(runtime: Runtime) -> c_int;
    pub fn ackline_runtime_poll(runtime: Runtime, max_batches: u32, error: &mut Error) -> i32;
    pub fn ackline_runtime_health(runtime: Runtime, health: &mut Health) -> i32;
    pub fn ackline_runtime_cursor(runtime: Runtime, cursor: Writer, error: &mut Error) -> i32;
    pub fn ackline_runtime_confirm(runtime: Runtime, sequence: u64, error: &mut Error) -> i32;
    pub fn ackline_runtime_submit(runtime: Runtime, request: &Request, error: &mut Error) -> i32;
    pub fn ackline_runtime_complete(runtime: Runtime, done: &Completion, error: &mut Error) -> i32;
    pub fn ackline_runtime_written(runtime: Runtime, trace: &Trace, session: u64, at_ns: i64);
}
