//! A source of executions, as its author writes it.

use std::ffi::CStr;
use std::time::Duration;

use serde::de::DeserializeOwned;

use super::{Host, Sink};
use crate::Result;
use crate::config::Schema;

/// Reads a token: the offset to read next on each partition of the exchange's topic, from 0.
pub type BusOffsets = fn(token: &[u8]) -> Option<Vec<i64>>;

/// A source of EP3's executions, such as a client of its drop copy.
///
/// You write one subscription. This crate runs it on a thread with its own tokio runtime, queues
/// what it sends, keeps its position, and reports its health. `examples/rust_feed` is a whole one.
pub trait Feed: Sized + Send + Sync + 'static {
    const NAME: &CStr;
    /// Settings that `create` takes, for `ackline validate`. Write an address as `127.0.0.1:0`.
    const EXAMPLE_CONFIG: &CStr = c"{}";
    /// Whether `run` reports a token that it cannot serve exactly. EP3's drop copy does not, so by
    /// default the runtime checks open orders after each resume.
    const RESUMES_EXACTLY: bool = false;
    /// With this, a swap to Kafka is proven to lose nothing. Without it the feed is only drained.
    const BUS_OFFSETS: Option<BusOffsets> = None;

    /// The plugin's section of the config. A key that it does not read is refused by name.
    type Settings: DeserializeOwned;

    /// May block for a few seconds, but uses no network. `schema` is the config's own.
    fn create(settings: Self::Settings, schema: Schema, host: &Host) -> Result<Self>;

    /// Whether a token has this feed's form. After a swap, a journal can hold another feed's.
    fn is_own_token(token: &[u8]) -> bool;

    /// Subscribes just after `token`, or at the live edge if it is empty, and sends every batch to
    /// the sink, heartbeats too. Each symbol's executions must come in order. The first send says
    /// that the start is fixed. To stop the feed, the future is dropped.
    ///
    /// What was sent is delivered before the end is reported. Then the runtime acts on it:
    ///
    /// | End | Meaning | The runtime |
    /// |---|---|---|
    /// | `OutOfRange` | History was lost | Runs it from the live edge, and repairs the gap |
    /// | `DataLoss`, `FailedPrecondition` or a panic | A retry cannot help | Latches the feed |
    /// | Any other error, or `Ok` | The stream broke | Runs it from the last token |
    ///
    /// So never skip what you cannot read: return `DataLoss`.
    fn run(&self, token: &[u8], sink: &mut Sink) -> impl Future<Output = Result<()>>;

    /// Asked once.
    fn schema(&self) -> FeedSchema {
        FeedSchema::default()
    }

    /// Asked once.
    fn timeouts(&self) -> Timeouts {
        Timeouts::default()
    }
}

/// What a feed's native messages are.
#[derive(Clone, Debug, Default)]
pub struct FeedSchema {
    /// A serialized `FileDescriptorSet`, with which a shadow is compared field by field.
    pub descriptor_set: Vec<u8>,
    /// The full names of the native messages.
    pub execution_type: String,
    pub cancel_reject_type: String,
    /// The field numbers that lead from a native execution to its order.
    pub order_path: Vec<u32>,
    /// Those that lead from an order to each term that a replace would drop, such as a stop price.
    /// The runtime refuses to replace an order that has one.
    pub other_term_paths: Vec<Vec<u32>>,
}

/// Set them above the period of the source's heartbeats.
#[derive(Clone, Copy, Debug)]
pub struct Timeouts {
    /// The wait for the first send. By default 3 s.
    pub start: Duration,
    /// After this much silence the feed is unhealthy. By default 2 s.
    pub stale_after: Duration,
    /// After this much it is run again from its token. By default 10 s.
    pub idle: Duration,
}

impl Default for Timeouts {
    fn default() -> Self {
        let [start, stale_after, idle] = [3, 2, 10].map(Duration::from_secs);
        Self { start, stale_after, idle }
    }
}
