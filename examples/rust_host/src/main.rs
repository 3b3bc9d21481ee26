//! rust_host SIMULATOR_DIR
//!
//! Places an order on a running `ackline-sim --dir SIMULATOR_DIR`, stacks three replaces on it and
//! cancels it. It prints each execution and each event as a line of JSON.

mod exchange;

use std::time::{SystemTime, UNIX_EPOCH};

use ackline::{
    event, side, time_in_force, Batch, Command, Event, Handle, Options, Request, Stream,
};
use serde_json::{json, Value};

type Outcome<T = ()> = Result<T, Box<dyn std::error::Error + Send + Sync>>;

const ACCOUNT: &str = "firms/sim/accounts/A1";
const SESSION: u64 = 1; // Standard output stands for the one client.
const MAX_QTY_SCALED: i64 = 100;

struct Market {
    symbol: String,
    tick_scaled: i64,
}

/// The runtime's part of the config that the simulator wrote for a gateway, and its first symbol.
fn read_config(directory: &str) -> Outcome<(Value, Market)> {
    let all: Value = serde_json::from_slice(&std::fs::read(format!("{directory}/ackline.json"))?)?;
    let first = &all["gateway"]["symbols"][0];
    let tick: f64 = first["tick"].as_str().ok_or("no tick")?.parse()?;
    let market = Market {
        symbol: first["symbol"].as_str().ok_or("no symbol")?.into(),
        tick_scaled: (tick * first["price_scale"].as_f64().ok_or("no scale")?).round() as i64,
    };
    let config = json!({
        "feed": all["feed"], "chain": all["chain"], "schema": all["schema"],
        "plugins": all["plugins"], "journal": {"path": "rust_host.db"},
        "orders": {
            "accounts": [ACCOUNT],
            "symbols": [{"symbol": market.symbol, "tick_scaled": market.tick_scaled}],
        },
    });
    Ok((config, market))
}

async fn print_executions(mut batches: Stream<Batch>) {
    while let Some(batch) = batches.recv().await {
        for execution in batch.executions {
            println!(
                "{}",
                json!({"execution": execution.id, "native_bytes": execution.native.len()})
            );
        }
    }
}

async fn serve_commands(mut commands: Stream<Command>, handle: Handle, socket: String) {
    while let Some(command) = commands.recv().await {
        let (handle, socket) = (handle.clone(), socket.clone());
        tokio::spawn(async move {
            let outcome = exchange::carry_out(&socket, ACCOUNT, &command).await;
            handle.complete(command.id, outcome).await
        });
    }
}

async fn print_until(events: &mut Stream<Event>, handle: &Handle, kind: i32, id: &str) -> Outcome {
    while let Some(event) = events.recv().await {
        println!(
            "{}",
            json!({"event": event.kind, "order_id": event.order_id, "price_scaled": event.price_scaled})
        );
        handle.written(&event, SESSION).await?;
        handle.confirm(event.sequence).await?;
        if event.order_id == id && event.kind == kind {
            return Ok(());
        }
        if event.order_id == id && event.kind == event::REJECTED {
            return Err(format!("{id} was rejected: {}", event.text).into());
        }
    }
    Err("the runtime stopped".into())
}

async fn trade(handle: &Handle, mut events: Stream<Event>, market: &Market) -> Outcome {
    let run = SystemTime::now().duration_since(UNIX_EPOCH)?.as_millis();
    let id = |version: i64| format!("rust-{run}-{version}");
    let price = |version: i64| (1000 + version) * market.tick_scaled;
    handle.ready().await?;

    let place = Request::Place {
        order_id: id(0),
        symbol: market.symbol.clone(),
        side: side::BUY,
        time_in_force: time_in_force::GTC,
        price_scaled: price(0),
        qty_scaled: MAX_QTY_SCALED,
    };
    handle.submit(SESSION, ACCOUNT, place).await?.await?;

    let mut replies = Vec::new();
    for version in 1..=3 {
        let replace = Request::Replace {
            order_id: id(version),
            target: id(version - 1),
            price_scaled: Some(price(version)),
            qty_scaled: None,
        };
        replies.push(handle.submit(SESSION, ACCOUNT, replace).await?);
    }
    for reply in replies {
        reply.await?;
    }
    print_until(&mut events, handle, event::REPLACED, &id(3)).await?;

    handle
        .submit(SESSION, ACCOUNT, Request::Cancel { target: id(3) })
        .await?
        .await?;
    print_until(&mut events, handle, event::CANCELED, &id(3)).await
}

#[tokio::main(flavor = "multi_thread", worker_threads = 4)]
async fn main() -> Outcome {
    let directory = std::env::args()
        .nth(1)
        .ok_or("usage: rust_host SIMULATOR_DIR")?;
    let (config, market) = read_config(&directory)?;
    let running = ackline::start(Options {
        config: config.to_string(),
        base_dir: directory.clone(),
        cursor: Vec::new(),
        margin: Box::new(|exposure| exposure.qty_scaled <= MAX_QTY_SCALED),
    })
    .await?;
    let handle = running.handle;
    let printer = tokio::spawn(print_executions(running.batches));
    tokio::spawn(serve_commands(
        running.commands,
        handle.clone(),
        format!("{directory}/sim.sock"),
    ));

    let traded = trade(&handle, running.events, &market).await;
    let _ = handle.stop().await; // If it has stopped already, the task tells why.
    running.task.await??;
    printer.await?;
    traded
}
