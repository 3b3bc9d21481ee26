//! The runtime's config, typed. `docs/configuration.md` gives each key's meaning and default. A key
//! that is `None` or empty is left out, so the defaults stay the runtime's.
//!
//! ```
//! use ackline::config::{Config, Journal, Secret};
//!
//! let mut config = Config::from_json(r#"{"feed": "kafka", /* as in a file */}"#)?;
//! config.journal = Some(Journal { path: "journal.db".into(), ..Journal::default() });
//! config.orders.dispatch.insert.per_second = Some(500);
//! config.plugins.entry_ep3.token = Some(Secret::from("hunter2"));
//! config.plugins.set("policy_lots", serde_json::json!({"lot": 5}))?;
//!
//! assert!(config.to_json()?.contains("hunter2"));
//! assert!(!format!("{config:?}").contains("hunter2"));
//! # Ok::<(), ackline::Error>(())
//! ```

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer, Serialize};

use crate::{Code, Error, Result};

/// Declares objects of the config. As in the runtime, a null counts as absent.
macro_rules! sections {
    ($($(#[$about:meta])* $name:ident { $($(#[$doc:meta])* $key:ident: $type:ty,)* })*) => {$(
        $(#[$about])*
        #[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
        #[serde(default, deny_unknown_fields)]
        pub struct $name {$(
            $(#[$doc])*
            #[serde(skip_serializing_if = "is_default", deserialize_with = "or_default")]
            pub $key: $type,
        )*}
    )*};
}

/// Declares the values that a key may have.
macro_rules! choices {
    ($($name:ident { $($choice:ident),* })*) => {$(
        #[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
        #[serde(rename_all = "snake_case")]
        pub enum $name { $($choice),* }
    )*};
}

mod plugins;
mod values;

pub use self::{plugins::*, values::*};

choices! {
    Margin { Head, WorstCase }
    Durability { Process, PowerLoss }
}

sections! {
    Config {
        /// One feed, or two that race.
        feed: Names,
        shadow: Option<String>,
        chain: Option<String>,
        entry: Option<String>,
        policies: Names,
        telemetry: Names,
        replica: Option<String>,
        replication: Replication,
        plugin_dir: Option<PathBuf>,
        plugins: Plugins,
        schema: Schema,
        control_socket: Option<PathBuf>,
        metrics: Metrics,
        threads: Option<bool>,
        chains: Chains,
        orders: Orders,
        feeds: Feeds,
        journal: Option<Journal>,
    }

    Replication {
        lease_ms: Option<u64>,
        kept_events: Option<u64>,
        snapshot_bytes: Option<u64>,
    }

    Schema {
        descriptor_set: Option<PathBuf>,
        mapping: Option<PathBuf>,
        stand_in: Option<bool>,
    }

    Metrics {
        disabled: Vec<String>,
    }

    Chains {
        margin: Option<Margin>,
        max_depth: Option<u64>,
        max_open_orders: Option<u64>,
        kept_versions: Option<u64>,
        kept_closed: Option<u64>,
    }

    Orders {
        accounts: Vec<String>,
        account_ids: BTreeMap<String, String>,
        symbols: Vec<Symbol>,
        searches_per_minute: Option<u64>,
        answer_timeout_ms: Option<u64>,
        max_commands: Option<u64>,
        dispatch: Dispatch,
        repair: Repair,
    }

    Symbol {
        symbol: String,
        tick_scaled: Option<i64>,
        price_scale: Option<i64>,
        quantity_scale: Option<i64>,
    }

    Dispatch {
        insert: CallLimits,
        replace: CallLimits,
        cancel: CallLimits,
        deadline_ms: Option<u64>,
        max_waiting: Option<u64>,
    }

    CallLimits {
        window: Option<u64>,
        per_second: Option<u64>,
    }

    Repair {
        search_lag_ms: Option<u64>,
        timeout_ms: Option<u64>,
        max_executions: Option<u64>,
    }

    Feeds {
        drain_ms: Option<u64>,
        swap_timeout_ms: Option<u64>,
        takeover_ms: Option<u64>,
        window_ids: Option<u64>,
        max_held: Option<u64>,
    }

    Journal {
        path: PathBuf,
        durability: Option<Durability>,
        log_bytes: Option<u64>,
        ring_dir: Option<PathBuf>,
        retention_days: Option<u64>,
        wal_limit_bytes: Option<u64>,
    }
}

impl Config {
    /// Comments, trailing commas and a byte-order mark are allowed. An unknown key is an error.
    pub fn from_json(text: &str) -> Result<Self> {
        typed(parse_object(text.as_bytes())?)
    }

    /// The file's relative paths start from its folder, so give that to `Options::base_dir`.
    pub fn from_file(path: impl AsRef<Path>) -> Result<Self> {
        Self::from_json(&read_file(path.as_ref())?)
    }

    /// With its secrets. It fails if a path is not UTF-8.
    pub fn to_json(&self) -> Result<String> {
        serde_json::to_string(self).map_err(invalid)
    }
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

fn or_default<'a, D: Deserializer<'a>, T: Deserialize<'a> + Default>(
    from: D,
) -> Result<T, D::Error> {
    Option::deserialize(from).map(Option::unwrap_or_default)
}

fn invalid(problem: impl std::fmt::Display) -> Error {
    Error::new(Code::InvalidArgument, problem)
}

pub(crate) type Object = serde_json::Map<String, serde_json::Value>;

pub(crate) fn read_file(path: &Path) -> Result<String> {
    let unreadable = |cause| invalid(format!("cannot read {}: {cause}", path.display()));
    std::fs::read_to_string(path).map_err(unreadable)
}

pub(crate) fn parse_object(text: &[u8]) -> Result<Object> {
    let text = text.strip_prefix("\u{FEFF}".as_bytes()).unwrap_or(text);
    // The line's end closes a comment on the last line.
    serde_json_lenient::from_slice(&[text, b"\n"].concat())
        .map_err(|cause| invalid(format!("the config is not a JSON object in UTF-8: {cause}")))
}

/// Each error names its key. A key that `T` does not read is one, with no help from `T`.
pub(crate) fn typed<T: DeserializeOwned>(keys: Object) -> Result<T> {
    let mut unknown = Vec::new();
    let mut note = |key: serde_ignored::Path| unknown.push(format!("\"{key}\""));
    let keys = serde_ignored::Deserializer::new(serde_json::Value::Object(keys), &mut note);
    let read = serde_path_to_error::deserialize(keys);
    // A misspelt key comes first, since it may be why another seems to be missing.
    if !unknown.is_empty() {
        return Err(invalid(format!("unknown config key {}", unknown.join(", "))));
    }
    read.map_err(|error| {
        let mut problem = error.inner().to_string();
        // Text in the wrong place may be a secret, which serde would quote.
        if let Some((_, expected)) = problem.rsplit_once("\", expected ") {
            problem = format!("expected {expected}");
        }
        match error.path().iter().next() {
            Some(_) => invalid(format!("config key \"{}\": {problem}", error.path())),
            None => invalid(format!("the config: {problem}")),
        }
    })
}
