//! The runtime behind `&mut self`, which is the ABI's rule of one caller at a time. All the unsafe
//! code is here: callbacks copy their arguments into an outbox.

use std::collections::HashMap;
use std::ffi::{c_void, CStr};
use std::mem::{size_of, take, zeroed};
use std::os::fd::RawFd;
use std::time::{SystemTime, UNIX_EPOCH};
use std::{ptr, slice};

use tokio::sync::oneshot;

use crate::sys;
use crate::types::*;

pub type Reply = oneshot::Sender<Result<()>>;

pub struct Outbox {
    pub batch: Batch,
    pub events: Vec<Event>,
    pub commands: Vec<Command>,
    replies: HashMap<u64, Reply>,
    margin: Margin,
}

pub struct Owner {
    runtime: sys::Runtime,
    // Raw, because the runtime holds the same pointer.
    outbox: *mut Outbox,
    last_request_id: u64,
}

// SAFETY: the ABI lets the calling thread change between calls, and an Outbox is Send.
unsafe impl Send for Owner {}

/// A growable struct, zeroed and with its size set.
macro_rules! sized {
    ($type:ty) => {{
        // SAFETY: these structs hold only numbers and raw pointers.
        let mut value: $type = unsafe { zeroed() };
        value.struct_size = size_of::<$type>() as u32;
        value
    }};
}

/// The clock of a [`Stamp`].
pub fn monotonic_ns() -> i64 {
    let mut time = [0; 2];
    // SAFETY: on 64-bit Linux a timespec is these two numbers.
    unsafe { sys::clock_gettime(sys::CLOCK_MONOTONIC, &mut time) };
    time[0] * 1_000_000_000 + time[1]
}

fn raw_str(bytes: &(impl AsRef<[u8]> + ?Sized)) -> sys::Str {
    let (data, size) = (bytes.as_ref().as_ptr(), bytes.as_ref().len());
    sys::Str { data, size }
}

unsafe fn bytes(raw: sys::Str) -> Vec<u8> {
    match raw.size {
        0 => Vec::new(),
        size => slice::from_raw_parts(raw.data, size).to_vec(),
    }
}

unsafe fn text(raw: sys::Str) -> String {
    String::from_utf8_lossy(&bytes(raw)).into_owned()
}

fn checked(call: impl FnOnce(&mut sys::Error) -> i32) -> Result<()> {
    let mut error = sized!(sys::Error);
    match call(&mut error) {
        0 => Ok(()),
        code => {
            let message = CStr::from_bytes_until_nul(&error.message).unwrap_or_default();
            Err(Error::new(code, message.to_string_lossy()))
        }
    }
}

// The log is called from any thread, so it must not touch the outbox.
unsafe extern "C" fn log(_: *mut c_void, level: i32, message: sys::Str) {
    if level != 0 {
        eprintln!("{}", text(message));
    }
}

unsafe extern "C" fn append(to: *mut c_void, piece: sys::Str) {
    (*to.cast::<Vec<u8>>()).extend(bytes(piece));
}

unsafe extern "C" fn on_batch(outbox: *mut c_void, raw: &sys::Batch, sequence: u64) {
    let batch = &mut (*outbox.cast::<Outbox>()).batch;
    batch.sequence = sequence;
    for index in 0..raw.execution_count {
        let execution = &*raw.executions.byte_add(index * raw.execution_stride);
        batch.executions.push(Execution {
            id: text(execution.id),
            kind: execution.kind,
            order: Order {
                exchange_order_id: text(execution.exchange_order_id),
                clord_id: text(execution.clord_id),
                account: text(execution.account),
                symbol: text(execution.symbol),
                state: execution.order_state,
                side: execution.side,
                time_in_force: execution.time_in_force,
                price_scaled: execution.price_scaled,
                qty_scaled: execution.order_qty_scaled,
                cum_qty_scaled: execution.cum_qty_scaled,
                leaves_qty_scaled: execution.leaves_qty_scaled,
            },
            last_price_scaled: execution.last_price_scaled,
            last_qty_scaled: execution.last_qty_scaled,
            native: bytes(execution.native),
        });
    }
    for index in 0..raw.cancel_reject_count {
        let reject = raw
            .cancel_rejects
            .byte_add(index * raw.cancel_reject_stride);
        batch.cancel_rejects.push(bytes((*reject).native));
    }
}

unsafe extern "C" fn on_gap(outbox: *mut c_void, cause: sys::Str) {
    (*outbox.cast::<Outbox>()).batch.gaps.push(text(cause));
}

