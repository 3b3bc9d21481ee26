//! Ackline for Rust: a host on tokio, and traits for [plugins](plugin). `docs/rust.md` is the
//! manual.
//!
//! ```
//! use ackline::{EventKind, Options, Request, Side, Update};
//!
//! # #[tokio::main(flavor = "current_thread")]
//! # async fn main() -> ackline::Result<()> {
//! # let simulator = test_support::Simulator::start();
//! # let path = simulator.host_config();
//! let (runtime, mut updates) = Options::from_file(path)?.start().await?;
//! runtime.ready().await?;
//!
//! let bid = Request::place("firms/sim/accounts/A1", "order-1", "XAU-PERP", Side::Buy);
//! let reply = runtime.submit(bid.qty_scaled(5).price_scaled(265_000)).await?;
//! reply.await?; // The exchange has the request. An event gives its outcome.
//!
//! let Some(Update::Event(ack)) = updates.next().await? else { panic!("no event") };
//! assert_eq!(ack.kind, EventKind::Accepted);
//! runtime.stop().await
//! # }
//! ```
//!
//! A name that ends in `_scaled` is the exchange's integer: the value times the symbol's price or
//! quantity scale.

mod abi;
mod clock;
pub mod config;
mod enums;
mod error;
mod execution;
#[cfg(feature = "host")]
mod host;
mod metric;
mod order;
pub mod plugin;
mod request;

#[cfg(feature = "host")]
pub use self::host::*;
pub use self::{
    clock::*, config::Config, enums::*, error::*, execution::*, metric::Metric, order::*,
    request::*,
};

#[cfg(doctest)]
#[doc = include_str!("../../../../docs/rust.md")]
struct Manual;
