//! What the library calls back. None of these unwinds, or calls the runtime.

use std::collections::HashMap;
use std::ffi::c_void;
use std::sync::{Mutex, OnceLock};

use ackline_sys::*;
use tokio::sync::oneshot;

use super::control::Awaited;
use super::library::locked;
use super::{Command, Reload, Update};
use crate::abi::{Field, Mirror, bytes, lend};
use crate::error::{caught, report};
use crate::*;

type Log = dyn Fn(LogLevel, &str) + Send + Sync;
type Margin = dyn FnMut(&Exposure) -> bool + Send;
type ReadConfig = dyn FnMut() -> Result<Reload> + Send;

/// What a call has produced, and who waits for what it may produce.
#[derive(Default)]
pub(super) struct Outbox {
    pub updates: Vec<Update>,
    pub commands: Vec<Command>,
    pub role: Option<Role>,
    pub replies: HashMap<u64, oneshot::Sender<Result<()>>>,
    pub operations: HashMap<u64, Awaited>,
}

/// The callbacks' context. Several threads use it at once, so each part has its own lock.
#[derive(Default)]
pub(super) struct Context {
    pub log: Option<Box<Log>>,
    pub clock: Option<Box<dyn Fn() -> (i64, i64) + Send + Sync>>,
    pub margin: Option<Mutex<Box<Margin>>>,
    pub read_config: Option<Mutex<Box<ReadConfig>>>,
    pub on_reload: Option<Mutex<Box<dyn FnMut() + Send>>>,
    pub outbox: Mutex<Outbox>,
    /// The first panic of a callback that keeps the host's own state.
    pub latch: OnceLock<Error>,
}

impl Context {
    pub fn log(&self, level: LogLevel, message: &str) {
        let _ = caught(Code::Internal, || {
            match &self.log {
                Some(log) => log(level, message),
                None if level == LogLevel::Debug => {}
                None => eprintln!("ackline: {level:?}: {message}"),
            }
            Ok(())
        });
    }

    /// After a panic the host's margin or settings cannot be trusted, so no new order is taken.
    fn or_latch<T>(&self, name: &str, callback: impl FnOnce() -> T) -> Option<T> {
        let latch = |panic: &Error| {
            let message = format!(
                "places and replaces are refused until a restart, as the host's {name} {}",
                panic.message
            );
            self.log(LogLevel::Error, &message);
            self.latch.get_or_init(|| Error::new(Code::Internal, message));
        };
        caught(Code::Internal, || Ok(callback())).inspect_err(latch).ok()
    }

    /// The result points to `self`, which must not move or end while the library has it.
    pub fn lend(&self, wants_batches: bool, has_client: bool) -> ackline_runtime_options {
        ackline_runtime_options {
            context: std::ptr::from_ref(self).cast_mut().cast(),
            // What waits in the queue of updates would be lost in a crash.
            confirms: 1,
            log: Some(log),
            now: self.clock.is_some().then_some(now),
            on_batch: wants_batches.then_some(on_batch),
            on_gap: Some(on_gap),
            on_event: Some(on_event),
            on_reply: Some(on_reply),
            on_command: has_client.then_some(on_command),
            on_exposure: self.margin.is_some().then_some(on_exposure),
            on_control: Some(on_control),
            read_config: self.read_config.is_some().then_some(read_config),
            on_reload: Some(on_reload),
            on_role: Some(on_role),
            ..Default::default()
        }
    }
}

/// # Safety
///
/// It is the pointer from [`Context::lend`], within a callback.
unsafe fn context<'a>(pointer: *mut c_void) -> &'a Context {
    // SAFETY: the context outlives the runtime, and is only ever shared.
    unsafe { &*pointer.cast() }
}

unsafe extern "C" fn log(pointer: *mut c_void, level: i32, message: ackline_str) {
    // SAFETY: a callback's arguments are valid until it returns.
    let (context, message) = unsafe { (context(pointer), bytes(message)) };
    context.log(level.into(), &String::from_utf8_lossy(message));
}

unsafe extern "C" fn now(pointer: *mut c_void) -> ackline_time {
    // SAFETY: as in `log`.
    let context = unsafe { context(pointer) };
    let hosts = context.clock.as_ref().and_then(|clock| context.or_latch("clock", clock));
    let (monotonic_ns, unix_ns) = hosts.unwrap_or_else(|| (monotonic_ns(), unix_ns()));
    ackline_time { monotonic_ns, unix_ns }
}

