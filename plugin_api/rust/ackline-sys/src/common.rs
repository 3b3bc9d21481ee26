//! `ackline/common.h`.

use crate::*;

pub const ACKLINE_ABI_MAJOR: u16 = 1;
pub const ACKLINE_ABI_MINOR: u16 = 1;

pub const ACKLINE_OK: ackline_status = 0;
pub const ACKLINE_CANCELLED: ackline_status = 1;
pub const ACKLINE_UNKNOWN: ackline_status = 2;
pub const ACKLINE_INVALID_ARGUMENT: ackline_status = 3;
pub const ACKLINE_DEADLINE_EXCEEDED: ackline_status = 4;
pub const ACKLINE_NOT_FOUND: ackline_status = 5;
pub const ACKLINE_ALREADY_EXISTS: ackline_status = 6;
pub const ACKLINE_PERMISSION_DENIED: ackline_status = 7;
pub const ACKLINE_RESOURCE_EXHAUSTED: ackline_status = 8;
pub const ACKLINE_FAILED_PRECONDITION: ackline_status = 9;
pub const ACKLINE_ABORTED: ackline_status = 10;
pub const ACKLINE_OUT_OF_RANGE: ackline_status = 11;
pub const ACKLINE_UNIMPLEMENTED: ackline_status = 12;
pub const ACKLINE_INTERNAL: ackline_status = 13;
pub const ACKLINE_UNAVAILABLE: ackline_status = 14;
pub const ACKLINE_DATA_LOSS: ackline_status = 15;
pub const ACKLINE_UNAUTHENTICATED: ackline_status = 16;

pub const ACKLINE_LOG_DEBUG: i32 = 0;
pub const ACKLINE_LOG_INFO: i32 = 1;
pub const ACKLINE_LOG_WARN: i32 = 2;
pub const ACKLINE_LOG_ERROR: i32 = 3;

pub const ACKLINE_METRIC_COUNTER: i32 = 1;
pub const ACKLINE_METRIC_GAUGE: i32 = 2;
pub const ACKLINE_METRIC_LATENCY: i32 = 3;

pub const ACKLINE_KIND_FEED: i32 = 1;
pub const ACKLINE_KIND_CHAIN: i32 = 2;
pub const ACKLINE_KIND_TELEMETRY: i32 = 3;
pub const ACKLINE_KIND_ENTRY: i32 = 4;
pub const ACKLINE_KIND_POLICY: i32 = 5;
pub const ACKLINE_KIND_REPLICA: i32 = 6;

pub type ackline_status = i32;
pub type ackline_snapshot_visitor =
    Option<unsafe extern "C" fn(context: *mut c_void, snapshot: *const ackline_snapshot)>;

#[repr(C)]
pub struct ackline_metric(Opaque);

#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct ackline_str {
    pub data: *const c_char,
    pub size: usize,
}

#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct ackline_error {
    pub struct_size: u32,
    pub code: ackline_status,
    pub message: [c_char; 4088],
}

#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct ackline_writer {
    pub context: *mut c_void,
    pub write: Option<unsafe extern "C" fn(context: *mut c_void, piece: ackline_str)>,
}

#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct ackline_time {
    pub monotonic_ns: i64,
    pub unix_ns: i64,
}

#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct ackline_label {
    pub name: ackline_str,
    pub value: ackline_str,
}

#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct ackline_metric_desc {
    pub struct_size: u32,
    pub kind: i32,
    pub name: ackline_str,
    pub help: ackline_str,
    pub labels: *const ackline_label,
    pub label_count: usize,
}

#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct ackline_host {
    pub struct_size: u32,
    pub context: *mut c_void,
    pub base_dir: ackline_str,
    pub log: Option<unsafe extern "C" fn(context: *mut c_void, level: i32, message: ackline_str)>,
    pub wake: Option<unsafe extern "C" fn(context: *mut c_void)>,
    pub open_metric: Option<
        unsafe extern "C" fn(
            context: *mut c_void,
            desc: *const ackline_metric_desc,
            metric: *mut *mut ackline_metric,
            error: *mut ackline_error,
        ) -> ackline_status,
    >,
    pub record: Option<unsafe extern "C" fn(metric: *mut ackline_metric, value: f64)>,
    pub snapshot: Option<
        unsafe extern "C" fn(
            context: *mut c_void,
            visit: ackline_snapshot_visitor,
            visit_context: *mut c_void,
        ) -> ackline_status,
    >,
}

#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct ackline_plugin {
    pub struct_size: u32,
    pub abi_major: u16,
    pub abi_minor: u16,
    pub kind: i32,
    pub name: *const c_char,
    pub version: *const c_char,
    pub example_config: *const c_char,
    pub api: *const c_void,
}

growable!(ackline_error, ackline_metric_desc, ackline_host, ackline_plugin);

unsafe extern "C" {
    pub fn ackline_plugin_entry() -> *const ackline_plugin;
}
