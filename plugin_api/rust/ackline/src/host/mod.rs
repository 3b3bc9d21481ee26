//! The runtime on tokio.
//!
//! One task holds the `Owner`, so calls to the library never overlap, whichever worker thread runs
//! it. A [`Runtime`] sends that task closures. The library's callbacks copy their arguments into an
//! outbox, which the owner publishes as [`Updates`] once the call has ended.

mod callbacks;
mod client;
mod control;
mod driver;
mod health;
mod journal;
mod library;
mod metrics;
mod open_orders;
mod options;
mod owner;
mod runtime;
mod updates;

pub use self::{
    client::{Answer, Command, Failure},
    control::{Operation, PluginKind, Scope},
    health::Health,
    journal::{ExplainQuery, HistoryQuery, Page, Timing},
    library::version,
    metrics::{Series, Snapshot},
    open_orders::{ChainQuery, OpenOrdersQuery},
    options::{Options, Reload},
    runtime::{Reply, Runtime},
    updates::{Update, Updates},
};
