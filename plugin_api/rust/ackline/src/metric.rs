//! A series of a host's or a plugin's own, which may be kept after the runtime has gone.

use std::ptr;
use std::sync::{Arc, PoisonError, RwLock, RwLockReadGuard};

use ackline_sys::*;

use crate::abi::lend;
use crate::error::checked;
use crate::{Code, Error, MetricKind, Result};

/// Keeps the library's object alive while any thread is in a call to it, and lets none in after.
#[derive(Debug, Default)]
pub(crate) struct Gate {
    is_closed: RwLock<bool>,
}

impl Gate {
    /// Never waits, since the only writer is `close`.
    pub fn enter(&self) -> Result<RwLockReadGuard<'_, bool>> {
        let inside = self.is_closed.try_read().ok().filter(|is_closed| !**is_closed);
        inside.ok_or_else(stopped)
    }

    /// Waits for the calls that are under way.
    pub fn close(&self) {
        *self.is_closed.write().unwrap_or_else(PoisonError::into_inner) = true;
    }
}

pub(crate) fn stopped() -> Error {
    Error::new(Code::Unavailable, "the runtime has stopped")
}

type RawMetric = *mut ackline_metric;
type Record = unsafe extern "C" fn(RawMetric, f64);

/// One series. Open it once, and record from any thread.
#[derive(Clone, Debug)]
pub struct Metric {
    gate: Arc<Gate>,
    raw: RawMetric,
    record: Record,
}

// SAFETY: the ABI lets any threads record at once, and the gate outlasts the series.
unsafe impl Send for Metric {}
// SAFETY: the same.
unsafe impl Sync for Metric {}

impl Metric {
    /// # Safety
    ///
    /// `open` gives a series that `record` takes, and that is valid until the gate closes.
    pub(crate) unsafe fn open(
        gate: &Arc<Gate>,
        (kind, name, help, labels): (MetricKind, &str, &str, &[(&str, &str)]),
        record: Record,
        open: impl FnOnce(&ackline_metric_desc, &mut RawMetric, *mut ackline_error) -> ackline_status,
    ) -> Result<Self> {
        let label = |&(name, value)| ackline_label { name: lend(name), value: lend(value) };
        let labels: Vec<_> = labels.iter().map(label).collect();
        let desc = ackline_metric_desc {
            kind: kind.into(),
            name: lend(name),
            help: lend(help),
            labels: labels.as_ptr(),
            label_count: labels.len(),
            ..Default::default()
        };
        let mut raw = ptr::null_mut();
        let _inside = gate.enter()?;
        checked(|error| open(&desc, &mut raw, error))?;
        Ok(Self { gate: gate.clone(), raw, record })
    }

    /// Adds to a counter, sets a gauge, or gives a latency one sample in milliseconds. It never
    /// waits, and does nothing once the runtime has stopped.
    pub fn record(&self, value: f64) {
        if let Ok(_inside) = self.gate.enter() {
            // SAFETY: the gate is open.
            unsafe { (self.record)(self.raw, value) }
        }
    }
}
