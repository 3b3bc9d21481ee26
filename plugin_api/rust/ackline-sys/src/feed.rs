//! `ackline/feed.h`.

use crate::*;

pub const ACKLINE_EXECUTION_NEW: i32 = 1;
pub const ACKLINE_EXECUTION_PARTIAL_FILL: i32 = 2;
pub const ACKLINE_EXECUTION_FILL: i32 = 3;
pub const ACKLINE_EXECUTION_CANCELED: i32 = 4;
pub const ACKLINE_EXECUTION_REPLACE: i32 = 5;
pub const ACKLINE_EXECUTION_REJECTED: i32 = 6;
pub const ACKLINE_EXECUTION_EXPIRED: i32 = 7;
pub const ACKLINE_EXECUTION_DONE_FOR_DAY: i32 = 8;

pub const ACKLINE_STATE_PENDING: i32 = 1;
pub const ACKLINE_STATE_ACCEPTED: i32 = 2;
pub const ACKLINE_STATE_PARTIALLY_FILLED: i32 = 3;
pub const ACKLINE_STATE_FILLED: i32 = 4;
pub const ACKLINE_STATE_CANCELED: i32 = 5;
pub const ACKLINE_STATE_REPLACED: i32 = 6;
pub const ACKLINE_STATE_REJECTED: i32 = 7;
pub const ACKLINE_STATE_EXPIRED: i32 = 8;
pub const ACKLINE_STATE_DONE_FOR_DAY: i32 = 9;

pub const ACKLINE_SIDE_BUY: i32 = 1;
pub const ACKLINE_SIDE_SELL: i32 = 2;

pub const ACKLINE_TIF_GTC: i32 = 1;
pub const ACKLINE_TIF_IOC: i32 = 2;
pub const ACKLINE_TIF_DAY: i32 = 3;
pub const ACKLINE_TIF_GTT: i32 = 4;
pub const ACKLINE_TIF_FOK: i32 = 5;

pub const ACKLINE_REJECT_EXCHANGE_OPTION: i32 = 1;
pub const ACKLINE_REJECT_UNKNOWN_SYMBOL: i32 = 2;
pub const ACKLINE_REJECT_EXCHANGE_CLOSED: i32 = 3;
pub const ACKLINE_REJECT_INCORRECT_QUANTITY: i32 = 4;
pub const ACKLINE_REJECT_INVALID_PRICE_INCREMENT: i32 = 5;
pub const ACKLINE_REJECT_INCORRECT_ORDER_TYPE: i32 = 6;
pub const ACKLINE_REJECT_PRICE_OUT_OF_BOUNDS: i32 = 7;
pub const ACKLINE_REJECT_NO_LIQUIDITY: i32 = 8;
pub const ACKLINE_REJECT_UNKNOWN_ORDER: i32 = 9;
pub const ACKLINE_REJECT_TOO_LATE: i32 = 10;
pub const ACKLINE_REJECT_INSUFFICIENT_MARGIN: i32 = 11;
pub const ACKLINE_REJECT_MAX_OPEN_ORDERS: i32 = 12;
pub const ACKLINE_REJECT_DUPLICATE_CID: i32 = 13;
pub const ACKLINE_REJECT_ORIGINAL_TERMINATED: i32 = 14;
pub const ACKLINE_REJECT_HALTED: i32 = 15;
pub const ACKLINE_REJECT_POLICY: i32 = 16;

pub const ACKLINE_FEED_HAS_BARRIER: u32 = 1;
pub const ACKLINE_FEED_RESUMES_EXACTLY: u32 = 2;

#[repr(C)]
pub struct ackline_feed(Opaque);

