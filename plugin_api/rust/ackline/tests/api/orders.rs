//! Requests, events, and every way of reading orders back.

use std::sync::{Arc, Mutex};

use crate::*;

#[tokio::test]
async fn an_order_keeps_its_terms_through_stacked_replaces_and_each_query_finds_it() {
    let simulator = Simulator::start();
    let exposures = Arc::new(Mutex::new(Vec::new()));
    let seen = exposures.clone();
    let (runtime, mut updates) = started(options(&simulator).margin(move |exposure| {
        seen.lock().unwrap().push(exposure.qty_scaled);
        true
    }))
    .await;
    let place = bid("o-0", 5).cid(7).tag("tag").user("user").post_only(true).stamp(Stamp::now(3));
    send(&runtime, place.time_in_force(TimeInForce::Day)).await.unwrap();
    let first = runtime.submit(Request::replace(ACCOUNT, "o-1", "o-0").qty_scaled(8)).await;
    let second = Request::replace(ACCOUNT, "o-2", "o-1").price_scaled(PRICE_SCALED + 10);
    send(&runtime, second).await.unwrap();
    first.unwrap().await.unwrap();
    sell(&simulator, 1);

    let mut events = Vec::new();
    for kind in [EventKind::Accepted, EventKind::Replaced, EventKind::Replaced, EventKind::Fill] {
        let event = next_event(&mut updates).await;
        assert_eq!(event.kind, kind);
        runtime.written(&event.trace, 3);
        events.push(event);
    }
    assert_eq!(events[2].related.as_ref().unwrap().order_id, "o-1");
    let (fill, order) = (&events[3], &events[3].order);
    assert_eq!((fill.last_qty_scaled, fill.last_price_scaled), (1, PRICE_SCALED + 10));
    assert_eq!((order.cid, &*order.tag, &*order.user), (Some(7), "tag", "user"));
    assert_eq!((order.post_only, order.time_in_force), (true, TimeInForce::Day));
    assert_eq!((order.qty_scaled, order.leaves_qty_scaled), (8, 7));

    let open = runtime.open_orders(OpenOrdersQuery::new(ACCOUNT)).await.unwrap();
    assert_eq!((open.total, &open.items[0].order(None).unwrap()), (1, order));
    assert_eq!(open.items[0].order(Some("o-0")).unwrap().state, OrderState::Replaced);
    assert_eq!(open.items[0].order(Some("o-9")).unwrap_err().code, Code::NotFound);
    for query in [
        ChainQuery::Open(Some(ACCOUNT.into())),
        ChainQuery::OrderId("o-1".into()),
        ChainQuery::ExchangeOrderId(order.exchange_order_id.clone()),
        ChainQuery::Cid { account: ACCOUNT.into(), cid: 7 },
        ChainQuery::All,
    ] {
        assert_eq!(runtime.chains(query).await.unwrap(), open.items);
    }
    assert_eq!(runtime.chains(ChainQuery::Overdue { before_unix_ns: i64::MAX }).await, Ok(vec![]));

    let all = HistoryQuery::new(ACCOUNT);
    let replaced = HistoryQuery { states: vec![OrderState::Replaced], limit: 1, ..all.clone() };
    let page = runtime.order_history(replaced).await.unwrap();
    assert_eq!((page.total, page.items.len(), &*page.items[0].order_id), (2, 1, "o-0"));
    assert_eq!(runtime.fills(all.clone()).await.unwrap().items[0].id, fill.id);
    for (since_unix_ns, total) in [(fill.event_unix_ns, 1), (fill.event_unix_ns + 1, 0)] {
        let query = HistoryQuery { since_unix_ns: Some(since_unix_ns), ..all.clone() };
        assert_eq!(runtime.fills_by_time(query).await.unwrap().total, total);
    }

    let sequence = runtime.note(ACCOUNT, b"\xFF\0note").await.unwrap();
    let replayed = runtime.replay(ACCOUNT, events[2].sequence, 0).await.unwrap();
    assert_eq!((&replayed[0].id, replayed[1].sequence), (&fill.id, sequence));
    assert_eq!(replayed[1].note.as_deref(), Some(&b"\xFF\0note"[..]));
    assert_eq!(runtime.replay(ACCOUNT, u64::MAX, 0).await.unwrap_err().code, Code::OutOfRange);

    send(&runtime, Request::cancel(ACCOUNT, "").cid(7)).await.unwrap();
    assert_eq!(next_event(&mut updates).await.kind, EventKind::Canceled);
    assert_eq!(runtime.explain(ExplainQuery::Slowest(5)).await.unwrap().len(), 1);
    runtime.stop().await.unwrap();
    let exposures = exposures.lock().unwrap().clone();
    assert_eq!((exposures[0], exposures.last()), (5, Some(&0)));

    let timings = options(&simulator).explain(ExplainQuery::Order("o-2".into())).await.unwrap();
    assert_eq!((timings.len(), timings[0].answer), (3, Some(EventKind::Accepted)));
    assert!(timings[0].read_unix_ns < timings[0].written_unix_ns);
}

