//! `ackline/runtime.h`.

use crate::*;

pub const ACKLINE_ROLE_ACTIVE: i32 = 1;
pub const ACKLINE_ROLE_STANDBY: i32 = 2;
pub const ACKLINE_ROLE_LOCAL_STANDBY: i32 = 3;
pub const ACKLINE_ROLE_HANDED_OVER: i32 = 4;

pub const ACKLINE_HISTORY_ORDERS: i32 = 1;
pub const ACKLINE_HISTORY_FILLS: i32 = 2;
pub const ACKLINE_HISTORY_FILLS_BY_TIME: i32 = 3;

pub type ackline_event_visitor =
    Option<unsafe extern "C" fn(context: *mut c_void, event: *const ackline_event) -> i32>;

#[repr(C)]
pub struct ackline_runtime(Opaque);

#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct ackline_config_sink {
    pub struct_size: u32,
    pub context: *mut c_void,
    pub write: Option<unsafe extern "C" fn(context: *mut c_void, piece: ackline_str)>,
    pub changed:
        Option<unsafe extern "C" fn(context: *mut c_void, what: ackline_str, needs_restart: u8)>,
}

#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct ackline_runtime_options {
    pub struct_size: u32,
    pub context: *mut c_void,
    pub config: ackline_str,
    pub base_dir: ackline_str,
    pub cursor: ackline_str,
    pub confirms: u8,
    pub log: Option<unsafe extern "C" fn(context: *mut c_void, level: i32, message: ackline_str)>,
    pub now: Option<unsafe extern "C" fn(context: *mut c_void) -> ackline_time>,
    pub on_batch: Option<
        unsafe extern "C" fn(context: *mut c_void, batch: *const ackline_batch, sequence: u64),
    >,
    pub on_gap: Option<unsafe extern "C" fn(context: *mut c_void, cause: ackline_str)>,
    pub on_event: Option<unsafe extern "C" fn(context: *mut c_void, event: *const ackline_event)>,
    pub on_reply: Option<unsafe extern "C" fn(context: *mut c_void, reply: *const ackline_reply)>,
    pub on_command:
        Option<unsafe extern "C" fn(context: *mut c_void, command: *const ackline_command)>,
    pub on_exposure: Option<
        unsafe extern "C" fn(
            context: *mut c_void,
            exposure: *const ackline_exposure,
        ) -> ackline_status,
    >,
    pub on_control: Option<
        unsafe extern "C" fn(context: *mut c_void, control_id: u64, json: ackline_str, done: u8),
    >,
    pub read_config: Option<
        unsafe extern "C" fn(
            context: *mut c_void,
            sink: *const ackline_config_sink,
            error: *mut ackline_error,
        ) -> ackline_status,
    >,
    pub on_reload: Option<unsafe extern "C" fn(context: *mut c_void)>,
    pub standby: u8,
    pub on_role: Option<unsafe extern "C" fn(context: *mut c_void, role: i32)>,
}

#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct ackline_health {
    pub struct_size: u32,
    pub feed_healthy: u8,
    pub ready: u8,
    pub latch: ackline_status,
    pub detail: ackline_str,
    pub summary: ackline_str,
    pub cancels_standing: u64,
    pub sequence: u64,
    pub role: i32,
    pub warm_standbys: u32,
    pub standby_lag_ms: i64,
    pub sole_active: u8,
}

#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct ackline_open_orders_query {
    pub struct_size: u32,
    pub newest_first: u8,
    pub account: ackline_str,
    pub symbol: ackline_str,
    pub offset: u64,
    pub limit: u64,
}

#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct ackline_history_query {
    pub struct_size: u32,
    pub select: i32,
    pub account: ackline_str,
    pub symbol: ackline_str,
    pub order_ids: *const ackline_str,
    pub order_id_count: usize,
    pub cid: u64,
    pub has_cid: u8,
    pub newest_first: u8,
    pub states: u32,
    pub since_unix_ns: i64,
    pub until_unix_ns: i64,
    pub offset: u64,
    pub limit: u64,
}

#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct ackline_replay_query {
    pub struct_size: u32,
    pub account: ackline_str,
    pub after_sequence: u64,
    pub limit: u64,
}

growable!(
    ackline_config_sink,
    ackline_runtime_options,
    ackline_health,
    ackline_open_orders_query,
    ackline_history_query,
    ackline_replay_query
);

