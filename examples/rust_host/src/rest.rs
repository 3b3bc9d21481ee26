//! `POST /orders`, with a session's request as its body. The runtime cannot see a REST request, so
//! the host records that series itself.

use std::collections::HashMap;
use std::convert::Infallible;
use std::sync::Arc;
use std::time::Instant;

use ackline::{Code, Metric, MetricKind, Stamp};
use http_body_util::{BodyExt, Limited};
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper::{Method, Request, Response, StatusCode};
use hyper_util::rt::TokioIo;
use serde_json::{Value, json};
use tokio::net::TcpListener;

use crate::Outcome;
use crate::orders::{Orders, invalid, refusal};

const ROUTE: &str = "/orders";
const MAX_BODY_BYTES: usize = 4096;
const STATUSES: [u16; 7] = [200, 400, 404, 409, 429, 503, 504];

fn status_of(code: Code) -> u16 {
    match code {
        Code::NotFound => 404,
        Code::Aborted => 409,
        Code::ResourceExhausted => 429,
        Code::Unavailable | Code::Internal => 503,
        Code::DeadlineExceeded => 504,
        _ => 400,
    }
}

async fn carry_out(orders: &Orders, body: Incoming) -> (u16, Value) {
    let submitted = async {
        let body = Limited::new(body, MAX_BODY_BYTES).collect().await.map_err(invalid)?;
        let message = serde_json::from_slice(&body.to_bytes()).map_err(invalid)?;
        orders.submit(message, Stamp::default()).await
    };
    let (order_id, outcome) = match submitted.await {
        Ok((order_id, reply)) => (Some(order_id), reply.await),
        Err(error) => (None, Err(error)),
    };
    let (status, mut body) = match outcome {
        Ok(()) => (200, json!({})),
        Err(error) => (status_of(error.code), refusal(&error)),
    };
    body["order_id"] = order_id.into();
    (status, body)
}

async fn respond(
    orders: &Orders,
    latencies: &HashMap<u16, Metric>,
    request: Request<Incoming>,
) -> Result<Response<String>, Infallible> {
    let start = Instant::now();
    let (mut status, mut body) = (404, json!({"error": "the only route is POST /orders"}));
    if request.method() == Method::POST && request.uri().path() == ROUTE {
        (status, body) = carry_out(orders, request.into_body()).await;
        latencies[&status].record(start.elapsed().as_secs_f64() * 1e3);
    }
    let mut response = Response::new(body.to_string());
    *response.status_mut() = StatusCode::from_u16(status).expect("one of STATUSES");
    Ok(response)
}

pub async fn serve(port: TcpListener, orders: Arc<Orders>) -> Outcome {
    let open = |status: u16| {
        let name = "og_rest_request_to_response_ms";
        let help = "From the start of a REST order request to its response";
        let labels = [("route", ROUTE), ("status", &status.to_string())];
        Ok((status, orders.runtime.metric(MetricKind::Latency, name, help, &labels)?))
    };
    let latencies = Arc::new(STATUSES.into_iter().map(open).collect::<ackline::Result<_>>()?);
    loop {
        let (socket, _) = port.accept().await?;
        let (orders, latencies) = (orders.clone(), Arc::clone(&latencies));
        tokio::spawn(async move {
            let service = service_fn(|request| respond(&orders, &latencies, request));
            http1::Builder::new().serve_connection(TokioIo::new(socket), service).await
        });
    }
}
