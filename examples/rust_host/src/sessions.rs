//! Sessions: a line of JSON for each request, and one back for each reply and each event.
//!
//! The stamp at the read and `Runtime::written` at the write are all that the `og_ws_*` and
//! `og_dropcopy_to_ws_ms` series need.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use ackline::{Event, Runtime, Stamp, Trace};
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::TcpListener;
use tokio::net::tcp::{OwnedReadHalf, OwnedWriteHalf};
use tokio::sync::{mpsc, oneshot};

use crate::Outcome;
use crate::orders::{Orders, invalid, refusal};

const MAX_QUEUED_LINES: usize = 4096;
const MAX_LINE_BYTES: u64 = 4096;

type Line = (Value, Option<Trace>);

struct Session {
    lines: mpsc::Sender<Line>,
    /// Dropping it ends the session, even in the middle of a write.
    _open: oneshot::Sender<()>,
}

pub struct Sessions {
    runtime: Runtime,
    open: Mutex<HashMap<u64, Session>>,
}

impl Sessions {
    pub fn new(runtime: Runtime) -> Arc<Self> {
        Arc::new(Self { runtime, open: Mutex::default() })
    }

    /// A session that is too far behind is closed, so that it neither stalls the rest nor misses
    /// an event unawares.
    pub fn send(&self, event: &Event) {
        let line = json!({
            "event": format!("{:?}", event.kind),
            "id": event.id,
            "order_id": event.order.order_id,
            "price_scaled": event.order.price_scaled,
            "cum_qty_scaled": event.order.cum_qty_scaled,
            "text": event.text,
        });
        let mut open = self.open.lock().unwrap();
        open.retain(|_, session| session.lines.try_send((line.clone(), Some(event.trace))).is_ok());
        if !open.contains_key(&event.stamp.session) {
            self.runtime.written_at(&event.trace, event.stamp.session, None);
        }
    }

    pub async fn serve(self: Arc<Self>, port: TcpListener, orders: Arc<Orders>) -> Outcome {
        for id in 1.. {
            let (socket, _) = port.accept().await?;
            let _ = socket.set_nodelay(true);
            let (input, output) = socket.into_split();
            let (lines, queued) = mpsc::channel(MAX_QUEUED_LINES);
            let (_open, closed) = oneshot::channel();
            self.open.lock().unwrap().insert(id, Session { lines: lines.clone(), _open });
            let (sessions, orders) = (self.clone(), orders.clone());
            tokio::spawn(async move {
                tokio::select! {
                    _ = read(id, input, &orders, lines) => {}
                    _ = write(id, output, &orders.runtime, queued) => {}
                    _ = closed => {}
                }
                sessions.open.lock().unwrap().remove(&id);
                if let Err(error) = orders.cancel_those_of(id).await {
                    eprintln!("session {id} has closed, and its orders may be live: {error}");
                }
            });
        }
        Ok(())
    }
}

async fn read(
    id: u64,
    input: OwnedReadHalf,
    orders: &Orders,
    lines: mpsc::Sender<Line>,
) -> Outcome {
    let (mut input, mut line) = (BufReader::new(input), String::new());
    loop {
        line.clear();
        (&mut input).take(MAX_LINE_BYTES).read_line(&mut line).await?;
        if !line.ends_with('\n') {
            return Ok(());
        }
        let stamp = Stamp::now(id);
        let place_in_queue = lines.clone().reserve_owned().await?;
        let submitted = match serde_json::from_str(&line) {
            Ok(message) => orders.submit(message, stamp).await,
            Err(cause) => Err(invalid(cause)),
        };
        // The next request is read before this one's reply, so replaces can be stacked.
        tokio::spawn(async move {
            let reply = match submitted {
                Ok((order_id, reply)) => {
                    let mut reply =
                        reply.await.map_or_else(|error| refusal(&error), |()| json!({}));
                    reply["order_id"] = order_id.into();
                    reply
                }
                Err(error) => refusal(&error),
            };
            place_in_queue.send((json!({"reply": reply}), None));
        });
    }
}

async fn write(
    id: u64,
    mut output: OwnedWriteHalf,
    runtime: &Runtime,
    mut queued: mpsc::Receiver<Line>,
) -> Outcome {
    while let Some((line, trace)) = queued.recv().await {
        output.write_all(format!("{line}\n").as_bytes()).await?;
        if let Some(trace) = trace {
            runtime.written(&trace, id);
        }
    }
    Ok(())
}