unsafe extern "C" fn on_event(outbox: *mut c_void, event: &sys::Event) {
    let order = &*event.order;
    (*outbox.cast::<Outbox>()).events.push(Event {
        id: text(event.id),
        kind: event.kind,
        order_id: text(order.order_id),
        chain_id: text(order.chain_id),
        state: order.state,
        price_scaled: order.price_scaled,
        cum_qty_scaled: order.cum_qty_scaled,
        leaves_qty_scaled: order.leaves_qty_scaled,
        last_price_scaled: event.last_price_scaled,
        last_qty_scaled: event.last_qty_scaled,
        text: text(event.text),
        sequence: event.sequence,
        trace: event.trace,
    });
}

unsafe extern "C" fn on_reply(outbox: *mut c_void, reply: &sys::Reply) {
    if let Some(waiting) = (*outbox.cast::<Outbox>()).replies.remove(&reply.request_id) {
        let _ = waiting.send(match reply.status {
            0 => Ok(()),
            code => Err(Error::new(code, text(reply.message))),
        });
    }
}

unsafe extern "C" fn on_command(outbox: *mut c_void, command: &sys::Command) {
    (*outbox.cast::<Outbox>()).commands.push(Command {
        id: command.command_id,
        kind: command.kind,
        order: Order {
            exchange_order_id: text(command.exchange_order_id),
            clord_id: text(command.clord_id),
            account: text(command.account),
            symbol: text(command.symbol),
            side: command.side,
            time_in_force: command.time_in_force,
            price_scaled: command.price_scaled,
            qty_scaled: command.qty_scaled,
            ..Order::default()
        },
        since_unix_ns: command.since_unix_ns,
        page_token: text(command.page_token),
    });
}

unsafe extern "C" fn on_exposure(outbox: *mut c_void, exposure: &sys::Exposure) -> i32 {
    let allowed = ((*outbox.cast::<Outbox>()).margin)(&Exposure {
        chain_id: text(exposure.chain_id),
        account: text(exposure.account),
        symbol: text(exposure.symbol),
        side: exposure.side,
        price_scaled: exposure.price_scaled,
        qty_scaled: exposure.qty_scaled,
        may_refuse: exposure.may_refuse != 0,
    });
    if allowed {
        0
    } else {
        status::FAILED_PRECONDITION
    }
}

/// Borrows the request's strings.
fn raw_request(request: &Request) -> sys::Request {
    let mut raw = sized!(sys::Request);
    match request {
        Request::Place {
            order_id,
            symbol,
            side,
            time_in_force,
            price_scaled,
            qty_scaled,
        } => {
            raw.kind = sys::REQUEST_PLACE;
            (raw.order_id, raw.symbol) = (raw_str(order_id), raw_str(symbol));
            (raw.side, raw.time_in_force) = (*side, *time_in_force);
            (raw.price_scaled, raw.qty_scaled) = (*price_scaled, *qty_scaled);
        }
        Request::Replace {
            order_id,
            target,
            price_scaled,
            qty_scaled,
        } => {
            raw.kind = sys::REQUEST_REPLACE;
            (raw.order_id, raw.target_id) = (raw_str(order_id), raw_str(target));
            raw.set =
                price_scaled.map_or(0, |_| sys::SET_PRICE) | qty_scaled.map_or(0, |_| sys::SET_QTY);
            raw.price_scaled = price_scaled.unwrap_or(0);
            raw.qty_scaled = qty_scaled.unwrap_or(0);
        }
        Request::Cancel { target } => {
            (raw.kind, raw.target_id) = (sys::REQUEST_CANCEL, raw_str(target))
        }
    }
    raw
}

/// Borrows the order's strings.
fn raw_order(order: &Order) -> sys::Execution {
    sys::Execution {
        exchange_order_id: raw_str(&order.exchange_order_id),
        clord_id: raw_str(&order.clord_id),
        account: raw_str(&order.account),
        symbol: raw_str(&order.symbol),
        order_state: order.state,
        side: order.side,
        time_in_force: order.time_in_force,
        price_scaled: order.price_scaled,
        order_qty_scaled: order.qty_scaled,
        cum_qty_scaled: order.cum_qty_scaled,
        leaves_qty_scaled: order.leaves_qty_scaled,
        ..sized!(sys::Execution)
    }
}

