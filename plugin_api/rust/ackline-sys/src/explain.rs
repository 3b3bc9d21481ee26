//! `ackline/explain.h`.

use crate::*;

pub const ACKLINE_STEP_DISPATCH: i32 = 1;
pub const ACKLINE_STEP_CALL: i32 = 2;
pub const ACKLINE_STEP_EXCHANGE: i32 = 3;
pub const ACKLINE_STEP_FEED: i32 = 4;
pub const ACKLINE_STEP_EXCHANGE_AND_FEED: i32 = 5;
pub const ACKLINE_STEP_RECOVERY: i32 = 6;
pub const ACKLINE_STEP_WRITE: i32 = 7;
pub const ACKLINE_STEP_UNANSWERED: i32 = 8;

pub type ackline_timing_visitor =
    Option<unsafe extern "C" fn(context: *mut c_void, timing: *const ackline_timing) -> i32>;

#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct ackline_timing {
    pub struct_size: u32,
    pub answer: i32,
    pub order_id: ackline_str,
    pub chain_id: ackline_str,
    pub feed: ackline_str,
    pub sequence: u64,
    pub read_unix_ns: i64,
    pub sent_unix_ns: i64,
    pub returned_unix_ns: i64,
    pub transact_unix_ns: i64,
    pub arrived_unix_ns: i64,
    pub answered_unix_ns: i64,
    pub written_unix_ns: i64,
    pub total_ns: i64,
    pub costliest_ns: i64,
    pub costliest_step: i32,
}

#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct ackline_explain_query {
    pub struct_size: u32,
    pub slowest: u32,
    pub order_id: ackline_str,
}

growable!(ackline_timing, ackline_explain_query);

unsafe extern "C" {
    pub fn ackline_runtime_explain(
        runtime: *mut ackline_runtime,
        query: *const ackline_explain_query,
        visit: ackline_timing_visitor,
        context: *mut c_void,
        error: *mut ackline_error,
    ) -> ackline_status;
    pub fn ackline_journal_explain(
        options: *const ackline_runtime_options,
        query: *const ackline_explain_query,
        visit: ackline_timing_visitor,
        context: *mut c_void,
        error: *mut ackline_error,
    ) -> ackline_status;
}
