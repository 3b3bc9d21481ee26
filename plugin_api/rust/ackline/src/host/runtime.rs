//! The handle through which a host trades.

use std::pin::Pin;
use std::task::{Context, Poll};

use ackline_sys::ackline_runtime_note;
use tokio::sync::{mpsc, oneshot, watch};

use super::Health;
use super::driver::Call;
use super::library::{Shared, internal};
use super::owner::Owner;
use crate::abi::lend;
use crate::error::checked;
use crate::metric::stopped;
use crate::{Code, Error, Request, Result};

/// A handle on a running runtime, from [`Options::start`](super::Options::start). Clone it for each
/// task. After a stop its calls fail with `Unavailable`.
///
/// Dropping a call's future does not withdraw the call.
#[derive(Clone, Debug)]
pub struct Runtime {
    pub(super) shared: Shared,
    pub(super) calls: mpsc::Sender<Call>,
    pub(super) health: watch::Receiver<Health>,
    pub(super) end: watch::Receiver<Option<Result<()>>>,
}

/// How the call to the exchange returned. It need not be awaited.
///
/// `Ok` means that the exchange has the request, and an event gives the outcome. `DeadlineExceeded`
/// means that nobody knows yet: wait for an event, and do not resend. It is also the reply if this
/// side stops or stands down first. After any other error the request has had no effect.
#[derive(Debug)]
pub struct Reply(pub(super) oneshot::Receiver<Result<()>>);

impl Future for Reply {
    type Output = Result<()>;

    fn poll(mut self: Pin<&mut Self>, context: &mut Context) -> Poll<Result<()>> {
        let unknown = "the outcome is unknown, as this side is no longer active";
        let reply = Pin::new(&mut self.0).poll(context);
        reply
            .map(|reply| reply.unwrap_or_else(|_| Err(Error::new(Code::DeadlineExceeded, unknown))))
    }
}

impl Runtime {
    pub(super) async fn call<T: Send + 'static>(
        &self,
        call: impl FnOnce(&mut Owner) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let (answer, answered) = oneshot::channel();
        let call = Box::new(move |owner: &mut Owner| drop(answer.send(call(owner))));
        self.calls.send(call).await.map_err(|_| stopped())?;
        answered.await.map_err(|_| stopped())?
    }

    /// Returns once the request is checked and journaled. An error means that it was refused, and
    /// `docs/embedding.md` lists the codes. Replaces may be stacked without awaiting their replies.
    pub async fn submit(&self, request: Request) -> Result<Reply> {
        self.call(move |owner| owner.submit(&request)).await
    }

    /// Says that every update up to that sequence is safely stored. With a journal, a restart
    /// repeats the rest.
    pub async fn confirm(&self, sequence: u64) -> Result<()> {
        self.call(move |owner| owner.confirm(sequence)).await
    }

    /// Gives a sequence to a message of the host's own, so that a replay has it in its place.
    pub async fn note(&self, account: &str, bytes: impl Into<Vec<u8>>) -> Result<u64> {
        let (account, bytes) = (account.to_owned(), bytes.into());
        self.call(move |owner| {
            let mut sequence = 0;
            // SAFETY: it is the owner's call, and the texts outlive it.
            checked(|error| unsafe {
                ackline_runtime_note(
                    owner.raw(),
                    lend(&account),
                    lend(&bytes),
                    &mut sequence,
                    error,
                )
            })?;
            Ok(sequence)
        })
        .await
    }

    /// Refuses new orders, waits for the replies that are owed and for cancel-alls to finish, and
    /// closes the journal. It cancels nothing itself. It fails if that wait runs out, or if the
    /// runtime had failed. Updates that are queued can still be read, but no longer confirmed.
    ///
    /// Dropping every handle and the updates does the same in the background.
    pub async fn stop(&self) -> Result<()> {
        let _ = self.calls.send(Box::new(|owner| owner.is_stopping = true)).await;
        let mut end = self.end.clone();
        let outcome = end.wait_for(Option::is_some).await.ok().and_then(|end| end.clone());
        outcome.unwrap_or_else(|| Err(internal("the runtime's task was dropped")))
    }
}
