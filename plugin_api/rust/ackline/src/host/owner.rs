//! The library's runtime behind `&mut self`, which is the ABI's rule of one caller at a time.

use std::mem::take;
use std::os::fd::{BorrowedFd, OwnedFd};
use std::ptr;
use std::sync::{Arc, Mutex};

use ackline_sys::*;
use tokio::sync::oneshot;

use super::callbacks::{Context, Outbox};
use super::client::{Calls, Outcome, lend_completion};
use super::library::{Shared, internal, locked, written};
use super::options::Setup;
use super::updates::Publisher;
use super::{Health, Options, Reply, Update};
use crate::abi::Mirror;
use crate::error::checked;
use crate::{Code, Error, Request, RequestKind, Result, Role};

/// Keeps a turn short, so that requests are not held up by a backlog.
const BATCHES_PER_POLL: u32 = 64;

pub(super) struct Owner {
    pub shared: Shared,
    /// The library points to it, so it is in an `Arc` to stay where it is.
    pub context: Arc<Context>,
    pub setup: Setup,
    pub updates: Publisher,
    pub calls: Calls,
    pub role: Role,
    pub is_stopping: bool,
    last_id: u64,
    last_cursor: Vec<u8>,
}

impl Owner {
    /// Blocks.
    pub fn create(Options { setup, context }: Options) -> Result<Self> {
        let context = Arc::new(context);
        let (options, mut raw) = (setup.lend(&context), ptr::null_mut());
        // SAFETY: the library copies the texts, and the context is dropped only after `drop`.
        checked(|error| unsafe { ackline_runtime_create(&options, &mut raw, error) })?;
        let mut owner = Self {
            shared: Shared { raw, gate: Arc::default() },
            context,
            updates: Publisher::new(setup.queue_capacity),
            setup,
            calls: Calls::default(),
            role: Role::Standby,
            is_stopping: false,
            last_id: 0,
            last_cursor: Vec::new(),
        };
        owner.role = owner.health()?.role;
        Ok(owner)
    }

    /// For one call that only the owner may make. Hold no lock on the outbox across it.
    pub fn raw(&mut self) -> *mut ackline_runtime {
        self.shared.raw
    }

    pub fn outbox(&self) -> &Mutex<Outbox> {
        &self.context.outbox
    }

    pub fn next_id(&mut self) -> u64 {
        self.last_id += 1;
        self.last_id
    }

    /// A duplicate, so that it does not matter which of the two is closed first.
    pub fn descriptor(&mut self) -> Result<OwnedFd> {
        // SAFETY: the descriptor is open for as long as the runtime lives.
        let descriptor = unsafe { BorrowedFd::borrow_raw(ackline_runtime_fd(self.raw())) };
        descriptor.try_clone_to_owned().map_err(internal)
    }

    /// Why this crate takes no place or replace, whatever the library would say.
    fn hindrance(&self) -> Option<Error> {
        let (code, cause) = if let Some(latch) = self.context.latch.get() {
            (Code::Unavailable, latch.message.as_str())
        } else if self.is_stopping {
            (Code::Unavailable, "the runtime is stopping")
        } else if self.updates.is_abandoned() {
            (Code::Unavailable, "the host has dropped its updates, so a fill would go unseen")
        } else if self.updates.is_full() {
            (Code::ResourceExhausted, "the host is behind in reading its updates")
        } else {
            return None;
        };
        Some(Error::new(code, cause))
    }

    pub fn health(&mut self) -> Result<Health> {
        let mut raw = ackline_health::default();
        // SAFETY: its texts are valid until the next call, and are copied first.
        let mut health = unsafe {
            checked(|_| ackline_runtime_health(self.raw(), &mut raw))?;
            Health::read(&raw)
        };
        if let Some(hindrance) = self.hindrance().filter(|_| health.ready) {
            health.ready = false;
            health.summary = "the host is not taking orders".into();
            health.detail = hindrance.message;
        }
        health.latch = health.latch.or(self.context.latch.get().map(|latch| latch.code));
        Ok(health)
    }