unsafe extern "C" fn on_batch(pointer: *mut c_void, raw: *const ackline_batch, _sequence: u64) {
    // SAFETY: as in `log`.
    let (context, batch) = unsafe {
        let raw = &*raw;
        let executions =
            Execution::read_array(raw.executions, raw.execution_count, raw.execution_stride);
        let (count, stride) = (raw.cancel_reject_count, raw.cancel_reject_stride);
        let cancel_rejects = CancelReject::read_array(raw.cancel_rejects, count, stride);
        (context(pointer), Batch { executions, cancel_rejects })
    };
    if !batch.is_empty() {
        locked(&context.outbox).updates.push(Update::Batch(batch));
    }
}

unsafe extern "C" fn on_gap(pointer: *mut c_void, cause: ackline_str) {
    // SAFETY: as in `log`.
    let (context, cause) = unsafe { (context(pointer), Field::read(cause)) };
    locked(&context.outbox).updates.push(Update::Gap(cause));
}

unsafe extern "C" fn on_event(pointer: *mut c_void, event: *const ackline_event) {
    // SAFETY: as in `log`.
    let (context, event) = unsafe { (context(pointer), Event::read(&*event)) };
    locked(&context.outbox).updates.push(Update::Event(Box::new(event)));
}

unsafe extern "C" fn on_reply(pointer: *mut c_void, reply: *const ackline_reply) {
    // SAFETY: as in `log`.
    let (context, reply, message) = unsafe { (context(pointer), &*reply, bytes((*reply).message)) };
    if let Some(waiting) = locked(&context.outbox).replies.remove(&reply.request_id) {
        let _ = waiting.send(match reply.status {
            ACKLINE_OK => Ok(()),
            status => Err(Error::new(status.into(), String::from_utf8_lossy(message))),
        });
    }
}

unsafe extern "C" fn on_command(pointer: *mut c_void, command: *const ackline_command) {
    // SAFETY: as in `log`.
    let (context, command) = unsafe { (context(pointer), Command::read(&*command)) };
    locked(&context.outbox).commands.push(command);
}

unsafe extern "C" fn on_exposure(pointer: *mut c_void, exposure: *const ackline_exposure) -> i32 {
    // SAFETY: as in `log`.
    let (context, exposure) = unsafe { (context(pointer), Exposure::read(&*exposure)) };
    let ask =
        |margin| context.or_latch("margin callback", || locked::<Box<Margin>>(margin)(&exposure));
    match context.margin.as_ref().and_then(ask) {
        Some(true) => ACKLINE_OK,
        _ => ACKLINE_FAILED_PRECONDITION,
    }
}

unsafe extern "C" fn on_control(pointer: *mut c_void, id: u64, json: ackline_str, done: u8) {
    // SAFETY: as in `log`.
    let (context, json) = unsafe { (context(pointer), bytes(json)) };
    let Some(mut awaited) = locked(&context.outbox).operations.remove(&id) else {
        return;
    };
    let _ = caught(Code::Internal, || {
        if done != 0 {
            awaited.finish(json);
        } else {
            awaited.tell(json);
            locked(&context.outbox).operations.insert(id, awaited);
        }
        Ok(())
    });
}

unsafe extern "C" fn read_config(
    pointer: *mut c_void,
    sink: *const ackline_config_sink,
    error: *mut ackline_error,
) -> ackline_status {
    // SAFETY: as in `log`.
    let (context, sink) = unsafe { (context(pointer), &*sink) };
    let (Some(read), Some(write), Some(changed)) = (&context.read_config, sink.write, sink.changed)
    else {
        return ACKLINE_UNIMPLEMENTED;
    };
    let reload = caught(Code::Internal, || locked(read)());
    // SAFETY: the same, and the sink copies each text.
    unsafe {
        let outcome = reload.map(|reload| {
            write(sink.context, lend(&reload.config));
            for (names, needs_restart) in [(reload.changed, 0), (reload.needs_restart, 1)] {
                names.iter().for_each(|name| changed(sink.context, lend(name), needs_restart));
            }
        });
        report(outcome, error)
    }
}

unsafe extern "C" fn on_reload(pointer: *mut c_void) {
    // SAFETY: as in `log`.
    let context = unsafe { context(pointer) };
    if let Some(apply) = &context.on_reload {
        context.or_latch("on_reload", || locked(apply)());
    }
}

unsafe extern "C" fn on_role(pointer: *mut c_void, role: i32) {
    // SAFETY: as in `log`.
    let context = unsafe { context(pointer) };
    locked(&context.outbox).role = Some(role.into());
}
