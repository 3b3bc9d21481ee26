//! A small order gateway for the config's first account: `rust_host CONFIG.json`.
//!
//! It listens on loopback, with no authentication, and prints its addresses as a line of JSON. The
//! config's entry plugin makes the calls to the exchange, so there is no EP3 code here.

mod orders;
mod rest;
mod sessions;

use std::path::PathBuf;

use ackline::{Config, Options, Update};
use serde_json::json;
use tokio::net::TcpListener;
use tokio::signal::unix::{SignalKind, signal};

use orders::Orders;
use sessions::Sessions;

type Outcome<T = ()> = Result<T, Box<dyn std::error::Error + Send + Sync>>;

/// Stands for the platform's margin accounts.
const MAX_QTY_SCALED: i64 = 1_000_000;

#[tokio::main]
async fn main() -> Outcome {
    let path = PathBuf::from(std::env::args_os().nth(1).ok_or("usage: rust_host CONFIG.json")?);
    let mut config = Config::from_file(&path)?;
    if config.telemetry.0.is_empty() {
        config.telemetry = "prometheus".into();
        config.plugins.telemetry_prometheus.listen.get_or_insert("127.0.0.1:0".into());
    }
    let account = config.orders.accounts.first().ok_or("the config has no orders.accounts")?;
    let (runtime, mut updates) = Options::new(&config)?
        .base_dir(path.parent().unwrap_or(&path))
        .margin(|exposure| exposure.qty_scaled <= MAX_QTY_SCALED)
        .start()
        .await?;

    let sessions = Sessions::new(runtime.clone());
    let audience = sessions.clone();
    let mut reader = tokio::spawn(async move {
        while let Some(update) = updates.next().await? {
            if let Update::Event(event) = update {
                audience.send(&event);
            }
        }
        Ok::<(), ackline::Error>(())
    });
    runtime.ready().await?;

    let orders = Orders::new(runtime.clone(), account);
    let session_port = TcpListener::bind("127.0.0.1:0").await?;
    let rest_port = TcpListener::bind("127.0.0.1:0").await?;
    let mut terminate = signal(SignalKind::terminate())?;
    let mut interrupt = signal(SignalKind::interrupt())?;
    let addresses = json!({
        "sessions": session_port.local_addr()?,
        "rest": rest_port.local_addr()?,
        "metrics": runtime.status().await?["telemetry"][0]["url"],
    });
    println!("{addresses}");

    let served = tokio::select! {
        failure = sessions.serve(session_port, orders.clone()) => failure,
        failure = rest::serve(rest_port, orders.clone()) => failure,
        end = &mut reader => return Ok(end??),
        _ = terminate.recv() => Ok(()),
        _ = interrupt.recv() => Ok(()),
    };
    // Nobody will be watching the orders. The stop waits until they have ended.
    orders.cancel_all_and_stop().await?;
    reader.await??;
    served
}
