//! The queue from the owner to the host's reader, and how far that reader has got.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};

use tokio::sync::Notify;

use super::Runtime;
use super::library::{internal, locked};
use crate::{Batch, Event, Result, Role};

/// Something that has happened. They come in the order in which they did.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Update {
    /// A change to one of the host's orders.
    Event(Box<Event>),
    /// With `Options::batches`: every account's executions, each once and in its symbol's order.
    Batch(Batch),
    /// With `Options::batches`: the position after every update before this one. With no journal,
    /// store the cursor in one transaction with them. The sequence is for [`Runtime::confirm`].
    Checkpoint { cursor: Vec<u8>, sequence: u64 },
    /// Executions may have been lost, for this cause. With a chain, the runtime repairs it.
    Gap(String),
    /// The role has changed. Out of `Active`, drop your clients and cancel nothing.
    Role(Role),
}

/// Each number is a sequence that may be confirmed once the update is handled, or 0.
#[derive(Debug, Default)]
struct State {
    waiting: VecDeque<(Update, u64)>,
    /// The update that the reader was last given, until it asks again.
    in_hand: Option<u64>,
    handled: u64,
    is_abandoned: bool,
    end: Option<Result<()>>,
}

#[derive(Debug)]
struct Queue {
    state: Mutex<State>,
    capacity: usize,
    filled: Notify,
    emptied: Notify,
}

/// All that the runtime tells the host. Nothing is dropped: while too many wait, the runtime pauses
/// and refuses places and replaces. Replies pause too, so do not make this wait for one.
///
/// Dropping it discards later updates unconfirmed, and leaves only cancels allowed.
#[derive(Debug)]
pub struct Updates {
    queue: Arc<Queue>,
    /// A host that only reads need keep no handle of its own.
    _runtime: Runtime,
}

impl Updates {
    /// The next update. After the last it gives `None`, or the error with which the runtime ended.
    ///
    /// Asking says that the update before is handled, so that with a journal a restart does not
    /// repeat it. It is safe to use in `select!`.
    pub async fn next(&mut self) -> Result<Option<Update>> {
        tokio::task::coop::consume_budget().await;
        loop {
            if let Some(next) = self.take() {
                return next;
            }
            self.queue.filled.notified().await;
        }
    }

    fn take(&mut self) -> Option<Result<Option<Update>>> {
        let mut state = locked(&self.queue.state);
        state.handled = state.handled.max(state.in_hand.take().unwrap_or(0));
        let Some((update, sequence)) = state.waiting.pop_front() else {
            return state.end.clone().map(|end| end.map(|()| None));
        };
        state.in_hand = Some(sequence);
        if state.waiting.len() + 1 == self.queue.capacity {
            self.queue.emptied.notify_one();
        }
        Some(Ok(Some(update)))
    }
}

impl Drop for Updates {
    fn drop(&mut self) {
        let mut state = locked(&self.queue.state);
        state.is_abandoned = true;
        state.waiting = VecDeque::new();
        self.queue.emptied.notify_one();
    }
}

/// The owner's end of the queue.
#[derive(Clone)]
pub(super) struct Publisher(Arc<Queue>);

impl Publisher {
    pub fn new(capacity: usize) -> Self {
        let (filled, emptied) = (Notify::new(), Notify::new());
        Self(Arc::new(Queue { state: Mutex::default(), capacity, filled, emptied }))
    }

    /// Only once. The guard ends the updates, with an error if it is dropped unasked.
    pub fn reader(&self, runtime: Runtime) -> (Updates, Ending) {
        (Updates { queue: self.0.clone(), _runtime: runtime }, Ending(self.0.clone()))
    }

    /// Takes all that one call has produced, so the capacity can be passed by that much. Once they
    /// are handled, so is all up to `through_sequence`: heartbeats and notes take numbers too.
    pub fn publish(&self, updates: Vec<Update>, through_sequence: u64) {
        let state = &mut *locked(&self.0.state);
        if state.is_abandoned {
            return;
        }
        if !updates.is_empty() {
            self.0.filled.notify_one();
        }
        state.waiting.extend(updates.into_iter().map(|update| {
            let sequence = if let Update::Event(event) = &update { event.sequence } else { 0 };
            (update, sequence)
        }));
        let queued = state.waiting.back_mut().map(|(_, sequence)| sequence);
        let last = queued.or(state.in_hand.as_mut()).unwrap_or(&mut state.handled);
        *last = through_sequence.max(*last);
    }

    /// Another side may give the same numbers to other events, so these must never be confirmed.
    pub fn forget_sequences(&self) {
        let state = &mut *locked(&self.0.state);
        let queued = state.waiting.iter_mut().map(|(_, sequence)| sequence);
        queued.chain(&mut state.in_hand).for_each(|sequence| *sequence = 0);
        state.handled = 0;
    }

    /// The sequence that the reader has got past since this was last called, or 0.
    pub fn take_handled(&self) -> u64 {
        std::mem::take(&mut locked(&self.0.state).handled)
    }

    pub fn is_full(&self) -> bool {
        locked(&self.0.state).waiting.len() >= self.0.capacity
    }

    pub fn is_abandoned(&self) -> bool {
        locked(&self.0.state).is_abandoned
    }

    pub async fn room(&self) {
        while self.is_full() {
            self.0.emptied.notified().await;
        }
    }
}

pub(super) struct Ending(Arc<Queue>);

impl Ending {
    pub fn end(self, outcome: Result<()>) {
        locked(&self.0.state).end = Some(outcome);
    }
}

impl Drop for Ending {
    fn drop(&mut self) {
        let dropped = || Err(internal("the runtime's task was dropped"));
        locked(&self.0.state).end.get_or_insert_with(dropped);
        self.0.filled.notify_one();
    }
}
