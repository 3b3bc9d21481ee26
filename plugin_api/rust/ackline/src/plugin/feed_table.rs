//! Puts a [`Feed`] behind `ackline_feed_api`. Calls on one feed never overlap.

use std::mem::offset_of;
use std::sync::Arc;

use ackline_sys::*;
use serde::Deserialize;

use super::subscription::{Subscription, unavailable};
use super::{Description, Feed, FeedSchema, Host, Instance, Timeouts};
use super::{added_keys, instance, size_of_theirs};
use crate::abi::{bytes, lend};
use crate::config::{Schema, typed};
use crate::error::{caught, report};
use crate::{Batch, CancelReject, Code, Error, Execution, Result};

/// The batch that the runtime is reading in place, until the next poll or stop.
struct Lent {
    executions: Vec<ackline_execution>,
    cancel_rejects: Vec<ackline_cancel_reject>,
    /// Those point to its strings, which are on the heap and so stay put when it is moved.
    _batch: Batch,
}

struct Running<F> {
    /// First, so that it ends before the feed is dropped.
    subscription: Option<Subscription>,
    feed: Arc<F>,
    schema: FeedSchema,
    other_terms: Vec<u32>,
    timeouts: Timeouts,
    /// Just after the last batch that the runtime took, so that a failure skips nothing.
    token: Vec<u8>,
    /// Every poll repeats it until a stop.
    failure: Option<Error>,
    lent: Option<Lent>,
    detail: String,
}

impl<F: Feed> Running<F> {
    fn new(feed: F) -> Self {
        let schema = feed.schema();
        let paths = [&schema.order_path].into_iter().chain(&schema.other_term_paths);
        let paths = paths.filter(|_| !schema.order_path.is_empty());
        Self {
            subscription: None,
            other_terms: paths.flat_map(|path| path.iter().copied().chain([0])).collect(),
            schema,
            timeouts: feed.timeouts(),
            feed: Arc::new(feed),
            token: Vec::new(),
            failure: None,
            lent: None,
            detail: String::new(),
        }
    }

    fn start(&mut self, token: &[u8], host: &Host) -> Result<()> {
        self.stop();
        if !token.is_empty() && !F::is_own_token(token) {
            let problem = "the resume token is not this feed's, or is damaged";
            return Err(Error::new(Code::FailedPrecondition, problem));
        }
        match Subscription::start(self.feed.clone(), token.into(), host, self.timeouts.start) {
            Ok((subscription, opening_token)) => {
                self.subscription = Some(subscription);
                self.token = if token.is_empty() { opening_token } else { token.into() };
            }
            // Only a poll can report a gap.
            Err(error) if error.code == Code::OutOfRange && !token.is_empty() => self.fail(error),
            Err(error) => return Err(error),
        }
        host.wake();
        Ok(())
    }

    fn stop(&mut self) {
        (self.subscription, self.failure, self.lent) = (None, None, None);
    }

    fn fail(&mut self, error: Error) {
        if error.code == Code::OutOfRange {
            self.token.clear(); // Only the live edge is known to be past the gap.
        }
        self.failure = Some(error);
    }

    fn next_batch(&mut self) -> Result<Option<Batch>> {
        if let Some(failure) = &self.failure {
            return Err(failure.clone());
        }
        let Some(subscription) = &mut self.subscription else {
            return Err(Error::new(Code::FailedPrecondition, "the feed is not started"));
        };
        let error = match subscription.take() {
            Some(Ok((batch, token))) => {
                if !token.is_empty() {
                    self.token = token;
                }
                return Ok(Some(batch));
            }
            Some(Err(error)) => error,
            None if subscription.silence() <= self.timeouts.idle => return Ok(None),
            None => unavailable(format!("nothing from the source for {:?}", self.timeouts.idle)),
        };
        self.fail(error.clone());
        Err(error)
    }

