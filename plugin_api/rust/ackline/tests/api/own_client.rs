//! Orders through the host's own client, which here speaks to the simulator's control socket.

use std::sync::Arc;

use crate::*;

fn found(order: &Value) -> Execution {
    let text = |key| order[key].as_str().unwrap().to_owned();
    let number = |key| order[key].as_i64().unwrap();
    Execution {
        exchange_order_id: text("order_id"),
        clord_id: text("clord_id"),
        account: text("account"),
        symbol: text("symbol"),
        side: Side::Buy,
        order_state: OrderState::Accepted,
        time_in_force: TimeInForce::Gtc,
        price_scaled: number("price_scaled"),
        order_qty_scaled: number("qty_scaled"),
        leaves_qty_scaled: number("leaves_qty_scaled"),
        ..Execution::default()
    }
}

fn insert(simulator: &Simulator, clord_id: &str, qty_scaled: i64) -> String {
    let placed = simulator.control(json!({
        "op": "insert", "account": ACCOUNT, "symbol": SYMBOL, "side": "buy", "clord_id": clord_id,
        "qty_scaled": qty_scaled, "price_scaled": PRICE_SCALED,
    }));
    placed["order_ids"][0].as_str().unwrap().into()
}

async fn call(simulator: Arc<Simulator>, command: Command) -> Result<Answer, Failure> {
    let mut answer = Answer::default();
    match command.kind {
        CommandKind::Insert if command.clord_id == "unsent" => {
            return Err(Failure::NotSent(Error::new(Code::Unavailable, "no connection")));
        }
        CommandKind::Insert => {
            answer.exchange_order_id = insert(&simulator, &command.clord_id, command.qty_scaled);
            assert_ne!(command.clord_id, "panic");
        }
        CommandKind::Cancel => {
            simulator.control(json!({"op": "cancel", "order_id": command.exchange_order_id}));
        }
        CommandKind::Snapshot => {
            let cursor: u64 = command.page_token.parse().unwrap_or(0);
            let page = simulator
                .control(json!({"op": "orders", "open": true, "limit": 1, "cursor": cursor}));
            answer.found = page["orders"].as_array().unwrap().iter().map(found).collect();
            if page["more"] == true {
                answer.next_page_token = page["cursor"].to_string();
            }
        }
        _ => return Err(Error::new(Code::Unimplemented, "not in this test").into()),
    }
    Ok(answer)
}

#[tokio::test]
async fn each_command_is_completed_with_what_is_known_of_its_effect() {
    let simulator = Arc::new(Simulator::start());
    insert(&simulator, "earlier-1", 2);
    insert(&simulator, "earlier-2", 3);
    simulator.control(json!({"op": "flush"}));
    let config = Config { entry: None, ..config(&simulator) };
    let clientless = Options::new(&config).unwrap().start().await.unwrap_err();
    assert_eq!(clientless.code, Code::InvalidArgument);

    let exchange = simulator.clone();
    let client = move |command| call(exchange.clone(), command);
    let (runtime, _updates) = started(Options::new(&config).unwrap().client(client)).await;
    assert_eq!(runtime.open_orders(OpenOrdersQuery::new(ACCOUNT)).await.unwrap().total, 2);
    send(&runtime, bid("a", 1)).await.unwrap();
    assert_eq!(send(&runtime, bid("unsent", 1)).await.unwrap_err().code, Code::Unavailable);
    // With its ack held back, nothing says that this one has reached the exchange.
    simulator.control(json!({"op": "publishing", "hold": true}));
    assert_eq!(send(&runtime, bid("panic", 1)).await.unwrap_err().code, Code::DeadlineExceeded);
    simulator.control(json!({"op": "publishing", "hold": false}));

    runtime.submit(Request::cancel_all(ACCOUNT)).await.unwrap();
    runtime.stop().await.unwrap();
    let orders = simulator.control(json!({"op": "orders"}))["orders"].take();
    let states: Vec<_> = orders.as_array().unwrap().iter().map(|order| &order["state"]).collect();
    assert_eq!(states, ["canceled"; 4]);
}
