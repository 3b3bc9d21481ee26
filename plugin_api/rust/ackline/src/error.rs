//! Errors, as they come from the ABI and go to it.

use std::fmt;
use std::panic::{AssertUnwindSafe, catch_unwind};

use ackline_sys::{ACKLINE_OK, ackline_error, ackline_status};

use crate::Code;

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A failure, with the code that the library gave it.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Error {
    pub code: Code,
    pub message: String,
    /// A failed operation's whole result, with keys such as `impact`, `next` and `applied`.
    pub details: Option<Box<serde_json::Value>>,
}

impl Error {
    pub fn new(code: Code, message: impl fmt::Display) -> Self {
        Self { code, message: message.to_string(), details: None }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{:?}: {}", self.code, self.message)
    }
}

impl std::error::Error for Error {}

/// Makes a call that takes an `ackline_error`.
pub(crate) fn checked(call: impl FnOnce(*mut ackline_error) -> ackline_status) -> Result<()> {
    let mut error = ackline_error::default();
    let status = call(&mut error);
    if status == ACKLINE_OK {
        return Ok(());
    }
    let message = error.message.iter().map(|byte| byte.to_ne_bytes()[0]);
    let message: Vec<u8> = message.take_while(|&byte| byte != 0).collect();
    Err(Error::new(status.into(), String::from_utf8_lossy(&message)))
}

/// Runs the user's code, from which no panic may reach the library. One becomes an error.
pub(crate) fn caught<T>(code: Code, body: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(body)).unwrap_or_else(|payload| {
        let literal = payload.downcast_ref::<&str>().copied();
        let text = literal.or(payload.downcast_ref::<String>().map(String::as_str));
        let error = Error::new(code, format!("panicked: {}", text.unwrap_or("with no message")));
        if text.is_none() {
            std::mem::forget(payload); // Its drop might panic too.
        }
        Err(error)
    })
}

/// Gives an outcome to the library.
///
/// # Safety
///
/// `out` is null, or has as many bytes as its `struct_size` says, which may be few.
pub(crate) unsafe fn report(outcome: Result<()>, out: *mut ackline_error) -> ackline_status {
    let Err(error) = outcome else {
        return ACKLINE_OK;
    };
    let header_bytes = std::mem::offset_of!(ackline_error, message);
    // SAFETY: the caller's promise. No reference is made to a struct that may be short.
    unsafe {
        let size = if out.is_null() { 0 } else { (*out).struct_size as usize };
        if let Some(room) = size.min(size_of::<ackline_error>()).checked_sub(header_bytes + 1) {
            let mut cuts = (0..=room.min(error.message.len())).rev();
            let length = cuts.find(|&at| error.message.is_char_boundary(at)).unwrap_or(0);
            let message = out.cast::<u8>().add(header_bytes);
            message.copy_from_nonoverlapping(error.message.as_ptr(), length);
            message.add(length).write(0);
            (*out).code = error.code.into();
        }
    }
    error.code.into()
}