// SAFETY, for each call below: the runtime lives until drop, `&mut self` keeps calls apart, no
// reference to the outbox is held across one, and what is passed outlives it.
impl Owner {
    /// Blocks.
    pub fn create(options: Options) -> Result<Self> {
        let outbox = Box::into_raw(Box::new(Outbox {
            batch: Batch::default(),
            events: Vec::new(),
            commands: Vec::new(),
            replies: HashMap::new(),
            margin: options.margin,
        }));
        let mut owner = Self {
            runtime: ptr::null_mut(),
            outbox,
            last_request_id: 0,
        };
        let raw = sys::Options {
            struct_size: size_of::<sys::Options>() as u32,
            context: outbox.cast(),
            config: raw_str(&options.config),
            base_dir: raw_str(&options.base_dir),
            cursor: raw_str(&options.cursor),
            // What waits in a channel is not yet safe, so the journal must wait for the reader.
            confirms: 1,
            log,
            now: ptr::null(),
            on_batch,
            on_gap,
            on_event,
            on_reply,
            on_command,
            on_exposure,
            on_control: ptr::null(),
        };
        checked(|error| unsafe { sys::ackline_runtime_create(&raw, &mut owner.runtime, error) })?;
        Ok(owner)
    }

    pub fn fd(&self) -> RawFd {
        unsafe { sys::ackline_runtime_fd(self.runtime) }
    }

    pub fn outbox(&mut self) -> &mut Outbox {
        unsafe { &mut *self.outbox }
    }

    pub fn poll(&mut self, max_batches: u32) -> Result<Batch> {
        checked(|error| unsafe { sys::ackline_runtime_poll(self.runtime, max_batches, error) })?;
        let mut batch = take(&mut self.outbox().batch);
        let context = ptr::from_mut(&mut batch.cursor).cast();
        let writer = sys::Writer {
            context,
            write: append,
        };
        checked(|error| unsafe { sys::ackline_runtime_cursor(self.runtime, writer, error) })?;
        Ok(batch)
    }

    pub fn health(&mut self) -> Health {
        let mut health = sized!(sys::Health);
        unsafe { sys::ackline_runtime_health(self.runtime, &mut health) };
        Health {
            ready: health.ready != 0,
            latch: health.latch,
            detail: unsafe { text(health.detail) },
        }
    }

    pub fn confirm(&mut self, sequence: u64) -> Result<()> {
        checked(|error| unsafe { sys::ackline_runtime_confirm(self.runtime, sequence, error) })
    }

    pub fn written(&mut self, trace: &Trace, session: u64, at_ns: i64) {
        unsafe { sys::ackline_runtime_written(self.runtime, trace, session, at_ns) }
    }

    pub fn submit(&mut self, account: &str, request: &Request, stamp: Stamp, reply: Reply) {
        self.last_request_id += 1;
        let now = SystemTime::now().duration_since(UNIX_EPOCH);
        let raw = sys::Request {
            request_id: self.last_request_id,
            account: raw_str(account),
            received_unix_ns: now.unwrap_or_default().as_nanos() as i64,
            stamp,
            ..raw_request(request)
        };
        // First, because the reply may come before submit returns.
        self.outbox().replies.insert(raw.request_id, reply);
        let taken =
            checked(|error| unsafe { sys::ackline_runtime_submit(self.runtime, &raw, error) });
        if taken.is_err() {
            if let Some(reply) = self.outbox().replies.remove(&raw.request_id) {
                let _ = reply.send(taken);
            }
        }
    }

    pub fn complete(&mut self, command_id: u64, outcome: &Result<Answer>) -> Result<()> {
        let mut raw = sized!(sys::Completion);
        raw.command_id = command_id;
        let found = outcome.iter().flat_map(|answer| &answer.orders);
        let orders: Vec<_> = found.map(raw_order).collect();
        match outcome {
            Ok(answer) => {
                raw.exchange_order_id = raw_str(&answer.exchange_order_id);
                raw.next_page_token = raw_str(&answer.next_page_token);
                (raw.orders, raw.order_count) = (orders.as_ptr(), orders.len());
                raw.order_stride = size_of::<sys::Execution>();
            }
            Err(error) => (raw.status, raw.message) = (error.code, raw_str(&error.message)),
        }
        checked(|error| unsafe { sys::ackline_runtime_complete(self.runtime, &raw, error) })
    }
}

impl Drop for Owner {
    /// Blocks.
    fn drop(&mut self) {
        if !self.runtime.is_null() {
            unsafe { sys::ackline_runtime_destroy(self.runtime) };
        }
        drop(unsafe { Box::from_raw(self.outbox) });
    }
}
