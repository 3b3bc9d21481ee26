//! The plugins in `tests/plugins`, loaded by the real runtime.

use std::path::PathBuf;
use std::{env, fs, os::unix::fs::symlink};

use crate::*;

/// A folder with the shipped plugins and ours.
fn plugin_dir(simulator: &Simulator) -> Option<PathBuf> {
    let folder = simulator.folder.join("plugins");
    fs::create_dir_all(&folder).unwrap();
    let built = env::current_exe().unwrap().parent().unwrap().join("../examples");
    for name in ["feed_scripted.so", "policy_probe.so"] {
        let _ = symlink(built.join(format!("lib{name}")), folder.join(name));
    }
    for name in ["feed_kafka.so", "chain_pipelined.so"] {
        let shipped = shipped_plugins().join(name);
        let _ = symlink(shipped, folder.join(name));
    }
    Some(folder)
}

fn scripted(simulator: &Simulator, settings: Value) -> Options {
    let plugin_dir = plugin_dir(simulator);
    let mut config = Config { feed: "scripted".into(), plugin_dir, ..Config::default() };
    config.plugins.set("feed_scripted", settings).unwrap();
    Options::new(&config).unwrap().base_dir(&simulator.folder).batches()
}

async fn playing(simulator: &Simulator, lines: &[String]) -> (Runtime, Updates) {
    fs::write(simulator.folder.join("script"), lines.join("\n")).unwrap();
    let options = scripted(simulator, json!({"script": "script"}));
    options.cursor("line 0").queue_capacity(8).start().await.unwrap()
}

/// The ids of that many executions, with "gap" for a gap.
async fn read(updates: &mut Updates, count: usize) -> Vec<String> {
    let mut lines = Vec::new();
    while lines.len() < count {
        match next_update(updates).await {
            Update::Batch(batch) => lines.extend(batch.executions.into_iter().map(|each| each.id)),
            Update::Gap(_) => lines.push("gap".into()),
            _ => {}
        }
    }
    lines
}

fn numbered(count: usize) -> Vec<String> {
    (0..count).map(|number| format!("e-{number}")).collect()
}

#[tokio::test]
async fn a_feed_that_panics_is_latched_after_all_that_it_sent_and_a_retry_skips_nothing() {
    let simulator = Simulator::start();
    let whole = numbered(4000); // More than its queue holds.
    let mut broken = whole.clone();
    broken[3000] = "panic".into();
    let (runtime, mut updates) = playing(&simulator, &broken).await;
    assert_eq!(read(&mut updates, 3000).await, whole[..3000]);
    soon(runtime.watch_health().wait_for(|health| health.latch.is_some())).await.unwrap();
    let latch = runtime.ready().await.unwrap_err();
    assert!(
        latch.code == Code::FailedPrecondition && latch.message.contains("panicked: at line 3001")
    );

    fs::write(simulator.folder.join("script"), whole.join("\n")).unwrap();
    let (retried, rest) = tokio::join!(runtime.control(Operation::retry("scripted")), async {
        let rest = read(&mut updates, 1000).await;
        drop(updates);
        rest
    });
    retried.unwrap();
    assert_eq!(rest, whole[3000..]);
    assert_eq!(series(&runtime, "ackline_feed_duplicates_total").value, 0.0);
    runtime.stop().await.unwrap();
}

#[tokio::test]
async fn a_feed_that_falls_silent_is_run_again_and_one_that_loses_history_gives_a_gap() {
    let simulator = Simulator::start();
    let (runtime, mut updates) = playing(&simulator, &["a", "silence"].map(String::from)).await;
    assert_eq!(read(&mut updates, 1).await, ["a"]);
    fs::write(simulator.folder.join("script"), "a\nb\ngap\nlost").unwrap();
    assert_eq!(read(&mut updates, 2).await, ["b", "gap"]);
    let live_edge =
        |update| matches!(update, Update::Checkpoint { cursor, .. } if cursor == b"line 4");
    while !live_edge(next_update(&mut updates).await) {}
    runtime.stop().await.unwrap();
}

#[tokio::test]
async fn a_plugins_bad_settings_are_named_and_a_panic_in_create_fails_the_start() {
    let simulator = Simulator::start();
    for (settings, code, words) in [
        (json!({"script": "panic"}), Code::Internal, "panicked: in create"),
        (json!({"scirpt": "a"}), Code::InvalidArgument, r#"unknown config key "scirpt""#),
        (json!({"script": 1}), Code::InvalidArgument, r#"config key "script""#),
        (json!({}), Code::InvalidArgument, "missing field `script`"),
    ] {
        let error = scripted(&simulator, settings).start().await.unwrap_err();
        assert!(error.code == code && error.message.contains(words), "{error}");
    }
}

#[tokio::test]
async fn a_policy_sees_the_order_and_its_panic_refuses_only_that_request() {
    let simulator = Simulator::start();
    let (policies, plugin_dir) = ("probe".into(), plugin_dir(&simulator));
    let config = Config { policies, plugin_dir, ..config(&simulator) };
    let (runtime, mut updates) = started(Options::new(&config).unwrap()).await;
    let long = send(&runtime, bid("long", 1).tag("long")).await.unwrap_err();
    assert!(long.code == Code::OutOfRange && long.message.starts_with("éé"));
    assert!(long.message.chars().all(|each| each == 'é'));
    assert_eq!(next_event(&mut updates).await.reject_reason, RejectReason::NoLiquidity);
    assert_eq!(send(&runtime, bid("p", 1).tag("panic")).await.unwrap_err().code, Code::Unavailable);
    send(&runtime, bid("a", 5)).await.unwrap();
    let replace = Request::replace(ACCOUNT, "b", "a").price_scaled(10).tag("tell");
    let told = send(&runtime, replace).await.unwrap_err();
    assert_eq!(told.message, format!(r#"{ACCOUNT} {SYMBOL} 5 None Some("a") Some(1)"#));

    assert_eq!(simulator.control(json!({"op": "status"}))["calls"]["insert"], 1);
    assert_eq!(series(&runtime, "ackline_policy_failures_total").value, 1.0);
    assert_eq!(series(&runtime, "probe_checks_total").value, 4.0);
    runtime.stop().await.unwrap(); // Its drop panics too.
}