unsafe extern "C" {
    pub fn ackline_version_string() -> *const c_char;
    pub fn ackline_runtime_create(
        options: *const ackline_runtime_options,
        runtime: *mut *mut ackline_runtime,
        error: *mut ackline_error,
    ) -> ackline_status;
    pub fn ackline_runtime_destroy(runtime: *mut ackline_runtime);
    pub fn ackline_runtime_check(
        options: *const ackline_runtime_options,
        json: ackline_writer,
        error: *mut ackline_error,
    ) -> ackline_status;
    pub fn ackline_runtime_fd(runtime: *const ackline_runtime) -> c_int;
    pub fn ackline_runtime_poll(
        runtime: *mut ackline_runtime,
        max_batches: u32,
        error: *mut ackline_error,
    ) -> ackline_status;
    pub fn ackline_runtime_health(
        runtime: *mut ackline_runtime,
        health: *mut ackline_health,
    ) -> ackline_status;
    pub fn ackline_runtime_cursor(
        runtime: *mut ackline_runtime,
        cursor: ackline_writer,
        error: *mut ackline_error,
    ) -> ackline_status;
    pub fn ackline_runtime_confirm(
        runtime: *mut ackline_runtime,
        sequence: u64,
        error: *mut ackline_error,
    ) -> ackline_status;
    pub fn ackline_runtime_submit(
        runtime: *mut ackline_runtime,
        request: *const ackline_request,
        error: *mut ackline_error,
    ) -> ackline_status;
    pub fn ackline_runtime_complete(
        runtime: *mut ackline_runtime,
        completion: *const ackline_completion,
        error: *mut ackline_error,
    ) -> ackline_status;
    pub fn ackline_runtime_written(
        runtime: *mut ackline_runtime,
        trace: *const ackline_trace,
        session: u64,
        written_monotonic_ns: i64,
    );
    pub fn ackline_runtime_visit_chains(
        runtime: *mut ackline_runtime,
        query: *const ackline_chain_query,
        visit: ackline_record_visitor,
        context: *mut c_void,
        error: *mut ackline_error,
    ) -> ackline_status;
    pub fn ackline_runtime_open_orders(
        runtime: *mut ackline_runtime,
        query: *const ackline_open_orders_query,
        visit: ackline_record_visitor,
        context: *mut c_void,
        total: *mut u64,
        error: *mut ackline_error,
    ) -> ackline_status;
    pub fn ackline_runtime_seed(
        runtime: *mut ackline_runtime,
        record: *const ackline_chain_record,
        error: *mut ackline_error,
    ) -> ackline_status;
    pub fn ackline_record_order(
        record: *const ackline_chain_record,
        order_id: ackline_str,
        order: *mut ackline_order,
    ) -> ackline_status;
    pub fn ackline_runtime_history(
        runtime: *mut ackline_runtime,
        query: *const ackline_history_query,
        visit: ackline_event_visitor,
        context: *mut c_void,
        total: *mut u64,
        error: *mut ackline_error,
    ) -> ackline_status;
    pub fn ackline_runtime_note(
        runtime: *mut ackline_runtime,
        account: ackline_str,
        bytes: ackline_str,
        sequence: *mut u64,
        error: *mut ackline_error,
    ) -> ackline_status;
    pub fn ackline_runtime_replay(
        runtime: *mut ackline_runtime,
        query: *const ackline_replay_query,
        visit: ackline_event_visitor,
        context: *mut c_void,
        error: *mut ackline_error,
    ) -> ackline_status;
    pub fn ackline_runtime_control(
        runtime: *mut ackline_runtime,
        control_id: u64,
        json: ackline_str,
        error: *mut ackline_error,
    ) -> ackline_status;
    pub fn ackline_runtime_status(
        runtime: *mut ackline_runtime,
        json: ackline_writer,
        error: *mut ackline_error,
    ) -> ackline_status;
    pub fn ackline_metric_open(
        runtime: *mut ackline_runtime,
        desc: *const ackline_metric_desc,
        metric: *mut *mut ackline_metric,
        error: *mut ackline_error,
    ) -> ackline_status;
    pub fn ackline_metric_record(metric: *mut ackline_metric, value: f64);
    pub fn ackline_metric_enable(
        runtime: *mut ackline_runtime,
        name: ackline_str,
        enabled: u8,
    ) -> ackline_status;
    pub fn ackline_metrics_snapshot(
        runtime: *mut ackline_runtime,
        visit: ackline_snapshot_visitor,
        context: *mut c_void,
    ) -> ackline_status;
    pub fn ackline_metrics_render(
        runtime: *mut ackline_runtime,
        text: ackline_writer,
        error: *mut ackline_error,
    ) -> ackline_status;
}
