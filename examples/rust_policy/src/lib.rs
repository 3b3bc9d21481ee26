//! Refuses an order that is not a whole number of lots: `"policy_lots": {"lot": 5}`.

use std::ffi::CStr;
use std::num::NonZeroU32;

use ackline::RejectReason;
use ackline::plugin::{Host, Policy, Proposal, Refusal, Roster};

#[derive(serde::Deserialize)]
struct Lots {
    /// In contracts.
    lot: NonZeroU32,
}

impl Policy for Lots {
    const NAME: &CStr = c"lots";
    const EXAMPLE_CONFIG: &CStr = cr#"{"lot": 5}"#;
    type Settings = Self;

    fn create(settings: Self, _: Roster, _: &Host) -> ackline::Result<Self> {
        Ok(settings)
    }

    fn check(&mut self, order: &Proposal) -> Result<(), Refusal> {
        if order.qty_scaled % (i64::from(self.lot.get()) * order.quantity_scale) == 0 {
            return Ok(());
        }
        let refusal = Refusal::invalid_argument("the quantity is not a whole number of lots");
        Err(refusal.reason(RejectReason::IncorrectQuantity))
    }
}

ackline::export_policy!(Lots);
