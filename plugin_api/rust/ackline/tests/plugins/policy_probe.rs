//! A policy that does as a request's tag says.

use ackline::plugin::{Host, Policy, Proposal, Refusal, Roster};
use ackline::{Metric, MetricKind, RejectReason};

#[derive(serde::Deserialize)]
struct Settings {}

struct Probe {
    roster: Roster,
    checks: Metric,
}

impl Policy for Probe {
    const NAME: &std::ffi::CStr = c"probe";
    type Settings = Settings;

    fn create(_: Settings, roster: Roster, host: &Host) -> ackline::Result<Self> {
        let checks = host.metric(MetricKind::Counter, "probe_checks_total", "Checks", &[])?;
        Ok(Self { roster, checks })
    }

    fn check(&mut self, order: &Proposal) -> Result<(), Refusal> {
        self.checks.record(1.0);
        let request = order.request();
        match request.tag.as_str() {
            "panic" => panic!("as the tag asks"),
            "long" => {
                Err(Refusal::out_of_range("é".repeat(5_000)).reason(RejectReason::NoLiquidity))
            }
            "tell" => Err(Refusal::permission_denied(format!(
                "{} {} {} {:?} {:?} {:?}",
                self.roster.accounts[0].account,
                order.symbol,
                order.qty_scaled,
                request.qty_scaled,
                order.head().map(|head| head.order_id),
                order.record().map(|record| record.versions.len()),
            ))),
            _ => Ok(()),
        }
    }
}

impl Drop for Probe {
    fn drop(&mut self) {
        panic!("in drop");
    }
}

ackline::export_policy!(Probe);
