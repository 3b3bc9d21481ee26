//! What a plugin may ask of the runtime.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use ackline_sys::ackline_host;

use crate::abi::{bytes, lend};
use crate::error::caught;
use crate::metric::Gate;
use crate::{Code, Error, LogLevel, Metric, MetricKind, Result};

/// The runtime's services, for any thread. Once the plugin is destroyed they do nothing.
#[derive(Clone, Debug)]
pub struct Host {
    raw: ackline_host,
    gate: Arc<Gate>,
    base_dir: PathBuf,
}

// SAFETY: the ABI lets any thread call the host until the instance is destroyed, which closes the
// gate.
unsafe impl Send for Host {}
// SAFETY: the same.
unsafe impl Sync for Host {}

impl Host {
    /// # Safety
    ///
    /// `raw` is as `create` was given it, and stays valid until `revoke`.
    pub(super) unsafe fn new(raw: *const ackline_host) -> Result<Self> {
        // SAFETY: the caller's promise.
        let (raw, base_dir) = unsafe { super::whole(raw).map(|raw| (*raw, bytes(raw.base_dir)))? };
        Ok(Self { raw, gate: Arc::default(), base_dir: OsStr::from_bytes(base_dir).into() })
    }

    pub(super) fn revoke(&self) {
        self.gate.close();
    }

    /// Runs the user's code where the ABI has no place for an error.
    pub(super) fn or_log<T>(&self, body: impl FnOnce() -> T) -> Option<T> {
        let log = |panic: &Error| self.log(LogLevel::Error, &format!("a plugin {}", panic.message));
        caught(Code::Internal, || Ok(body())).inspect_err(log).ok()
    }

    pub(super) fn wake(&self) {
        if let (Ok(_inside), Some(wake)) = (self.gate.enter(), self.raw.wake) {
            // SAFETY: the gate is open.
            unsafe { wake(self.raw.context) }
        }
    }

    /// The folder that relative paths in the config start from. Join them to it.
    pub fn base_dir(&self) -> &Path {
        &self.base_dir
    }

    /// A plugin must not write to stdout.
    pub fn log(&self, level: LogLevel, message: &str) {
        if let (Ok(_inside), Some(log)) = (self.gate.enter(), self.raw.log) {
            // SAFETY: the gate is open, and the text outlives the call.
            unsafe { log(self.raw.context, level.into(), lend(message)) }
        }
    }

    /// Opens a series of the plugin's own. It takes a lock, so keep the result.
    pub fn metric(
        &self,
        kind: MetricKind,
        name: &str,
        help: &str,
        labels: &[(&str, &str)],
    ) -> Result<Metric> {
        let (Some(open), Some(record)) = (self.raw.open_metric, self.raw.record) else {
            return Err(Error::new(Code::Unimplemented, "the host keeps no metrics"));
        };
        // SAFETY: it is called inside the gate, and a series outlives the instance.
        unsafe {
            Metric::open(&self.gate, (kind, name, help, labels), record, |desc, metric, error| {
                open(self.raw.context, desc, metric, error)
            })
        }
    }
}
