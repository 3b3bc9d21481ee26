//! A rule that may refuse a place or a replace.

use std::borrow::Cow;
use std::ffi::CStr;
use std::fmt;

use ackline_sys::*;
use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::{Description, Host, added_keys, instance, whole};
use crate::abi::{Mirror, bytes};
use crate::config::typed;
use crate::error::{caught, report};
use crate::{ChainRecord, Code, Error, Order, RejectReason, Request, Result, Side};

/// A rule that may refuse a place or a replace. It never sees a cancel.
///
/// ```
/// use ackline::plugin::{Host, Policy, Proposal, Refusal, Roster};
///
/// #[derive(serde::Deserialize)]
/// struct NoSelling {
///     symbol: String,
/// }
///
/// impl Policy for NoSelling {
///     const NAME: &std::ffi::CStr = c"no_selling";
///     const EXAMPLE_CONFIG: &std::ffi::CStr = cr#"{"symbol": "XAU-PERP"}"#;
///     type Settings = Self;
///
///     fn create(settings: Self, _: Roster, _: &Host) -> ackline::Result<Self> {
///         Ok(settings)
///     }
///
///     fn check(&mut self, order: &Proposal) -> Result<(), Refusal> {
///         if order.side == ackline::Side::Sell && order.symbol == self.symbol {
///             return Err(Refusal::permission_denied("this symbol is buy-only"));
///         }
///         Ok(())
///     }
/// }
///
/// ackline::export_policy!(NoSelling);
/// # fn main() {}
/// ```
pub trait Policy: Sized + Send + 'static {
    const NAME: &CStr;
    /// Settings that `create` takes, for `ackline validate`.
    const EXAMPLE_CONFIG: &CStr = c"{}";

    /// The plugin's section of the config. A key that it does not read is refused by name.
    type Settings: DeserializeOwned;

    /// May block for a few seconds, but uses no network. A new instance takes nothing over.
    fn create(settings: Self::Settings, roster: Roster, host: &Host) -> Result<Self>;

    /// Runs on the order path, so it must not block. Expect any price and quantity. A panic refuses
    /// that request as `Unavailable`, and is logged and counted.
    fn check(&mut self, proposal: &Proposal) -> Result<(), Refusal>;
}

/// What the host trades, so that a policy can refuse a misspelt name in its settings.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Roster {
    pub accounts: Vec<Account>,
    /// Empty if any is allowed.
    pub symbols: Vec<String>,
}

#[derive(Clone, Debug, Deserialize)]
#[non_exhaustive]
pub struct Account {
    /// The exchange's name for it, as in a proposal.
    pub account: String,
    /// The host's own.
    pub id: String,
    /// A later runtime may say more.
    #[serde(flatten)]
    _rest: serde::de::IgnoredAny,
}

/// A place or a replace, with the terms that the order would have. It copies nothing until asked.
#[derive(Debug)]
pub struct Proposal<'a> {
    pub account: Cow<'a, str>,
    pub symbol: Cow<'a, str>,
    pub side: Side,
    pub price_scaled: i64,
    /// The total, fills included.
    pub qty_scaled: i64,
    /// From the config's `orders.symbols`, or 1.
    pub price_scale: i64,
    pub quantity_scale: i64,
    /// Of any account, once a feed has shown one. Not a block trade.
    pub last_trade_price_scaled: Option<i64>,
    pub now_monotonic_ns: i64,
    raw: &'a ackline_proposal,
}

