//! `ackline/telemetry.h`.

use crate::*;

#[repr(C)]
pub struct ackline_telemetry(Opaque);

#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct ackline_series {
    pub struct_size: u32,
    pub kind: i32,
    pub name: ackline_str,
    pub help: ackline_str,
    pub labels: *const ackline_label,
    pub label_count: usize,
    pub value: f64,
    pub count: u64,
    pub sum_ms: f64,
    pub bucket_counts: *const u64,
    pub window_min_ms: f64,
    pub window_max_ms: f64,
}

#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct ackline_snapshot {
    pub struct_size: u32,
    pub start_unix_ns: i64,
    pub taken_unix_ns: i64,
    pub bounds_ms: *const f64,
    pub bound_count: usize,
    pub series: *const ackline_series,
    pub series_count: usize,
    pub series_stride: usize,
}

#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct ackline_telemetry_api {
    pub struct_size: u32,
    pub create: Option<
        unsafe extern "C" fn(
            config: ackline_str,
            host: *const ackline_host,
            telemetry: *mut *mut ackline_telemetry,
            error: *mut ackline_error,
        ) -> ackline_status,
    >,
    pub destroy: Option<unsafe extern "C" fn(telemetry: *mut ackline_telemetry)>,
    pub start: Option<
        unsafe extern "C" fn(
            telemetry: *mut ackline_telemetry,
            url: ackline_writer,
            error: *mut ackline_error,
        ) -> ackline_status,
    >,
    pub stop: Option<unsafe extern "C" fn(telemetry: *mut ackline_telemetry)>,
    pub render: Option<
        unsafe extern "C" fn(
            telemetry: *mut ackline_telemetry,
            text: ackline_writer,
            error: *mut ackline_error,
        ) -> ackline_status,
    >,
}

growable!(ackline_series, ackline_snapshot, ackline_telemetry_api);