    fn poll(&mut self) -> Result<ackline_batch> {
        self.lent = None;
        let Some(batch) = self.next_batch()? else {
            return Ok(ackline_batch::default());
        };
        let lent = self.lent.insert(Lent {
            executions: batch.executions.iter().map(Execution::lend).collect(),
            cancel_rejects: batch.cancel_rejects.iter().map(CancelReject::lend).collect(),
            _batch: batch,
        });
        Ok(ackline_batch {
            present: 1,
            executions: lent.executions.as_ptr(),
            execution_count: lent.executions.len(),
            execution_stride: size_of::<ackline_execution>(),
            cancel_rejects: lent.cancel_rejects.as_ptr(),
            cancel_reject_count: lent.cancel_rejects.len(),
            cancel_reject_stride: size_of::<ackline_cancel_reject>(),
            ..Default::default()
        })
    }

    fn health(&mut self) -> ackline_feed_health {
        let silence = self.subscription.as_ref().map(Subscription::silence);
        self.detail = match (&self.failure, silence) {
            (Some(failure), _) => failure.to_string(),
            (None, None) => "not started".into(),
            (None, Some(silence)) if silence <= self.timeouts.stale_after => String::new(),
            (None, Some(silence)) => format!("nothing from the source for {silence:.1?}"),
        };
        ackline_feed_health {
            healthy: self.detail.is_empty().into(),
            silence_ns: silence.unwrap_or_default().as_nanos() as i64,
            lag_records: -1,
            detail: lend(&self.detail),
            ..Default::default()
        }
    }

    fn schema(&self) -> ackline_feed_schema {
        ackline_feed_schema {
            descriptor_set: lend(&self.schema.descriptor_set),
            execution_type: lend(&self.schema.execution_type),
            cancel_reject_type: lend(&self.schema.cancel_reject_type),
            other_terms: self.other_terms.as_ptr(),
            other_terms_size: self.other_terms.len(),
            ..Default::default()
        }
    }
}

/// Writes as much of a struct as the runtime has room for, and leaves its size and tail alone. The
/// value is made only once `out` is known to be good, so that no batch is taken and then lost.
///
/// # Safety
///
/// `out` is null, or has as many bytes as its `struct_size` says.
unsafe fn fill<Raw: Growable>(
    out: *mut Raw,
    least_bytes: usize,
    make: impl FnOnce() -> Result<Raw>,
) -> Result<()> {
    const SIZE_BYTES: usize = size_of::<u32>();
    // SAFETY: the caller's promise.
    unsafe {
        let size = size_of_theirs(out, least_bytes)?.min(size_of::<Raw>());
        let value = caught(Code::FailedPrecondition, make)?;
        let from = (&raw const value).cast::<u8>().add(SIZE_BYTES);
        out.cast::<u8>().add(SIZE_BYTES).copy_from_nonoverlapping(from, size - SIZE_BYTES);
    }
    Ok(())
}

/// # Safety
///
/// As for [`instance`].
unsafe fn running<'a, F>(handle: *mut ackline_feed) -> &'a mut Running<F> {
    // SAFETY: the caller's promise.
    &mut unsafe { instance(handle) }.plugin
}

unsafe extern "C" fn create<F: Feed>(
    config: ackline_str,
    host: *const ackline_host,
    handle: *mut *mut ackline_feed,
    error: *mut ackline_error,
) -> ackline_status {
    #[derive(Default, Deserialize)]
    #[serde(default)]
    struct Added {
        schema: Schema,
    }
    let make = |mut config, host: &Host| {
        let Added { schema } = added_keys(&mut config, &["schema"])?;
        F::create(typed(config)?, schema, host).map(Running::new)
    };
    // SAFETY: the runtime keeps to the ABI.
    unsafe { super::create(config, host, handle, error, make) }
}

unsafe extern "C" fn start<F: Feed>(
    handle: *mut ackline_feed,
    token: ackline_str,
    error: *mut ackline_error,
) -> ackline_status {
    // SAFETY: as in `create`.
    unsafe {
        let Instance { plugin, host } = instance::<Running<F>, _>(handle);
        report(caught(Code::FailedPrecondition, || plugin.start(bytes(token), host)), error)
    }
}