#[tokio::test]
async fn a_refusal_keeps_its_code_and_its_words() {
    let simulator = Simulator::start();
    let options = options(&simulator).margin(|exposure| exposure.qty_scaled < 100);
    let (runtime, mut updates) = started(options).await;
    let unpriced = Request::place(ACCOUNT, "a", SYMBOL, Side::Sell).qty_scaled(1);
    simulator.control(
        json!({"op": "fault", "method": "insert", "action": "fail", "code": "InvalidArgument"}),
    );
    for (request, code, words) in [
        (bid("b", 100), Code::FailedPrecondition, "margin"),
        (unpriced, Code::InvalidArgument, "price_scaled"),
        (bid("c", 1).price_scaled(1), Code::InvalidArgument, "tick"),
        (Request::cancel(ACCOUNT, "none"), Code::NotFound, "order"),
        (bid("d", 1), Code::InvalidArgument, ""),
    ] {
        let error = send(&runtime, request).await.unwrap_err();
        assert!(error.code == code && error.message.contains(words), "{error}");
    }
    assert_eq!(next_event(&mut updates).await.reject_reason, RejectReason::InsufficientMargin);
}

#[test]
fn an_unknown_number_is_read_as_the_headers_say() {
    assert_eq!(Code::from(99), Code::Unknown);
    assert_eq!(Role::from(99), Role::Standby);
    assert_eq!(LogLevel::from(99), LogLevel::Error);
    assert_eq!(OrderState::from(99), OrderState::Unspecified);
    assert_eq!(EventKind::from(99), EventKind::Other(99));
    assert_eq!(i32::from(Step::from(99)), 99);
}

#[tokio::test]
async fn after_a_panic_in_the_margin_callback_only_cancels_are_taken() {
    let simulator = Simulator::start();
    let options = options(&simulator).margin(|exposure| exposure.qty_scaled != 13 || panic!("13"));
    let (runtime, _updates) = started(options.log(|_, _| panic!("in the log too"))).await;
    send(&runtime, bid("a", 1)).await.unwrap();
    assert_eq!(send(&runtime, bid("b", 13)).await.unwrap_err().code, Code::FailedPrecondition);
    assert_eq!(send(&runtime, bid("c", 1)).await.unwrap_err().code, Code::Unavailable);
    assert!(runtime.ready().await.unwrap_err().message.contains("margin callback panicked: 13"));
    runtime.submit(Request::cancel_all(ACCOUNT)).await.unwrap();
    runtime.stop().await.unwrap();
    assert_eq!(simulator.control(json!({"op": "orders", "open": true}))["orders"], json!([]));
}

#[tokio::test]
async fn a_stop_that_leaves_an_order_live_says_so_and_its_reply_is_unknown() {
    let simulator = Simulator::start();
    let (runtime, mut updates) = started(options(&simulator).stop_timeout(Duration::ZERO)).await;
    send(&runtime, bid("a", 1)).await.unwrap();
    next_event(&mut updates).await;
    simulator.control(json!({"op": "fault", "method": "cancel", "action": "hang", "count": 100}));
    simulator.control(json!({"op": "fault", "method": "insert", "action": "hang"}));
    runtime.submit(Request::cancel_all(ACCOUNT)).await.unwrap();
    let reply = runtime.submit(bid("b", 1)).await.unwrap();
    let error = runtime.stop().await.unwrap_err();
    assert!(error.message.starts_with("orders may still be live: 1 "), "{error}");
    assert_eq!(reply.await.unwrap_err().code, Code::DeadlineExceeded);
    assert_eq!(updates.next().await, Err(error));
}

#[tokio::test]
async fn a_seeded_order_is_traded_like_any_other() {
    let simulator = Simulator::start();
    let (runtime, mut updates) = started(options(&simulator)).await;
    simulator.control(json!({"op": "publishing", "hold": true}));
    let placed = simulator.control(json!({
        "op": "insert", "account": ACCOUNT, "symbol": SYMBOL, "side": "buy", "clord_id": "old",
        "qty_scaled": 4, "price_scaled": PRICE_SCALED,
    }));
    let version = Version {
        order_id: "old".into(),
        status: VersionStatus::Live,
        qty_scaled: 4,
        price_scaled: PRICE_SCALED,
        time_in_force: TimeInForce::Gtc,
        ..Version::default()
    };
    let record = ChainRecord {
        chain_id: "old".into(),
        exchange_order_id: placed["order_ids"][0].as_str().unwrap().into(),
        account: ACCOUNT.into(),
        symbol: SYMBOL.into(),
        side: Side::Buy,
        state: OrderState::Accepted,
        cid: Some(9),
        versions: vec![version],
        ..ChainRecord::default()
    };
    runtime.seed(record).await.unwrap();
    simulator.control(json!({"op": "publishing", "hold": false}));
    send(&runtime, Request::cancel(ACCOUNT, "").cid(9)).await.unwrap();
    let event = next_event(&mut updates).await;
    assert_eq!((event.kind, &*event.order.order_id), (EventKind::Canceled, "old"));
}
