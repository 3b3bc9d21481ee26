//! Operations, reloads, roles and metrics.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, mpsc};

use crate::*;

#[tokio::test]
async fn a_halt_cancels_and_refuses_until_it_is_lifted() {
    let simulator = Simulator::start();
    let (runtime, _updates) = started(options(&simulator)).await;
    send(&runtime, bid("a", 1)).await.unwrap();
    let halt = Operation::halt_and_cancel(Scope::Symbol(SYMBOL), Duration::from_secs(60));
    assert_eq!(runtime.control(halt.reason("a test")).await.unwrap()["open_orders"], 0);
    assert_eq!(send(&runtime, bid("b", 1)).await.unwrap_err().code, Code::FailedPrecondition);
    runtime.control(Operation::resume(Scope::Symbol(SYMBOL))).await.unwrap();
    runtime.control(Operation::halt(Scope::All).dry_run()).await.unwrap();
    send(&runtime, bid("c", 1)).await.unwrap();
    let unknown = runtime.control(Operation::new("explode")).await.unwrap_err();
    assert_eq!(unknown.code, Code::InvalidArgument);
}

#[tokio::test]
async fn a_second_feed_is_added_promoted_and_removed_with_progress() {
    let simulator = Simulator::start();
    let mut config = config(&simulator);
    config.plugins.feed_dropcopy.target = config.plugins.entry_ep3.target.clone();
    let (runtime, _updates) = started(Options::new(&config).unwrap()).await;
    let (sender, lines) = mpsc::channel();
    let add = Operation::add(PluginKind::Feed, "dropcopy");
    runtime
        .control_with_progress(add, move |line| sender.send(line.to_owned()).unwrap())
        .await
        .unwrap();
    assert_eq!(lines.recv().unwrap(), "loading feed dropcopy");
    runtime.control(Operation::promote("dropcopy")).await.unwrap();
    assert_eq!(runtime.status().await.unwrap()["feeds"][1]["role"], "active");
    runtime.control(Operation::remove(PluginKind::Feed, "dropcopy")).await.unwrap();
}

#[tokio::test]
async fn a_reload_applies_the_hosts_settings_only_with_the_runtimes() {
    let simulator = Simulator::start();
    let mut config = config(&simulator);
    config.orders.symbols.retain(|each| each.symbol != SYMBOL);
    let reload = Reload { config: config.to_json().unwrap(), ..Reload::default() };
    let mut readings = [
        Some(Err(Error::new(Code::PermissionDenied, "the vault says no"))),
        None,
        Some(Ok(Reload { needs_restart: vec!["the port".into()], ..reload.clone() })),
        Some(Ok(Reload { changed: vec!["the fees".into()], ..reload })),
    ]
    .into_iter();
    let is_applied = Arc::new(AtomicBool::new(false));
    let applying = is_applied.clone();
    let options = options(&simulator).read_config(move || readings.next().flatten().expect("oops"));
    let (runtime, _updates) =
        started(options.on_reload(move || applying.store(true, Relaxed))).await;
    for (code, words) in [
        (Code::PermissionDenied, "the vault says no"),
        (Code::Internal, "panicked: oops"),
        (Code::FailedPrecondition, "the port"),
    ] {
        let error = runtime.control(Operation::reload()).await.unwrap_err();
        assert!(error.code == code && error.message.contains(words), "{error}");
    }
    assert!(!is_applied.load(Relaxed));
    let result = runtime.control(Operation::reload()).await.unwrap();
    assert!(is_applied.load(Relaxed) && result["changes"].to_string().contains("the fees"));
    assert_eq!(send(&runtime, bid("a", 1)).await.unwrap_err().code, Code::InvalidArgument);
}

#[tokio::test]
async fn a_standby_takes_over_the_orders_and_the_unhandled_events() {
    let simulator = Simulator::start();
    let (active, mut its_updates) = started(options(&simulator)).await;
    send(&active, bid("a", 1)).await.unwrap();
    until(async || active.health().await.unwrap().sequence == 1).await;
    let (standby, mut updates) = options(&simulator).standby().start().await.unwrap();
    assert_eq!(standby.health().await.unwrap().role, Role::LocalStandby);
    assert_eq!(send(&standby, bid("b", 1)).await.unwrap_err().code, Code::Unavailable);
    soon(active.watch_health().wait_for(|health| health.warm_standbys == 1)).await.unwrap();

    active.control(Operation::handover()).await.unwrap();
    let ack = next_event(&mut its_updates).await;
    assert_eq!(next_update(&mut its_updates).await, Update::Role(Role::LocalStandby));
    assert_eq!(next_update(&mut its_updates).await, Update::Role(Role::HandedOver));
    assert_eq!(soon(its_updates.next()).await, Ok(None));

    while next_update(&mut updates).await != Update::Role(Role::Active) {}
    assert_eq!(next_event(&mut updates).await.id, ack.id);
    send(&standby, Request::cancel(ACCOUNT, "a")).await.unwrap();
    assert_eq!(next_event(&mut updates).await.kind, EventKind::Canceled);
}

#[tokio::test]
async fn series_are_read_back_and_other_threads_may_use_them_through_a_stop() {
    assert_eq!(version(), env!("CARGO_PKG_VERSION"));
    let (runtime, _) = started(Options::from_json("{}")).await;
    let latency = runtime.metric(MetricKind::Latency, "own_ms", "Help", &[("a", "b")]).unwrap();
    latency.record(1e9);
    let read = series(&runtime, "own_ms");
    assert_eq!((read.count, read.labels), (1, vec![("a".into(), "b".into())]));
    assert_eq!((read.bucket_counts.len(), read.bucket_counts.last()), (156, Some(&1)));
    runtime.enable_metric("own_ms", false).unwrap();
    assert!(runtime.metrics_snapshot().unwrap().series.iter().all(|each| each.name != "own_ms"));
    let misnamed = runtime.metric(MetricKind::Gauge, "a b", "", &[]).unwrap_err();
    assert_eq!(misnamed.code, Code::InvalidArgument);

    let handle = runtime.clone();
    let recording = std::thread::spawn(move || {
        while handle.metrics_snapshot().is_ok() {
            latency.record(1.0);
        }
        latency.record(1.0);
        handle.written(&Trace::default(), 1);
    });
    runtime.stop().await.unwrap();
    recording.join().unwrap();
    assert_eq!(runtime.status().await.unwrap_err().code, Code::Unavailable);
    assert_eq!(runtime.render_metrics().await.unwrap_err().code, Code::Unavailable);
}

#[tokio::test]
async fn the_hosts_clock_is_the_runtimes() {
    let simulator = Simulator::start();
    let options = options(&simulator).clock(|| (monotonic_ns(), 1_000_000_000_000_000_000));
    let (runtime, _updates) = options.start().await.unwrap();
    runtime.control(Operation::halt(Scope::Account(ACCOUNT))).await.unwrap();
    let status = runtime.status().await.unwrap();
    assert_eq!(status["halts"][0]["since_unix_ns"], 1_000_000_000_000_000_000_i64);
}
