//! Backpressure, confirming and cursors.

use crate::*;

#[tokio::test]
async fn a_reader_that_falls_behind_pauses_the_runtime_and_loses_nothing() {
    let simulator = Simulator::start();
    let (runtime, mut updates) = started(options(&simulator).queue_capacity(4)).await;
    send(&runtime, bid("a", 1000)).await.unwrap();
    (0..300).for_each(|_| sell(&simulator, 1));
    simulator.control(json!({"op": "flush"}));
    soon(runtime.watch_health().wait_for(|health| !health.ready)).await.unwrap();
    assert_eq!(send(&runtime, bid("b", 1)).await.unwrap_err().code, Code::ResourceExhausted);
    // Several of the runtime's ticks pass, so the descriptor's edge is long gone.
    let paused_at = runtime.health().await.unwrap().sequence;
    tokio::time::sleep(Duration::from_millis(200)).await;
    assert!(paused_at < 300 && runtime.health().await.unwrap().sequence == paused_at);
    let cancel = runtime.submit(Request::cancel(ACCOUNT, "a")).await.unwrap();
    let open = json!({"op": "orders", "open": true});
    until(async || simulator.control(open.clone())["orders"] == json!([])).await;

    let truth = execution_ids(&simulator, json!({"accounts": [ACCOUNT]}));
    assert_eq!(truth.len(), 302);
    for id in truth {
        assert_eq!(next_event(&mut updates).await.id, id);
    }
    soon(cancel).await.unwrap();
    drop(updates);
    assert!(send(&runtime, bid("c", 1)).await.unwrap_err().message.contains("dropped its updates"));
}

#[tokio::test]
async fn a_restart_repeats_just_the_events_that_were_not_handled() {
    let simulator = Simulator::start();
    let (runtime, mut updates) = started(options(&simulator)).await;
    for id in ["a", "b", "c", "d"] {
        send(&runtime, bid(id, 1)).await.unwrap();
    }
    until(async || runtime.health().await.unwrap().sequence == 4).await;
    next_event(&mut updates).await;
    next_event(&mut updates).await; // So "a" is handled, and "b" is in hand.
    runtime.stop().await.unwrap();

    // A run that reads nothing confirms nothing.
    started(options(&simulator)).await.0.stop().await.unwrap();

    let (runtime, mut updates) = started(options(&simulator).confirm_by_hand()).await;
    let b = next_event(&mut updates).await;
    assert_eq!(b.order.order_id, "b");
    next_event(&mut updates).await;
    next_event(&mut updates).await;
    runtime.confirm(b.sequence).await.unwrap();
    runtime.stop().await.unwrap();

    let (runtime, mut updates) = started(options(&simulator)).await;
    runtime.stop().await.unwrap();
    assert_eq!(next_event(&mut updates).await.order.order_id, "c");
    assert_eq!(next_event(&mut updates).await.order.order_id, "d");
    assert_eq!(updates.next().await, Ok(None));
}

#[tokio::test]
async fn a_feed_only_host_resumes_from_any_checkpoint() {
    let simulator = Simulator::start();
    let Config { feed, schema, plugins, .. } = config(&simulator);
    let config = Config { feed, schema, plugins, ..Config::default() };
    let (mut stored, mut stored_cursor) = (Vec::new(), Vec::new());
    for round in 1..=3 {
        let options = Options::new(&config).unwrap().batches().cursor(stored_cursor.clone());
        let (runtime, mut updates) = started(options).await;
        sell(&simulator, 10);
        let mut uncommitted = Vec::new();
        while stored.len() < 20 * round - 10 {
            match next_update(&mut updates).await {
                Update::Batch(batch) => uncommitted.extend(batch.executions),
                Update::Checkpoint { cursor, .. } => {
                    stored.extend(uncommitted.drain(..).map(|execution| execution.id));
                    stored_cursor = cursor;
                }
                other => panic!("{other:?}"),
            }
        }
        sell(&simulator, 10);
        runtime.stop().await.unwrap();
    }
    assert_eq!(stored, execution_ids(&simulator, json!({}))[..50]);
}

#[tokio::test]
async fn dropping_every_handle_frees_the_journal() {
    let simulator = Simulator::start();
    let (runtime, updates) = started(options(&simulator)).await;
    assert!(options(&simulator).start().await.is_err());
    drop((runtime, updates));
    until(async || options(&simulator).start().await.is_ok()).await;
}