    pub fn submit(&mut self, request: &Request) -> Result<Reply> {
        let adds_risk = matches!(request.kind, RequestKind::Place | RequestKind::Replace);
        if let Some(hindrance) = self.hindrance().filter(|_| adds_risk) {
            return Err(hindrance);
        }
        let raw = request.lend(self.next_id())?;
        let (reply, replied) = oneshot::channel();
        // First, because the reply may come before the call returns.
        locked(self.outbox()).replies.insert(raw.request_id, reply);
        // SAFETY: the request outlives the call.
        checked(|error| unsafe { ackline_runtime_submit(self.raw(), &raw, error) })
            .inspect_err(|_| drop(locked(self.outbox()).replies.remove(&raw.request_id)))?;
        Ok(Reply(replied))
    }

    pub fn complete(&mut self, command_id: u64, outcome: &Outcome) -> Result<()> {
        lend_completion(command_id, outcome, |completion| {
            // SAFETY: the completion outlives the call.
            checked(|error| unsafe { ackline_runtime_complete(self.raw(), completion, error) })
        })
    }

    pub fn confirm(&mut self, sequence: u64) -> Result<()> {
        // SAFETY: it takes only a number.
        checked(|error| unsafe { ackline_runtime_confirm(self.raw(), sequence, error) })
    }

    pub fn confirm_handled(&mut self) -> Result<()> {
        let sequence = self.updates.take_handled();
        if sequence == 0 || self.setup.confirms_by_hand || self.role != Role::Active {
            return Ok(());
        }
        self.confirm(sequence)
    }

    /// May block unless the role is active.
    pub fn poll(&mut self) -> Result<Health> {
        self.confirm_handled()?;
        // SAFETY: it takes only a number.
        checked(|error| unsafe { ackline_runtime_poll(self.raw(), BATCHES_PER_POLL, error) })?;
        let health = self.health()?;
        // After a start or a takeover, the unconfirmed events come again in the first active poll.
        // Until then the latest sequence is past what the host was given.
        if self.role == Role::Active && health.role == Role::Active {
            if self.setup.wants_batches {
                self.add_checkpoint(health.sequence)?;
            }
            let updates = take(&mut locked(self.outbox()).updates);
            self.updates.publish(updates, health.sequence);
        }
        Ok(health)
    }

    fn add_checkpoint(&mut self, sequence: u64) -> Result<()> {
        let cursor = written(|out, error| {
            // SAFETY: the writer outlives the call.
            unsafe { ackline_runtime_cursor(self.raw(), out, error) }
        })?;
        let updates = &mut locked(&self.context.outbox).updates;
        if !updates.is_empty() || cursor != self.last_cursor {
            self.last_cursor.clone_from(&cursor);
            updates.push(Update::Checkpoint { cursor, sequence });
        }
        Ok(())
    }

    /// Passes on what the last call has produced.
    pub fn publish(&mut self) {
        let outbox = &mut *locked(&self.context.outbox);
        self.updates.publish(take(&mut outbox.updates), 0);
        if let Some(role) = outbox.role.take() {
            self.role = role;
            self.updates.forget_sequences();
            self.updates.publish(vec![Update::Role(role)], 0);
        }
        if self.role != Role::Active {
            // The successor settles them.
            outbox.replies.clear();
            outbox.commands.clear();
            self.calls = Calls::default();
        }
        if let Some(client) = &self.setup.client {
            for command in outbox.commands.drain(..) {
                self.calls.start(client.clone(), command);
            }
        }
    }
}

impl Drop for Owner {
    /// Blocks.
    fn drop(&mut self) {
        self.calls = Calls::default();
        self.shared.gate.close();
        // SAFETY: no other call is under way or can begin, and the context is still there.
        unsafe { ackline_runtime_destroy(self.raw()) }
    }
}
