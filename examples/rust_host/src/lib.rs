//! libackline on tokio. One task owns the runtime and may move between worker threads; the rest of
//! the program has a [`Handle`] and three streams of owned values.

mod owner;
mod sys;
mod types;

use std::future::Future;
use std::mem::take;
use std::pin::Pin;
use std::task::{Context, Poll};

use tokio::io::{unix::AsyncFd, Interest};
use tokio::sync::{mpsc, oneshot, watch};
use tokio::task::{spawn_blocking, JoinHandle};

use owner::{monotonic_ns, Owner, Reply};
pub use types::*;

const CHANNEL_CAPACITY: usize = 256;
const BATCHES_PER_POLL: u32 = 64;

/// Read each stream in a task of its own, or drop it. A full one pauses the whole runtime, which
/// then stops fetching: nothing is lost and nothing grows.
pub struct Stream<T>(mpsc::Receiver<T>);

impl<T> Stream<T> {
    pub async fn recv(&mut self) -> Option<T> {
        self.0.recv().await
    }
}

impl<T> futures_core::Stream for Stream<T> {
    type Item = T;
    fn poll_next(self: Pin<&mut Self>, context: &mut Context) -> Poll<Option<T>> {
        self.get_mut().0.poll_recv(context)
    }
}

enum Call {
    Submit(String, Request, Stamp, Reply),
    Written(Trace, u64, i64),
    Complete(u64, Result<Answer>),
    Confirm(u64),
    Stop,
}

#[derive(Clone)]
pub struct Handle {
    calls: mpsc::Sender<Call>,
    health: watch::Receiver<Health>,
}

fn stopped<Cause>(_: Cause) -> Error {
    Error::new(status::UNAVAILABLE, "the runtime has stopped")
}

fn internal(cause: impl ToString) -> Error {
    Error::new(status::INTERNAL, cause)
}

impl Handle {
    /// Waits until places are taken. Fails if the feed latches first.
    pub async fn ready(&self) -> Result<()> {
        let mut changes = self.health.clone();
        let settled = changes.wait_for(|health| health.ready || health.latch != 0);
        let health = settled.await.map_err(stopped)?;
        match health.latch {
            0 => Ok(()),
            code => Err(Error::new(code, &health.detail)),
        }
    }

    pub fn health(&self) -> watch::Receiver<Health> {
        self.health.clone()
    }

    /// Queues the request, in the order of these calls, and gives a future of its reply. An Ok
    /// reply means forwarded; an event gives the outcome. Replaces may be stacked before either.
    /// `session` numbers the client's connection, and is not 0.
    pub async fn submit(
        &self,
        session: u64,
        account: &str,
        request: Request,
    ) -> Result<impl Future<Output = Result<()>>> {
        let (reply, replied) = oneshot::channel();
        let stamp = Stamp {
            session,
            read_monotonic_ns: monotonic_ns(),
        };
        self.call(Call::Submit(account.into(), request, stamp, reply))
            .await?;
        Ok(async { replied.await.map_err(stopped)? })
    }

    /// Says that the event has just been written to that session, which times it.
    pub async fn written(&self, event: &Event, session: u64) -> Result<()> {
        self.call(Call::Written(event.trace, session, monotonic_ns()))
            .await
    }

    /// Once for each command.
    pub async fn complete(&self, command_id: u64, outcome: Result<Answer>) -> Result<()> {
        self.call(Call::Complete(command_id, outcome)).await
    }

    /// Says that all up to `sequence` is safely stored. With a journal, a restart repeats the rest.
    pub async fn confirm(&self, sequence: u64) -> Result<()> {
        self.call(Call::Confirm(sequence)).await
    }

    /// Await [`Running::task`] for the journal's last commit.
    pub async fn stop(&self) -> Result<()> {
        self.call(Call::Stop).await
    }

    async fn call(&self, call: Call) -> Result<()> {
        self.calls.send(call).await.map_err(stopped)
    }
}

