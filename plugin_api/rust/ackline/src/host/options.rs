//! How a runtime is set up.

use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::Duration;
use std::{fmt, path};

use ackline_sys::{ackline_runtime_check, ackline_runtime_options};

use super::callbacks::Context;
use super::client::Client;
use super::library::{blocking, parse, written};
use super::{Answer, Command, Failure, Runtime, Updates, driver};
use crate::abi::lend;
use crate::config::read_file;
use crate::{Code, Config, Error, Exposure, LogLevel, Result};

/// The config as it now stands, for [`Options::read_config`].
#[derive(Clone, Default)]
pub struct Reload {
    /// The runtime's config, as from [`Config::to_json`].
    pub config: String,
    /// A few words for each of the host's own settings that differs, with no secret.
    pub changed: Vec<String>,
    /// The same for those that need a restart. With any, a reload is refused.
    pub needs_restart: Vec<String>,
}

impl fmt::Debug for Reload {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.debug_struct("Reload").field("changed", &self.changed).finish_non_exhaustive()
    }
}

/// The options that are not the library's callbacks.
#[derive(Default)]
pub(super) struct Setup {
    config: String,
    base_dir: PathBuf,
    cursor: Vec<u8>,
    standby: bool,
    pub wants_batches: bool,
    pub confirms_by_hand: bool,
    pub client: Option<Client>,
    pub queue_capacity: usize,
    pub stop_timeout: Duration,
}

impl Setup {
    /// The result points into `self` and to `context`.
    pub fn lend(&self, context: &Context) -> ackline_runtime_options {
        ackline_runtime_options {
            config: lend(&self.config),
            base_dir: lend(self.base_dir.as_os_str().as_bytes()),
            cursor: lend(&self.cursor),
            standby: self.standby.into(),
            ..context.lend(self.wants_batches, self.client.is_some())
        }
    }
}

/// A config, and the host's part in running it. Callbacks must not block, except where they say.
#[must_use]
pub struct Options {
    pub(super) setup: Setup,
    pub(super) context: Context,
}

impl fmt::Debug for Options {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.debug_struct("Options").field("base_dir", &self.setup.base_dir).finish_non_exhaustive()
    }
}

impl Options {
    pub fn new(config: &Config) -> Result<Self> {
        config.to_json().map(Self::from_json)
    }

    /// The runtime reads the text itself, so it may have keys that [`Config`] does not know.
    pub fn from_json(config: impl Into<String>) -> Self {
        let setup = Setup {
            config: config.into(),
            queue_capacity: 16_384,
            stop_timeout: Duration::from_secs(10),
            ..Setup::default()
        };
        Self { setup, context: Context::default() }
    }

    /// Relative paths start from the file's folder, and a reload reads the file again.
    pub fn from_file(path: impl AsRef<Path>) -> Result<Self> {
        let no_path = |cause| Error::new(Code::InvalidArgument, format!("the config: {cause}"));
        let path = path::absolute(path).map_err(no_path)?;
        let options = Self::from_json(read_file(&path)?).base_dir(path.parent().unwrap_or(&path));
        Ok(options
            .read_config(move || Ok(Reload { config: read_file(&path)?, ..Reload::default() })))
    }

    /// Where the config's relative paths start. By default, the working directory.
    pub fn base_dir(mut self, folder: impl Into<PathBuf>) -> Self {
        self.setup.base_dir = folder.into();
        self
    }

    /// Gets the log, from any thread. By default all but `Debug` goes to stderr.
    pub fn log(mut self, log: impl Fn(LogLevel, &str) + Send + Sync + 'static) -> Self {
        self.context.log = Some(Box::new(log));
        self
    }

    /// Gives the monotonic and the Unix time in nanoseconds, in the place of the system's.
    pub fn clock(mut self, now: impl Fn() -> (i64, i64) + Send + Sync + 'static) -> Self {
        self.context.clock = Some(Box::new(now));
        self
    }

    /// Gets each order's exposure, in every role, and again for each open order at a start. `false`
    /// refuses one that [may be refused](Exposure::may_refuse). After a panic here, places and
    /// replaces are refused until a restart.
    pub fn margin(mut self, reserve: impl FnMut(&Exposure) -> bool + Send + 'static) -> Self {
        self.context.margin = Some(Mutex::new(Box::new(reserve)));
        self
    }

    /// Reads the config for a reload or a swap, and keeps the host's own settings aside, unapplied.
    /// It runs on a thread of the library's, and may block. Without it a reload is refused.
    pub fn read_config(mut self, read: impl FnMut() -> Result<Reload> + Send + 'static) -> Self {
        self.context.read_config = Some(Mutex::new(Box::new(read)));
        self
    }

    /// Applies the settings that were last kept aside, at the moment that the runtime's change.
    pub fn on_reload(mut self, apply: impl FnMut() + Send + 'static) -> Self {
        self.context.on_reload = Some(Mutex::new(Box::new(apply)));
        self
    }

    /// Makes the calls to the exchange, for a config with no `entry`. Each runs as a task of its
    /// own. Give each a deadline, and never resend one. They are dropped if this side stops being
    /// active.
    pub fn client<Call>(mut self, call: impl Fn(Command) -> Call + Send + Sync + 'static) -> Self
    where
        Call: Future<Output = Result<Answer, Failure>> + Send + 'static,
    {
        self.setup.client = Some(Arc::new(move |command| Box::pin(call(command))));
        self
    }

    /// Also delivers every account's executions, and a checkpoint after them.
    pub fn batches(mut self) -> Self {
        self.setup.wants_batches = true;
        self
    }

    /// With no journal: resumes from the cursor of a checkpoint, and not from the live edge.
    pub fn cursor(mut self, cursor: impl Into<Vec<u8>>) -> Self {
        self.setup.cursor = cursor.into();
        self
    }

    /// Only [`Runtime::confirm`] confirms updates. For a host that stores them after it has asked
    /// for the next.
    pub fn confirm_by_hand(mut self) -> Self {
        self.setup.confirms_by_hand = true;
        self
    }

    /// While another side is active, stands by and takes over from it. It needs a journal.
    pub fn standby(mut self) -> Self {
        self.setup.standby = true;
        self
    }

    /// How many unread updates pause the runtime. By default 16,384.
    pub fn queue_capacity(mut self, updates: usize) -> Self {
        self.setup.queue_capacity = updates.max(1);
        self
    }

    /// How long a stop waits for replies and for cancel-alls. By default 10 s.
    pub fn stop_timeout(mut self, timeout: Duration) -> Self {
        self.setup.stop_timeout = timeout;
        self
    }

    /// Loads the plugins, opens the journal, and spawns the task that owns them. It needs tokio's
    /// I/O and time drivers. Feeds connect in the background: see [`Runtime::ready`].
    pub async fn start(self) -> Result<(Runtime, Updates)> {
        driver::start(self).await
    }

    /// Checks the config and every plugin that it names, with no network and no journal. Gives
    /// `{"plugins": [{"name", "version", "kind", "schema_sha256"}]}`.
    pub async fn check(self) -> Result<serde_json::Value> {
        let check = move || {
            let options = self.setup.lend(&self.context);
            // SAFETY: the options outlive the call.
            written(|json, error| unsafe { ackline_runtime_check(&options, json, error) })
        };
        parse(&blocking(check).await??)
    }
}
