//! `ackline/policy.h`.

use crate::*;

#[repr(C)]
pub struct ackline_policy(Opaque);

#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct ackline_proposal {
    pub struct_size: u32,
    pub side: i32,
    pub request: *const ackline_request,
    pub record: *const ackline_chain_record,
    pub head: *const ackline_order,
    pub symbol: ackline_str,
    pub price_scaled: i64,
    pub qty_scaled: i64,
    pub price_scale: i64,
    pub quantity_scale: i64,
    pub last_trade_price_scaled: i64,
    pub has_last_trade: u8,
    pub now_monotonic_ns: i64,
}

#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct ackline_policy_api {
    pub struct_size: u32,
    pub create: Option<
        unsafe extern "C" fn(
            config: ackline_str,
            host: *const ackline_host,
            policy: *mut *mut ackline_policy,
            error: *mut ackline_error,
        ) -> ackline_status,
    >,
    pub destroy: Option<unsafe extern "C" fn(policy: *mut ackline_policy)>,
    pub check: Option<
        unsafe extern "C" fn(
            policy: *mut ackline_policy,
            proposal: *const ackline_proposal,
            reject_reason: *mut i32,
            error: *mut ackline_error,
        ) -> ackline_status,
    >,
}

growable!(ackline_proposal, ackline_policy_api);