unsafe extern "C" fn stop<F: Feed>(handle: *mut ackline_feed) {
    // SAFETY: as in `create`.
    unsafe { running::<F>(handle) }.stop();
}

unsafe extern "C" fn poll<F: Feed>(
    handle: *mut ackline_feed,
    _now_monotonic_ns: i64,
    batch: *mut ackline_batch,
    error: *mut ackline_error,
) -> ackline_status {
    // SAFETY: as in `create`.
    unsafe {
        report(fill(batch, size_of::<ackline_batch>(), || running::<F>(handle).poll()), error)
    }
}

unsafe extern "C" fn token<F: Feed>(handle: *mut ackline_feed, out: ackline_writer) {
    if let Some(write) = out.write {
        // SAFETY: as in `create`.
        unsafe { write(out.context, lend(&running::<F>(handle).token)) }
    }
}

unsafe extern "C" fn health<F: Feed>(
    handle: *mut ackline_feed,
    _now_monotonic_ns: i64,
    out: *mut ackline_feed_health,
) -> ackline_status {
    let least_bytes = offset_of!(ackline_feed_health, troubled_partitions);
    // SAFETY: as in `create`.
    let filled = unsafe { fill(out, least_bytes, || Ok(running::<F>(handle).health())) };
    filled.map_or_else(|error| error.code.into(), |()| ACKLINE_OK)
}

unsafe extern "C" fn schema<F: Feed>(
    handle: *mut ackline_feed,
    out: *mut ackline_feed_schema,
) -> ackline_status {
    let least_bytes = offset_of!(ackline_feed_schema, other_terms);
    // SAFETY: as in `create`.
    let filled = unsafe { fill(out, least_bytes, || Ok(running::<F>(handle).schema())) };
    filled.map_or_else(|error| error.code.into(), |()| ACKLINE_OK)
}

/// It may be called at any time, so it leaves the instance alone.
unsafe extern "C" fn bus_offsets<F: Feed>(
    _: *mut ackline_feed,
    token: ackline_str,
    out: *mut i64,
    capacity: usize,
) -> usize {
    // SAFETY: as in `create`.
    let token = unsafe { bytes(token) };
    let read = caught(Code::Internal, || Ok(F::BUS_OFFSETS.and_then(|read| read(token))));
    let offsets = read.ok().flatten().unwrap_or_default();
    if (1..=capacity).contains(&offsets.len()) {
        // SAFETY: `out` has room for `capacity` of them.
        unsafe { out.copy_from_nonoverlapping(offsets.as_ptr(), offsets.len()) };
    }
    offsets.len()
}

/// The table must have it, though the flags say that there is no barrier.
extern "C" fn request_barrier(_: *mut ackline_feed, _: u64) {}

/// These are records of the Kafka bus, which such a feed does not read.
extern "C" fn failed_records(_: *mut ackline_feed, _: ackline_writer) {}

impl Description {
    pub const fn feed<F: Feed>(version: &'static str) -> Self {
        let table = &const {
            ackline_feed_api {
                struct_size: size_of::<ackline_feed_api>() as u32,
                flags: if F::RESUMES_EXACTLY { ACKLINE_FEED_RESUMES_EXACTLY } else { 0 },
                create: Some(create::<F>),
                destroy: Some(super::destroy::<Running<F>, _>),
                start: Some(start::<F>),
                stop: Some(stop::<F>),
                poll: Some(poll::<F>),
                token: Some(token::<F>),
                health: Some(health::<F>),
                request_barrier: Some(request_barrier),
                schema: Some(schema::<F>),
                failed_records: Some(failed_records),
                bus_offsets: if F::BUS_OFFSETS.is_some() { Some(bus_offsets::<F>) } else { None },
                token_at: None,
                prepare: None,
            }
        };
        Self::new(ACKLINE_KIND_FEED, [F::NAME, F::EXAMPLE_CONFIG], version, table)
    }
}
