//! The crate against the real library and the simulator. Set `ACKLINE_PREFIX` to run them.

mod config;
mod control;
mod orders;
mod own_client;
mod plugins;
mod updates;

use std::time::Duration;

use ackline::config::Journal;
use ackline::*;
use serde_json::{Value, json};
use test_support::Simulator;

const ACCOUNT: &str = "firms/sim/accounts/A1";
const SYMBOL: &str = "XAU-PERP";
const PRICE_SCALED: i64 = 265_000;

/// Only a failing test waits it out.
async fn soon<T>(work: impl Future<Output = T>) -> T {
    tokio::time::timeout(Duration::from_secs(60), work).await.expect("waited 60 s")
}

async fn until(mut is_so: impl AsyncFnMut() -> bool) {
    soon(async {
        while !is_so().await {
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
    })
    .await
}

/// The simulator's, with a journal.
fn config(simulator: &Simulator) -> Config {
    let journal = Journal { path: simulator.folder.join("journal.db"), ..Journal::default() };
    Config { journal: Some(journal), ..Config::from_file(simulator.host_config()).unwrap() }
}

fn options(simulator: &Simulator) -> Options {
    Options::new(&config(simulator)).unwrap()
}

async fn started(options: Options) -> (Runtime, Updates) {
    let (runtime, updates) = options.start().await.unwrap();
    soon(runtime.ready()).await.unwrap();
    (runtime, updates)
}

fn bid(order_id: &str, qty_scaled: i64) -> Request {
    let place = Request::place(ACCOUNT, order_id, SYMBOL, Side::Buy);
    place.qty_scaled(qty_scaled).price_scaled(PRICE_SCALED)
}

async fn send(runtime: &Runtime, request: Request) -> Result<()> {
    soon(async { runtime.submit(request).await?.await }).await
}

async fn next_update(updates: &mut Updates) -> Update {
    soon(updates.next()).await.unwrap().expect("the runtime has stopped")
}

async fn next_event(updates: &mut Updates) -> Event {
    match next_update(updates).await {
        Update::Event(event) => *event,
        other => panic!("{other:?} is not an event"),
    }
}

/// The house sells that many single contracts.
fn sell(simulator: &Simulator, count: usize) {
    simulator.control(json!({
        "op": "insert", "symbol": SYMBOL, "side": "sell", "count": count,
        "qty_scaled": 1, "price_scaled": PRICE_SCALED,
    }));
}

/// The exchange's own record.
fn execution_ids(simulator: &Simulator, mut filter: Value) -> Vec<String> {
    (filter["op"], filter["limit"]) = ("reports".into(), 1000.into());
    let page = simulator.control(filter);
    assert_eq!(page["more"], false);
    let reports = page["reports"].as_array().unwrap().iter();
    reports.map(|report| report["execution_id"].as_str().unwrap().into()).collect()
}

fn series(runtime: &Runtime, name: &str) -> Series {
    let mut all = runtime.metrics_snapshot().unwrap().series.into_iter();
    all.find(|series| series.name == name).unwrap()
}

fn shipped_plugins() -> std::path::PathBuf {
    // Cargo gives a test the variables that its build script set.
    std::path::Path::new(&std::env::var("ACKLINE_LIB_DIR").unwrap()).join("ackline")
}