pub struct Running {
    pub handle: Handle,
    pub batches: Stream<Batch>,
    pub events: Stream<Event>,
    /// RPCs for the host's EP3 client. Start each in a task of its own, with a deadline.
    pub commands: Stream<Command>,
    /// Ends after `stop`, once every handle is dropped, or with the runtime's failure.
    pub task: JoinHandle<Result<()>>,
}

struct Driver {
    calls: mpsc::Receiver<Call>,
    health: watch::Sender<Health>,
    batches: mpsc::Sender<Batch>,
    events: mpsc::Sender<Event>,
    commands: mpsc::Sender<Command>,
    cursor: Vec<u8>,
}

impl Driver {
    async fn run(mut self, owner: &mut Owner) -> Result<()> {
        let due = AsyncFd::with_interest(owner.fd(), Interest::READABLE).map_err(internal)?;
        self.poll(owner).await?;
        loop {
            self.deliver(owner).await?;
            tokio::select! {
                ready = due.readable() => {
                    // Before the poll, which signals afresh if it leaves work.
                    ready.map_err(internal)?.clear_ready();
                    self.poll(owner).await?;
                    tokio::task::coop::consume_budget().await;
                }
                call = self.calls.recv() => match call {
                    Some(Call::Submit(account, request, stamp, reply)) => owner.submit(&account, &request, stamp, reply),
                    Some(Call::Written(trace, session, at_ns)) => owner.written(&trace, session, at_ns),
                    Some(Call::Complete(id, outcome)) => owner.complete(id, &outcome)?,
                    Some(Call::Confirm(sequence)) => owner.confirm(sequence)?,
                    Some(Call::Stop) | None => return Ok(()),
                },
            }
        }
    }

    async fn poll(&mut self, owner: &mut Owner) -> Result<()> {
        let batch = owner.poll(BATCHES_PER_POLL)?;
        let news = batch.executions.len() + batch.cancel_rejects.len() + batch.gaps.len();
        if news > 0 || batch.cursor != self.cursor {
            self.cursor.clone_from(&batch.cursor);
            let _ = self.batches.send(batch).await; // A dropped stream is not wanted.
        }
        Ok(())
    }

    async fn deliver(&mut self, owner: &mut Owner) -> Result<()> {
        for command in take(&mut owner.outbox().commands) {
            let unread = |_| internal("a host with a chain must read its commands");
            self.commands.send(command).await.map_err(unread)?;
        }
        for event in take(&mut owner.outbox().events) {
            let _ = self.events.send(event).await;
        }
        let health = owner.health();
        if health != *self.health.borrow() {
            self.health.send_replace(health);
        }
        Ok(())
    }
}

fn stream<T>() -> (mpsc::Sender<T>, Stream<T>) {
    let (sender, receiver) = mpsc::channel(CHANNEL_CAPACITY);
    (sender, Stream(receiver))
}

/// Loads the plugins and starts the task that owns them.
pub async fn start(options: Options) -> Result<Running> {
    let mut owner = spawn_blocking(|| Owner::create(options))
        .await
        .map_err(internal)??;
    let (calls, called) = mpsc::channel(CHANNEL_CAPACITY);
    let (health_sender, health) = watch::channel(Health::default());
    let (batch_sender, batches) = stream();
    let (event_sender, events) = stream();
    let (command_sender, commands) = stream();
    let driver = Driver {
        calls: called,
        health: health_sender,
        batches: batch_sender,
        events: event_sender,
        commands: command_sender,
        cursor: Vec::new(),
    };
    let task = tokio::spawn(async move {
        let outcome = driver.run(&mut owner).await;
        spawn_blocking(|| drop(owner)).await.map_err(internal)?;
        outcome
    });
    Ok(Running {
        handle: Handle { calls, health },
        batches,
        events,
        commands,
        task,
    })
}
