//! `ackline/chain.h`.

use crate::*;

pub const ACKLINE_SELECT_OPEN: i32 = 1;
pub const ACKLINE_SELECT_ONE: i32 = 2;
pub const ACKLINE_SELECT_OVERDUE: i32 = 3;
pub const ACKLINE_SELECT_ALL: i32 = 4;

#[repr(C)]
pub struct ackline_chain(Opaque);

#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct ackline_chain_sink {
    pub struct_size: u32,
    pub context: *mut c_void,
    pub event: Option<unsafe extern "C" fn(context: *mut c_void, event: *const ackline_event)>,
    pub command:
        Option<unsafe extern "C" fn(context: *mut c_void, command: *const ackline_command)>,
    pub reply: Option<unsafe extern "C" fn(context: *mut c_void, reply: *const ackline_reply)>,
    pub exposure: Option<
        unsafe extern "C" fn(
            context: *mut c_void,
            exposure: *const ackline_exposure,
        ) -> ackline_status,
    >,
    pub changed:
        Option<unsafe extern "C" fn(context: *mut c_void, record: *const ackline_chain_record)>,
}

#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct ackline_chain_query {
    pub struct_size: u32,
    pub select: i32,
    pub account: ackline_str,
    pub order_id: ackline_str,
    pub exchange_order_id: ackline_str,
    pub cid: u64,
    pub has_cid: u8,
    pub before_unix_ns: i64,
}

#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct ackline_finding {
    pub struct_size: u32,
    pub dry_run: u8,
    pub order: *const ackline_execution,
    pub chain_id: ackline_str,
    pub conclusive_unix_ns: i64,
}

#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct ackline_chain_api {
    pub struct_size: u32,
    pub create: Option<
        unsafe extern "C" fn(
            config: ackline_str,
            host: *const ackline_host,
            sink: *const ackline_chain_sink,
            chain: *mut *mut ackline_chain,
            error: *mut ackline_error,
        ) -> ackline_status,
    >,
    pub destroy: Option<unsafe extern "C" fn(chain: *mut ackline_chain)>,
    pub submit: Option<
        unsafe extern "C" fn(
            chain: *mut ackline_chain,
            request: *const ackline_request,
            now_unix_ns: i64,
            reject_reason: *mut i32,
            error: *mut ackline_error,
        ) -> ackline_status,
    >,
    pub complete: Option<
        unsafe extern "C" fn(
            chain: *mut ackline_chain,
            command: *const ackline_command,
            completion: *const ackline_completion,
            now_unix_ns: i64,
            reply_status: *mut ackline_status,
            error: *mut ackline_error,
        ) -> ackline_status,
    >,
    pub apply_execution: Option<
        unsafe extern "C" fn(
            chain: *mut ackline_chain,
            execution: *const ackline_execution,
            now_unix_ns: i64,
            error: *mut ackline_error,
        ) -> ackline_status,
    >,
    pub apply_cancel_reject: Option<
        unsafe extern "C" fn(
            chain: *mut ackline_chain,
            reject: *const ackline_cancel_reject,
            now_unix_ns: i64,
            error: *mut ackline_error,
        ) -> ackline_status,
    >,
    pub reconcile: Option<
        unsafe extern "C" fn(
            chain: *mut ackline_chain,
            finding: *const ackline_finding,
            now_unix_ns: i64,
            differs: *mut u8,
            error: *mut ackline_error,
        ) -> ackline_status,
    >,
    pub tick: Option<
        unsafe extern "C" fn(
            chain: *mut ackline_chain,
            now_unix_ns: i64,
            error: *mut ackline_error,
        ) -> ackline_status,
    >,
    pub visit: Option<
        unsafe extern "C" fn(
            chain: *mut ackline_chain,
            query: *const ackline_chain_query,
            visit: ackline_record_visitor,
            context: *mut c_void,
            error: *mut ackline_error,
        ) -> ackline_status,
    >,
    pub import_record: Option<
        unsafe extern "C" fn(
            chain: *mut ackline_chain,
            record: *const ackline_chain_record,
            error: *mut ackline_error,
        ) -> ackline_status,
    >,
    pub restore_record: Option<
        unsafe extern "C" fn(
            chain: *mut ackline_chain,
            record: *const ackline_chain_record,
            now_unix_ns: i64,
            error: *mut ackline_error,
        ) -> ackline_status,
    >,
    pub drop_record: Option<
        unsafe extern "C" fn(
            chain: *mut ackline_chain,
            chain_id: ackline_str,
            error: *mut ackline_error,
        ) -> ackline_status,
    >,
}

growable!(ackline_chain_sink, ackline_chain_query, ackline_finding, ackline_chain_api);
