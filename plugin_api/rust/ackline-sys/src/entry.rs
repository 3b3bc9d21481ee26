//! `ackline/entry.h`.

use crate::*;

pub type ackline_completion_visitor =
    Option<unsafe extern "C" fn(context: *mut c_void, completion: *const ackline_completion)>;

#[repr(C)]
pub struct ackline_entry(Opaque);

#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct ackline_entry_health {
    pub struct_size: u32,
    pub connected: u8,
}

#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct ackline_entry_api {
    pub struct_size: u32,
    pub create: Option<
        unsafe extern "C" fn(
            config: ackline_str,
            host: *const ackline_host,
            entry: *mut *mut ackline_entry,
            error: *mut ackline_error,
        ) -> ackline_status,
    >,
    pub destroy: Option<unsafe extern "C" fn(entry: *mut ackline_entry)>,
    pub start: Option<
        unsafe extern "C" fn(
            entry: *mut ackline_entry,
            error: *mut ackline_error,
        ) -> ackline_status,
    >,
    pub send: Option<
        unsafe extern "C" fn(
            entry: *mut ackline_entry,
            command: *const ackline_command,
            error: *mut ackline_error,
        ) -> ackline_status,
    >,
    pub poll: Option<
        unsafe extern "C" fn(
            entry: *mut ackline_entry,
            max_completions: u32,
            visit: ackline_completion_visitor,
            context: *mut c_void,
            error: *mut ackline_error,
        ) -> ackline_status,
    >,
    pub health: Option<
        unsafe extern "C" fn(
            entry: *mut ackline_entry,
            health: *mut ackline_entry_health,
        ) -> ackline_status,
    >,
}

growable!(ackline_entry_health, ackline_entry_api);
