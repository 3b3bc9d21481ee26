//! Carries out commands on `ackline-sim`, through its control socket. A real host puts its own EP3
//! gRPC client here.

use std::time::Duration;

use ackline::{command, side, state, status, Answer, Command, Error, Order, Result};
use serde_json::{json, Value};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::net::UnixStream;

const DEADLINE: Duration = Duration::from_secs(30);

async fn exchange_lines(socket: &str, request: &Value) -> std::io::Result<Value> {
    let mut link = UnixStream::connect(socket).await?;
    link.write_all(format!("{request}\n").as_bytes()).await?;
    let mut line = String::new();
    BufReader::new(link).read_line(&mut line).await?;
    Ok(serde_json::from_str(&line)?)
}

// UNAVAILABLE tells the runtime that the request may or may not have taken effect.
async fn ask(socket: &str, request: Value) -> Result<Value> {
    let reply = tokio::time::timeout(DEADLINE, exchange_lines(socket, &request))
        .await
        .map_err(|late| Error::new(status::UNAVAILABLE, late))?
        .map_err(|broken| Error::new(status::UNAVAILABLE, broken))?;
    match reply["error"].as_str() {
        Some(refusal) => Err(Error::new(status::INVALID_ARGUMENT, refusal)),
        None => Ok(reply),
    }
}

fn order_from(found: &Value) -> Order {
    let text = |key| found[key].as_str().unwrap_or_default().to_string();
    let number = |key| found[key].as_i64().unwrap_or_default();
    Order {
        exchange_order_id: text("order_id"),
        clord_id: text("clord_id"),
        account: text("account"),
        symbol: text("symbol"),
        state: match text("state").as_str() {
            "partially_filled" => state::PARTIALLY_FILLED,
            "filled" => state::FILLED,
            "canceled" => state::CANCELED,
            "rejected" => state::REJECTED,
            "expired" => state::EXPIRED,
            "done_for_day" => state::DONE_FOR_DAY,
            _ => state::ACCEPTED,
        },
        side: if found["side"] == "buy" {
            side::BUY
        } else {
            side::SELL
        },
        price_scaled: number("price_scaled"),
        qty_scaled: number("qty_scaled"),
        cum_qty_scaled: number("cum_qty_scaled"),
        leaves_qty_scaled: number("leaves_qty_scaled"),
        ..Order::default()
    }
}

async fn search(socket: &str, account: &str, command: &Command) -> Result<Answer> {
    let mut request = json!({"op": "orders", "accounts": [account]});
    if command.kind == command::SNAPSHOT {
        request["open"] = true.into();
    }
    let order = &command.order;
    for (key, id) in [
        ("order_id", &order.exchange_order_id),
        ("clord_id", &order.clord_id),
    ] {
        if !id.is_empty() {
            request[key] = id.as_str().into();
        }
    }
    if let Ok(cursor) = command.page_token.parse::<u64>() {
        request["cursor"] = cursor.into();
    }
    let page = ask(socket, request).await?;
    let orders = page["orders"].as_array().into_iter().flatten();
    let mut answer = Answer {
        orders: orders.map(order_from).collect(),
        ..Answer::default()
    };
    if page["more"] == true {
        answer.next_page_token = page["cursor"].to_string();
    }
    Ok(answer)
}

pub async fn carry_out(socket: &str, account: &str, command: &Command) -> Result<Answer> {
    let order = &command.order;
    let request = match command.kind {
        command::INSERT => json!({
            "op": "insert", "account": order.account, "symbol": order.symbol,
            "side": if order.side == side::BUY { "buy" } else { "sell" },
            "clord_id": order.clord_id, "time_in_force": "gtc",
            "price_scaled": order.price_scaled, "qty_scaled": order.qty_scaled,
        }),
        command::REPLACE => json!({
            "op": "replace", "order_id": order.exchange_order_id,
            "clord_id": order.clord_id, "time_in_force": "gtc",
            "price_scaled": order.price_scaled, "qty_scaled": order.qty_scaled,
        }),
        command::CANCEL => json!({"op": "cancel", "order_id": order.exchange_order_id}),
        command::SNAPSHOT | command::LOOKUP => return search(socket, account, command).await,
        _ => return Err(Error::new(status::UNIMPLEMENTED, "unknown command")),
    };
    let reply = ask(socket, request).await?;
    let exchange_order_id = reply["order_ids"][0].as_str().unwrap_or_default().into();
    Ok(Answer {
        exchange_order_id,
        ..Answer::default()
    })
}
