//! The library's runtime as any thread may use it, and the ways in which it returns data.

use std::ffi::{CStr, c_void};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use ackline_sys::*;

use crate::abi::{Mirror, bytes};
use crate::error::checked;
use crate::metric::Gate;
use crate::{Code, Error, Result};

/// The release of the library that is loaded, such as "0.2.0".
pub fn version() -> &'static str {
    // SAFETY: it is a C string in static storage.
    let version = unsafe { CStr::from_ptr(ackline_version_string()) };
    version.to_str().unwrap_or_default()
}

/// The `Owner` closes the gate before it destroys the runtime.
#[derive(Clone, Debug)]
pub(super) struct Shared {
    pub raw: *mut ackline_runtime,
    pub gate: Arc<Gate>,
}

// SAFETY: through the gate go only the calls that the ABI allows from any thread. The others are
// the Owner's, which makes one at a time.
unsafe impl Send for Shared {}
// SAFETY: the same.
unsafe impl Sync for Shared {}

impl Shared {
    /// The pointer is valid until `call` returns.
    pub fn with<T>(&self, call: impl FnOnce(*mut ackline_runtime) -> Result<T>) -> Result<T> {
        let _inside = self.gate.enter()?;
        call(self.raw)
    }

    /// The same for a call that blocks.
    pub async fn with_blocking<T: Send + 'static>(
        &self,
        call: impl FnOnce(*mut ackline_runtime) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let shared = self.clone();
        blocking(move || shared.with(call)).await?
    }
}

pub(super) async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> T + Send + 'static,
) -> Result<T> {
    tokio::task::spawn_blocking(work).await.map_err(internal)
}

pub(super) fn internal(cause: impl std::fmt::Display) -> Error {
    Error::new(Code::Internal, cause)
}

/// A panic in the user's code is dealt with where it is caught, so poison says nothing more.
pub(super) fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Makes a call that takes a writer, and returns what it wrote.
pub(super) fn written(
    call: impl FnOnce(ackline_writer, *mut ackline_error) -> ackline_status,
) -> Result<Vec<u8>> {
    unsafe extern "C" fn append(text: *mut c_void, piece: ackline_str) {
        // SAFETY: the context is `text` below, and the piece is valid until this returns.
        unsafe { (*text.cast::<Vec<u8>>()).extend_from_slice(bytes(piece)) }
    }
    let mut text = Vec::<u8>::new();
    let writer = ackline_writer { context: (&raw mut text).cast(), write: Some(append) };
    checked(|error| call(writer, error))?;
    Ok(text)
}

pub(super) fn parse(json: &[u8]) -> Result<serde_json::Value> {
    // A message can quote bytes of the exchange's, or be cut inside a character.
    serde_json::from_str(&String::from_utf8_lossy(json)).map_err(internal)
}

type Visitor<Raw> = Option<unsafe extern "C" fn(*mut c_void, *const Raw) -> i32>;

/// Makes a call that takes a visitor and its context, and returns copies of all that it visited.
pub(super) fn visited<T: Mirror>(
    call: impl FnOnce(Visitor<T::Raw>, *mut c_void, *mut ackline_error) -> ackline_status,
) -> Result<Vec<T>> {
    unsafe extern "C" fn keep<T: Mirror>(items: *mut c_void, item: *const T::Raw) -> i32 {
        // SAFETY: the context is `items` below, and the item is valid until this returns.
        unsafe { (*items.cast::<Vec<T>>()).extend(T::read_nullable(item)) };
        0
    }
    let mut items = Vec::<T>::new();
    checked(|error| call(Some(keep::<T>), (&raw mut items).cast(), error))?;
    Ok(items)
}