#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct ackline_execution {
    pub struct_size: u32,
    pub r#type: i32,
    pub order_state: i32,
    pub side: i32,
    pub time_in_force: i32,
    pub reject_reason: i32,
    pub partition: i32,
    pub post_only: u8,
    pub aggressor: u8,
    pub block_trade: u8,
    pub unsolicited: u8,
    pub id: ackline_str,
    pub exchange_order_id: ackline_str,
    pub clord_id: ackline_str,
    pub symbol: ackline_str,
    pub account: ackline_str,
    pub trade_id: ackline_str,
    pub text: ackline_str,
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
    pub native: ackline_str,
}

#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct ackline_cancel_reject {
    pub struct_size: u32,
    pub reject_reason: i32,
    pub is_replace: u8,
    pub exchange_order_id: ackline_str,
    pub clord_id: ackline_str,
    pub text: ackline_str,
    pub native: ackline_str,
}

#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct ackline_batch {
    pub struct_size: u32,
    pub present: u8,
    pub executions: *const ackline_execution,
    pub execution_count: usize,
    pub execution_stride: usize,
    pub cancel_rejects: *const ackline_cancel_reject,
    pub cancel_reject_count: usize,
    pub cancel_reject_stride: usize,
}

#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct ackline_feed_health {
    pub struct_size: u32,
    pub healthy: u8,
    pub silence_ns: i64,
    pub lag_records: i64,
    pub barrier_passed: u64,
    pub detail: ackline_str,
    pub troubled_partitions: *const i32,
    pub troubled_partition_count: usize,
}

#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct ackline_feed_schema {
    pub struct_size: u32,
    pub descriptor_set: ackline_str,
    pub execution_type: ackline_str,
    pub cancel_reject_type: ackline_str,
    pub other_terms: *const u32,
    pub other_terms_size: usize,
}

#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct ackline_feed_api {
    pub struct_size: u32,
    pub flags: u32,
    pub create: Option<
        unsafe extern "C" fn(
            config: ackline_str,
            host: *const ackline_host,
            feed: *mut *mut ackline_feed,
            error: *mut ackline_error,
        ) -> ackline_status,
    >,
    pub destroy: Option<unsafe extern "C" fn(feed: *mut ackline_feed)>,
    pub start: Option<
        unsafe extern "C" fn(
            feed: *mut ackline_feed,
            token: ackline_str,
            error: *mut ackline_error,
        ) -> ackline_status,
    >,
    pub stop: Option<unsafe extern "C" fn(feed: *mut ackline_feed)>,
    pub poll: Option<
        unsafe extern "C" fn(
            feed: *mut ackline_feed,
            now_monotonic_ns: i64,
            batch: *mut ackline_batch,
            error: *mut ackline_error,
        ) -> ackline_status,
    >,
    pub token: Option<unsafe extern "C" fn(feed: *mut ackline_feed, token: ackline_writer)>,
    pub health: Option<
        unsafe extern "C" fn(
            feed: *mut ackline_feed,
            now_monotonic_ns: i64,
            health: *mut ackline_feed_health,
        ) -> ackline_status,
    >,
    pub request_barrier: Option<unsafe extern "C" fn(feed: *mut ackline_feed, barrier: u64)>,
    pub schema: Option<
        unsafe extern "C" fn(
            feed: *mut ackline_feed,
            schema: *mut ackline_feed_schema,
        ) -> ackline_status,
    >,
    pub failed_records:
        Option<unsafe extern "C" fn(feed: *mut ackline_feed, lines: ackline_writer)>,
    pub bus_offsets: Option<
        unsafe extern "C" fn(
            feed: *mut ackline_feed,
            token: ackline_str,
            offsets: *mut i64,
            capacity: usize,
        ) -> usize,
    >,
    pub token_at: Option<
        unsafe extern "C" fn(
            feed: *mut ackline_feed,
            offsets: *const i64,
            count: usize,
            token: ackline_writer,
        ),
    >,
    pub prepare: Option<unsafe extern "C" fn(feed: *mut ackline_feed, token: ackline_str)>,
}

growable!(
    ackline_execution,
    ackline_cancel_reject,
    ackline_batch,
    ackline_feed_health,
    ackline_feed_schema,
    ackline_feed_api
);
