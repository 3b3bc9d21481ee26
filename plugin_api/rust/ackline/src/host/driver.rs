//! The task that holds the owner: it polls when the descriptor says, and makes the host's calls.

use std::os::fd::OwnedFd;
use std::time::Duration;

use tokio::io::{Interest, unix::AsyncFd};
use tokio::sync::{mpsc, watch};
use tokio::time::{Instant, sleep_until};

use super::library::{blocking, internal, locked};
use super::owner::Owner;
use super::{Health, Options, Runtime, Updates};
use crate::{Code, Error, LogLevel, Result, Role};

const MAX_WAITING_CALLS: usize = 1024;
const PAUSE_REPORT_PERIOD: Duration = Duration::from_secs(10);
const LONGEST_STOP: Duration = Duration::from_secs(86_400);

pub(super) type Call = Box<dyn FnOnce(&mut Owner) + Send>;

struct Driver {
    due: AsyncFd<OwnedFd>,
    calls: mpsc::Receiver<Call>,
    has_callers: bool,
    health: watch::Sender<Health>,
    stop_by: Option<Instant>,
    pause_reported: Option<Instant>,
}

pub(super) async fn start(options: Options) -> Result<(Runtime, Updates)> {
    let mut owner = Box::new(blocking(|| Owner::create(options)).await??);
    #[allow(deprecated, reason = "it is sound for an OwnedFd, and older tokio has nothing else")]
    let due = AsyncFd::with_interest(owner.descriptor()?, Interest::READABLE).map_err(internal)?;
    let (call_sender, calls) = mpsc::channel(MAX_WAITING_CALLS);
    let (health, health_receiver) = watch::channel(owner.health()?);
    let (end_sender, end) = watch::channel(None);
    let shared = owner.shared.clone();
    let runtime = Runtime { shared, calls: call_sender, health: health_receiver, end };
    let (updates, ending) = owner.updates.reader(runtime.clone());
    let driver =
        Driver { due, calls, has_callers: true, health, stop_by: None, pause_reported: None };
    tokio::spawn(async move {
        let outcome = driver.run(owner).await.and_then(|outcome| outcome);
        ending.end(outcome.clone());
        end_sender.send_replace(Some(outcome));
    });
    Ok((runtime, updates))
}

/// What the driver does after a wait.
enum Next {
    Poll,
    Wait,
}

impl Driver {
    /// The outer error is tokio's, and the inner the runtime's.
    async fn run(mut self, mut owner: Box<Owner>) -> Result<Result<()>> {
        let mut next = Ok(Next::Poll);
        let outcome = loop {
            let turn = match next {
                Ok(Next::Poll) if owner.role == Role::Active => owner.poll().map(Some),
                Ok(Next::Poll) => {
                    let polled;
                    (polled, owner) = blocking(|| (owner.poll(), owner)).await?;
                    polled.map(Some)
                }
                Ok(Next::Wait) => Ok(None),
                Err(error) => Err(error),
            };
            owner.publish();
            match turn.and_then(|health| self.is_over(&mut owner, health)) {
                Ok(false) => next = self.wait(&mut owner).await,
                Ok(true) => break Ok(()),
                Err(error) => break Err(error),
            }
        };
        let outcome = outcome.and(owner.confirm_handled());
        if let Err(error) = &outcome {
            owner.context.log(LogLevel::Error, &format!("the runtime has stopped: {error}"));
        }
        self.health.send_modify(|health| health.ready = false);
        drop(self);
        blocking(|| drop(owner)).await?;
        Ok(outcome)
    }

    async fn wait(&mut self, owner: &mut Owner) -> Result<Next> {
        tokio::task::coop::consume_budget().await;
        let is_paused = owner.updates.is_full();
        if is_paused {
            self.report_pause(owner)?;
        }
        tokio::select! {
            // While it is paused the edge is left standing, as no other may come.
            ready = self.due.readable(), if !is_paused => {
                // Before the poll, which signals afresh if it leaves work.
                ready.map_err(internal)?.clear_ready();
                return Ok(Next::Poll);
            }
            () = owner.updates.room(), if is_paused => {}
            call = self.calls.recv(), if self.has_callers => match call {
                Some(call) => call(owner),
                None => (self.has_callers, owner.is_stopping) = (false, true),
            },
            Some((id, outcome)) = owner.calls.next() => owner.complete(id, &outcome)?,
            Some(()) = async { sleep_until(self.stop_by?).await; Some(()) } => {}
        }
        Ok(Next::Wait)
    }

    fn report_pause(&mut self, owner: &mut Owner) -> Result<()> {
        self.show(owner.health()?);
        if self.pause_reported.is_none_or(|then| then.elapsed() > PAUSE_REPORT_PERIOD) {
            self.pause_reported = Some(Instant::now());
            owner.context.log(LogLevel::Warn, "paused until the host reads more of its updates");
        }
        Ok(())
    }

    fn show(&self, health: Health) {
        if *self.health.borrow() != health {
            self.health.send_replace(health);
        }
    }

    /// A stop waits for the replies that are owed, and until every cancel-all has done its work.
    fn is_over(&mut self, owner: &mut Owner, polled: Option<Health>) -> Result<bool> {
        if let Some(health) = polled {
            self.show(health);
        }
        if !owner.is_stopping {
            return Ok(owner.role == Role::HandedOver);
        }
        let cancels = owner.health()?.cancels_standing;
        let replies = locked(owner.outbox()).replies.len();
        if cancels == 0 && replies == 0 {
            return Ok(true);
        }
        let timeout = owner.setup.stop_timeout.min(LONGEST_STOP);
        if Instant::now() < *self.stop_by.get_or_insert(Instant::now() + timeout) {
            return Ok(false);
        }
        let problem = format!(
            "orders may still be live: {cancels} that a cancel-all named have not ended, and \
             {replies} requests have no reply"
        );
        Err(Error::new(Code::DeadlineExceeded, problem))
    }
}
