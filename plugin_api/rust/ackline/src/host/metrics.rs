//! Recording and reading series. None of these goes through the owner's task.

use std::ffi::c_void;

use ackline_sys::*;

use super::Runtime;
use super::library::written;
use crate::abi::{Field, Mirror, items, lend, mirror};
use crate::error::checked;
use crate::{Metric, MetricKind, Result, Trace, monotonic_ns};

mirror! {
    Series from ackline_series {
        kind: MetricKind,
        name: String,
        help: String,
        /// A counter's or a gauge's. The rest is a latency's.
        value: f64,
        count: u64,
        sum_ms: f64,
        /// Over the last 60 seconds. NaN if they had no sample.
        window_min_ms: f64,
        window_max_ms: f64,
    } with |raw| {
        labels: Vec<(String, String)> = items(raw.labels, raw.label_count)
            .iter()
            .map(|label| (Field::read(label.name), Field::read(label.value)))
            .collect(),
        /// Separate counts: one for each bound, and one for what passes them all.
        bucket_counts: Vec<u64> = Vec::new(),
    }
}

mirror! {
    /// Totals since the runtime started.
    Snapshot from ackline_snapshot {
        start_unix_ns: i64,
        taken_unix_ns: i64,
    } with |raw| {
        /// The inclusive upper bounds of every latency's buckets.
        bounds_ms: Vec<f64> = items(raw.bounds_ms, raw.bound_count).to_vec(),
        /// Those of one name are adjacent.
        series: Vec<Series> = (0..raw.series_count)
            .map(|index| {
                let each = &*raw.series.byte_add(index * raw.series_stride);
                let buckets = if each.bucket_counts.is_null() { 0 } else { raw.bound_count + 1 };
                let bucket_counts = items(each.bucket_counts, buckets).to_vec();
                Series { bucket_counts, ..Series::read(each) }
            })
            .collect(),
    }
}

impl Runtime {
    /// Says that the last byte of an event has just been written to a session. Call it for each
    /// session that gets the event. It fills the series that end at the write, and never waits.
    pub fn written(&self, trace: &Trace, session: u64) {
        self.written_at(trace, session, Some(monotonic_ns()));
    }

    /// The same with the write's own time, or with `None` if it will never happen.
    pub fn written_at(&self, trace: &Trace, session: u64, at_monotonic_ns: Option<i64>) {
        let at_ns = at_monotonic_ns.unwrap_or(0);
        let _ = self.shared.with(|runtime| {
            // SAFETY: any thread may call it.
            unsafe { ackline_runtime_written(runtime, &trace.lend(), session, at_ns) };
            Ok(())
        });
    }

    /// Opens a series of the host's own. It takes a lock, so keep the result.
    ///
    /// ```
    /// use ackline::{MetricKind, Options};
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> ackline::Result<()> {
    /// let (runtime, _) = Options::from_json(r#"{"telemetry": "prometheus"}"#).start().await?;
    /// let labels = [("via", "rest")];
    /// runtime.metric(MetricKind::Counter, "logins_total", "Logins", &labels)?.record(2.0);
    /// assert!(runtime.render_metrics().await?.contains(r#"logins_total{via="rest"} 2"#));
    /// # runtime.stop().await
    /// # }
    /// ```
    pub fn metric(
        &self,
        kind: MetricKind,
        name: &str,
        help: &str,
        labels: &[(&str, &str)],
    ) -> Result<Metric> {
        let (shared, series) = (&self.shared, (kind, name, help, labels));
        // SAFETY: any thread may call it inside the gate, and a series lasts as the runtime does.
        unsafe {
            Metric::open(&shared.gate, series, ackline_metric_record, |desc, metric, error| {
                ackline_metric_open(shared.raw, desc, metric, error)
            })
        }
    }

    /// Turns every series of that name off or on, those opened later too.
    pub fn enable_metric(&self, name: &str, enabled: bool) -> Result<()> {
        self.shared.with(|runtime| {
            // SAFETY: any thread may call it.
            checked(|_| unsafe { ackline_metric_enable(runtime, lend(name), enabled.into()) })
        })
    }

    /// Every enabled series, for a host with a registry of its own.
    pub fn metrics_snapshot(&self) -> Result<Snapshot> {
        unsafe extern "C" fn keep(copy: *mut c_void, snapshot: *const ackline_snapshot) {
            // SAFETY: the context is `copy` below, and the snapshot is valid until this returns.
            unsafe { *copy.cast::<Snapshot>() = Snapshot::read(&*snapshot) }
        }
        let mut copy = Snapshot::default();
        let context = (&raw mut copy).cast();
        self.shared.with(|runtime| {
            // SAFETY: any thread may call it.
            checked(|_| unsafe { ackline_metrics_snapshot(runtime, Some(keep), context) })
        })?;
        Ok(copy)
    }

    /// The text of the first running exporter that has one, for the host's own HTTP server.
    pub async fn render_metrics(&self) -> Result<String> {
        let text = self.shared.with_blocking(|runtime| {
            // SAFETY: any thread may call it.
            written(|text, error| unsafe { ackline_metrics_render(runtime, text, error) })
        });
        Ok(String::from_utf8_lossy(&text.await?).into_owned())
    }
}
