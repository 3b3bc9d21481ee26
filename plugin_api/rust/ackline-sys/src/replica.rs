//! `ackline/replica.h`.

use crate::*;

pub const ACKLINE_STREAM_LOG: i32 = 1;
pub const ACKLINE_STREAM_SNAPSHOT: i32 = 2;

pub type ackline_bytes_visitor =
    Option<unsafe extern "C" fn(context: *mut c_void, revision: u64, bytes: ackline_str)>;

#[repr(C)]
pub struct ackline_replica(Opaque);

#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct ackline_replica_head {
    pub struct_size: u32,
    pub epoch: u64,
    pub revision: u64,
    pub manifest: ackline_str,
    pub name: ackline_str,
}

#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct ackline_replica_write {
    pub struct_size: u32,
    pub after_epoch: u64,
    pub after_revision: u64,
    pub epoch: u64,
    pub manifest: ackline_str,
    pub log: ackline_str,
    pub snapshot: ackline_str,
    pub drop_from_revision: u64,
    pub drop_before_revision: u64,
}

#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct ackline_replica_query {
    pub struct_size: u32,
    pub stream: i32,
    pub after_revision: u64,
    pub limit: u64,
}

#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct ackline_replica_api {
    pub struct_size: u32,
    pub create: Option<
        unsafe extern "C" fn(
            config: ackline_str,
            host: *const ackline_host,
            replica: *mut *mut ackline_replica,
            error: *mut ackline_error,
        ) -> ackline_status,
    >,
    pub destroy: Option<unsafe extern "C" fn(replica: *mut ackline_replica)>,
    pub read: Option<
        unsafe extern "C" fn(
            replica: *mut ackline_replica,
            query: *const ackline_replica_query,
            head: *mut ackline_replica_head,
            visit: ackline_bytes_visitor,
            context: *mut c_void,
            error: *mut ackline_error,
        ) -> ackline_status,
    >,
    pub write: Option<
        unsafe extern "C" fn(
            replica: *mut ackline_replica,
            write: *const ackline_replica_write,
            error: *mut ackline_error,
        ) -> ackline_status,
    >,
    pub meet: Option<
        unsafe extern "C" fn(
            replica: *mut ackline_replica,
            id: ackline_str,
            report: ackline_str,
            within_ms: u32,
            visit: ackline_bytes_visitor,
            context: *mut c_void,
            error: *mut ackline_error,
        ) -> ackline_status,
    >,
}

growable!(ackline_replica_head, ackline_replica_write, ackline_replica_query, ackline_replica_api);
