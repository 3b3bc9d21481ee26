//! One run of a feed: its thread, and the queue from there to the runtime's poll.

use std::sync::atomic::{AtomicI64, Ordering::Relaxed};
use std::sync::{Arc, mpsc as std_mpsc};
use std::thread;
use std::time::Duration;

use tokio::sync::mpsc::{self, error::TryRecvError};
use tokio::sync::oneshot;

use super::{Feed, Host};
use crate::error::caught;
use crate::{Batch, Code, Error, LogLevel, Result, monotonic_ns};

const MAX_QUEUED_BATCHES: usize = 1024;
const STOP_PATIENCE: Duration = Duration::from_secs(5);
/// While the queue is full, the source's silence is no fault of its own.
const NOT_LISTENING: i64 = i64::MAX;

/// A batch and the token after it, or the end of the run.
type Item = Result<(Batch, Vec<u8>)>;

/// Where a feed puts what it reads.
#[derive(Debug)]
pub struct Sink {
    queue: mpsc::Sender<Item>,
    /// Until the first send, where the start's outcome goes.
    starting: Option<std_mpsc::SyncSender<Result<Vec<u8>>>>,
    received_monotonic_ns: Arc<AtomicI64>,
    host: Host,
}

impl Sink {
    /// Queues a whole batch, with the token that resumes just after it. An empty batch is a
    /// heartbeat: send one only when the source does. It waits while 1,024 batches are queued.
    ///
    /// # Panics
    ///
    /// If the send before was dropped unfinished, as by a `select!`.
    pub async fn send(&mut self, batch: Batch, token: impl Into<Vec<u8>>) {
        let token = token.into();
        if let Some(starting) = self.starting.take() {
            let opening_token = if batch.is_empty() { token.clone() } else { Vec::new() };
            let _ = starting.send(Ok(opening_token));
        }
        let was_sending = self.received_monotonic_ns.swap(NOT_LISTENING, Relaxed) == NOT_LISTENING;
        assert!(!was_sending, "a send was dropped before it ended, so its batch would be skipped");
        if self.queue.send(Ok((batch, token))).await.is_err() {
            // The feed is being stopped, which needs this future to yield.
            return std::future::pending().await;
        }
        self.received_monotonic_ns.store(monotonic_ns(), Relaxed);
        self.host.wake();
    }

    fn end(self, error: Error) {
        if let Some(starting) = self.starting {
            let _ = starting.send(Err(error));
        } else if self.queue.blocking_send(Err(error)).is_ok() {
            self.host.wake();
        }
    }
}

/// Dropping it stops the run, and blocks until that has ended.
pub(super) struct Subscription {
    queue: mpsc::Receiver<Item>,
    received_monotonic_ns: Arc<AtomicI64>,
    stop: Option<oneshot::Sender<()>>,
    /// Disconnected once the thread has let go of the feed.
    ended: std_mpsc::Receiver<()>,
    host: Host,
}

impl Subscription {
    /// Blocks until the first send. Also gives the token of the start, if that was a heartbeat.
    pub fn start<F: Feed>(
        feed: Arc<F>,
        token: Vec<u8>,
        host: &Host,
        timeout: Duration,
    ) -> Result<(Self, Vec<u8>)> {
        let (sender, queue) = mpsc::channel(MAX_QUEUED_BATCHES);
        let (starting, started) = std_mpsc::sync_channel(1);
        let (stop, stopped) = oneshot::channel();
        let (alive, ended) = std_mpsc::sync_channel(0);
        let received_monotonic_ns = Arc::new(AtomicI64::new(monotonic_ns()));
        let sink = Sink {
            queue: sender,
            starting: Some(starting),
            received_monotonic_ns: received_monotonic_ns.clone(),
            host: host.clone(),
        };
        let body = move || {
            run(&*feed, &token, sink, stopped);
            drop(feed);
            drop::<std_mpsc::SyncSender<()>>(alive);
        };
        thread::Builder::new().name("ackline-feed".into()).spawn(body).map_err(unavailable)?;
        let (stop, host) = (Some(stop), host.clone());
        let subscription = Self { queue, received_monotonic_ns, stop, ended, host };
        let late = |_| unavailable(format!("nothing from the feed's source in {timeout:?}"));
        let opening_token = started.recv_timeout(timeout).map_err(late)??;
        Ok((subscription, opening_token))
    }

    pub fn take(&mut self) -> Option<Item> {
        match self.queue.try_recv() {
            Err(TryRecvError::Empty) => None,
            taken => {
                Some(taken.unwrap_or_else(|_| Err(unavailable("the feed's thread has ended"))))
            }
        }
    }

    pub fn silence(&self) -> Duration {
        let silence_ns = monotonic_ns() - self.received_monotonic_ns.load(Relaxed);
        Duration::from_nanos(silence_ns.try_into().unwrap_or(0))
    }
}

impl Drop for Subscription {
    fn drop(&mut self) {
        self.queue.close();
        self.stop = None;
        // A thread that is left behind owns all that it uses, and its sends go nowhere.
        if self.ended.recv_timeout(STOP_PATIENCE) == Err(std_mpsc::RecvTimeoutError::Timeout) {
            self.host.log(LogLevel::Warn, "a feed is blocking its thread, which is left behind");
        }
    }
}

fn run(feed: &impl Feed, token: &[u8], mut sink: Sink, stopped: oneshot::Receiver<()>) {
    let tokio = match tokio::runtime::Builder::new_current_thread().enable_all().build() {
        Ok(tokio) => tokio,
        Err(cause) => return sink.end(unavailable(cause)),
    };
    let end = caught(Code::FailedPrecondition, || {
        tokio.block_on(async {
            tokio::select! {
                end = feed.run(token, &mut sink) => end,
                _ = stopped => Ok(()),
            }
        })
    });
    // Before tokio is dropped, which waits for any blocking task of the feed's.
    sink.end(end.err().unwrap_or_else(|| unavailable("the feed's stream has ended")));
}

pub(super) fn unavailable(cause: impl std::fmt::Display) -> Error {
    Error::new(Code::Unavailable, cause)
}