impl Proposal<'_> {
    /// # Safety
    ///
    /// `raw` is as `check` was given it, and the result is dropped before that returns.
    unsafe fn new(raw: *const ackline_proposal) -> Result<Self> {
        // SAFETY: the caller's promise.
        let (raw, account, symbol) = unsafe {
            let raw = whole(raw)?;
            (raw, bytes(whole(raw.request)?.account), bytes(raw.symbol))
        };
        Ok(Self {
            account: String::from_utf8_lossy(account),
            symbol: String::from_utf8_lossy(symbol),
            side: raw.side.into(),
            price_scaled: raw.price_scaled,
            qty_scaled: raw.qty_scaled,
            price_scale: raw.price_scale,
            quantity_scale: raw.quantity_scale,
            last_trade_price_scaled: (raw.has_last_trade != 0)
                .then_some(raw.last_trade_price_scaled),
            now_monotonic_ns: raw.now_monotonic_ns,
            raw,
        })
    }

    pub fn request(&self) -> Request {
        // SAFETY: `new` has checked it, and it outlives `self`.
        unsafe { Request::read(&*self.raw.request) }
    }

    /// Of a replace: the newest version that can still trade, whose terms the replace inherits.
    pub fn head(&self) -> Option<Order> {
        // SAFETY: it is null or outlives `self`, and has not grown since policies came.
        unsafe { Order::read_nullable(self.raw.head) }
    }

    /// Of a replace: the whole chain.
    pub fn record(&self) -> Option<ChainRecord> {
        // SAFETY: as in `head`.
        unsafe { ChainRecord::read_nullable(self.raw.record) }
    }
}

/// A policy's no. The client gets its code and its message.
#[derive(Clone, Debug, PartialEq)]
pub struct Refusal {
    error: Error,
    reason: RejectReason,
}

/// Any other code could tell a client that its order may be live.
macro_rules! verdicts {
    ($($name:ident: $code:ident),*) => {$(
        pub fn $name(message: impl fmt::Display) -> Self {
            Self { error: Error::new(Code::$code, message), reason: RejectReason::Unspecified }
        }
    )*};
}

impl Refusal {
    verdicts! {
        invalid_argument: InvalidArgument, failed_precondition: FailedPrecondition,
        out_of_range: OutOfRange, permission_denied: PermissionDenied,
        resource_exhausted: ResourceExhausted
    }

    /// The policy could not judge. The client gets `Unavailable`, and the log gets the message.
    pub fn cannot_check(message: impl fmt::Display) -> Self {
        Self { error: Error::new(Code::Internal, message), reason: RejectReason::Unspecified }
    }

    /// For the rejected event, in the place of `RejectReason::Policy`.
    #[must_use]
    pub fn reason(self, reason: RejectReason) -> Self {
        Self { reason, ..self }
    }
}

unsafe extern "C" fn create<P: Policy>(
    config: ackline_str,
    host: *const ackline_host,
    handle: *mut *mut ackline_policy,
    error: *mut ackline_error,
) -> ackline_status {
    let make = |mut config, host: &Host| {
        let roster = added_keys(&mut config, &["accounts", "symbols"])?;
        P::create(typed(config)?, roster, host)
    };
    // SAFETY: the runtime keeps to the ABI.
    unsafe { super::create(config, host, handle, error, make) }
}

unsafe extern "C" fn check<P: Policy>(
    handle: *mut ackline_policy,
    proposal: *const ackline_proposal,
    reject_reason: *mut i32,
    error: *mut ackline_error,
) -> ackline_status {
    // SAFETY: the runtime keeps to the ABI, and makes one call at a time.
    unsafe {
        let policy = &mut instance::<P, _>(handle).plugin;
        let outcome = caught(Code::Internal, || {
            policy.check(&Proposal::new(proposal)?).map_err(|refusal| {
                if let Some(reason) = reject_reason.as_mut() {
                    *reason = refusal.reason.into();
                }
                refusal.error
            })
        });
        report(outcome, error)
    }
}

impl Description {
    pub const fn policy<P: Policy>(version: &'static str) -> Self {
        let table = &const {
            ackline_policy_api {
                struct_size: size_of::<ackline_policy_api>() as u32,
                create: Some(create::<P>),
                destroy: Some(super::destroy::<P, _>),
                check: Some(check::<P>),
            }
        };
        Self::new(ACKLINE_KIND_POLICY, [P::NAME, P::EXAMPLE_CONFIG], version, table)
    }
}
