//! The operations of `ackline ctl`. `docs/control.md` describes each, and the keys of its result.

use std::time::Duration;

use ackline_sys::*;
use serde::Serialize;
use serde_json::{Value, json};
use tokio::sync::oneshot;

use super::Runtime;
use super::library::{locked, parse, written};
use crate::abi::lend;
use crate::error::{caught, checked};
use crate::{Code, Error, Result};

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum PluginKind {
    Feed,
    Chain,
    Entry,
    Policy,
    Telemetry,
}

/// What a halt covers.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Scope<'a> {
    Account(&'a str),
    Symbol(&'a str),
    All,
}

/// A change to a running runtime, for [`Runtime::control`].
#[derive(Clone, Debug, PartialEq)]
pub struct Operation(serde_json::Map<String, Value>);

impl Operation {
    /// Any operation, by its `op`. Give its other keys to [`with`](Self::with).
    pub fn new(op: &str) -> Self {
        Self(Default::default()).with("op", op)
    }

    #[must_use]
    pub fn with(mut self, key: &str, value: impl Into<Value>) -> Self {
        self.0.insert(key.into(), value.into());
        self
    }

    fn on_plugin(op: &str, kind: PluginKind, name: &str) -> Self {
        Self::new(op).with("kind", json!(kind)).with("name", name)
    }

    fn on_scope(op: &str, scope: Scope) -> Self {
        match scope {
            Scope::Account(name) => Self::new(op).with("kind", "account").with("name", name),
            Scope::Symbol(name) => Self::new(op).with("kind", "symbol").with("name", name),
            Scope::All => Self::new(op).with("kind", "all"),
        }
    }

    pub fn swap(kind: PluginKind, name: &str) -> Self {
        Self::on_plugin("swap", kind, name)
    }

    /// A feed is added as a shadow.
    pub fn add(kind: PluginKind, name: &str) -> Self {
        Self::on_plugin("add", kind, name)
    }

    pub fn remove(kind: PluginKind, name: &str) -> Self {
        Self::on_plugin("remove", kind, name)
    }

    pub fn promote(feed: &str) -> Self {
        Self::on_plugin("promote", PluginKind::Feed, feed)
    }

    /// Resumes a latched feed where it stopped.
    pub fn retry(feed: &str) -> Self {
        Self::on_plugin("retry", PluginKind::Feed, feed)
    }

    pub fn halt(scope: Scope) -> Self {
        Self::on_scope("halt", scope)
    }

    /// Also cancels the open orders, and waits that long for them to end.
    pub fn halt_and_cancel(scope: Scope, timeout: Duration) -> Self {
        let timeout_ms = u64::try_from(timeout.as_millis()).unwrap_or(u64::MAX);
        Self::halt(scope).with("cancel", true).with("timeout_ms", timeout_ms)
    }

    pub fn resume(scope: Scope) -> Self {
        Self::on_scope("resume", scope)
    }

    pub fn reload() -> Self {
        Self::new("reload")
    }

    pub fn handover() -> Self {
        Self::new("handover")
    }

    #[must_use]
    pub fn dry_run(self) -> Self {
        self.with("dry_run", true)
    }

    /// For the journal's record of operations.
    #[must_use]
    pub fn reason(self, reason: &str) -> Self {
        self.with("reason", reason)
    }
}

/// An operation that is under way.
pub(super) struct Awaited {
    progress: Box<dyn FnMut(&str) + Send>,
    result: oneshot::Sender<Result<Value>>,
}

impl Awaited {
    /// A panic of the listener's costs only that line.
    pub fn tell(&mut self, json: &[u8]) {
        let _ = caught(Code::Internal, || {
            (self.progress)(parse(json)?["progress"].as_str().unwrap_or_default());
            Ok(())
        });
    }

    pub fn finish(self, json: &[u8]) {
        let _ = self.result.send(parse(json).and_then(outcome));
    }
}

fn outcome(result: Value) -> Result<Value> {
    if result["ok"] == true {
        return Ok(result);
    }
    let text = |key| result[key].as_str().unwrap_or_default();
    let mut codes = (ACKLINE_CANCELLED..=ACKLINE_UNAUTHENTICATED).map(Code::from);
    let code = codes.find(|code| format!("{code:?}") == text("code")).unwrap_or(Code::Unknown);
    let error = Error::new(code, format!("{}: {}", text("error"), text("cause")));
    Err(Error { details: Some(Box::new(result)), ..error })
}

impl Runtime {
    /// Carries out an operation, and gives its result. It goes on even if this is dropped.
    ///
    /// ```
    /// use ackline::{Code, Operation, PluginKind};
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> ackline::Result<()> {
    /// # let simulator = test_support::Simulator::start();
    /// # let options = ackline::Options::from_file(simulator.host_config())?;
    /// # let (runtime, _updates) = options.start().await?;
    /// runtime.control(Operation::swap(PluginKind::Chain, "depth1")).await?;
    /// assert_eq!(runtime.status().await?["chain"]["name"], "depth1");
    ///
    /// let error = runtime.control(Operation::swap(PluginKind::Feed, "kafak")).await.unwrap_err();
    /// assert_eq!(error.code, Code::InvalidArgument);
    /// assert!(error.details.unwrap()["impact"].is_string());
    /// # runtime.stop().await
    /// # }
    /// ```
    pub async fn control(&self, operation: Operation) -> Result<Value> {
        self.control_with_progress(operation, |_| {}).await
    }

    /// `progress` gets each line as it comes, and must not block.
    pub async fn control_with_progress(
        &self,
        operation: Operation,
        progress: impl FnMut(&str) + Send + 'static,
    ) -> Result<Value> {
        let json = Value::Object(operation.0).to_string();
        let (result, ended) = oneshot::channel();
        let awaited = Awaited { progress: Box::new(progress), result };
        self.call(move |owner| {
            let id = owner.next_id();
            locked(owner.outbox()).operations.insert(id, awaited);
            // SAFETY: it is the owner's call, and the text outlives it.
            checked(|error| unsafe { ackline_runtime_control(owner.raw(), id, lend(&json), error) })
                .inspect_err(|_| drop(locked(owner.outbox()).operations.remove(&id)))
        })
        .await?;
        let cut_short = |_| Error::new(Code::Unknown, "the runtime stopped during the operation");
        ended.await.map_err(cut_short)?
    }

    /// Plugins, roles, lag, latches, parity and counts, as `ackline ctl status --json` shows them.
    pub async fn status(&self) -> Result<Value> {
        let status = self.call(|owner| {
            // SAFETY: it is the owner's call.
            written(|json, error| unsafe { ackline_runtime_status(owner.raw(), json, error) })
        });
        parse(&status.await?)
    }
}
