//! The simulator's drop copy as a feed: `"feed_rust": {"target": "HOST:PORT"}`.
//!
//! `grpc` and `messages` stand for the client that a platform has already. This file is what it
//! takes to make a feed of it.

mod grpc;
mod messages;

use std::ffi::CStr;

use ackline::config::Schema;
use ackline::plugin::{BusOffsets, Feed, FeedSchema, Host, Sink};
use ackline::{Batch, Code, Error, Result};

const METHOD: &str = "/connamara.ep3.v1beta1.DropCopyAPI/CreateDropCopySubscription";

#[derive(serde::Deserialize)]
struct Settings {
    target: String,
}

struct DropCopy {
    target: String,
    descriptor_set: Vec<u8>,
}

impl Feed for DropCopy {
    const NAME: &CStr = c"rust";
    const EXAMPLE_CONFIG: &CStr = cr#"{"target": "127.0.0.1:0"}"#;
    const BUS_OFFSETS: Option<BusOffsets> = Some(bus_offsets);
    type Settings = Settings;

    fn create(settings: Settings, schema: Schema, host: &Host) -> Result<Self> {
        let mut descriptor_set = Vec::new();
        if let Some(path) = schema.descriptor_set.map(|path| host.base_dir().join(path)) {
            let unreadable =
                |cause| Error::new(Code::InvalidArgument, format!("{path:?}: {cause}"));
            descriptor_set = std::fs::read(&path).map_err(unreadable)?;
        }
        Ok(Self { target: settings.target, descriptor_set })
    }

    fn is_own_token(token: &[u8]) -> bool {
        bus_offsets(token).is_some()
    }

    async fn run(&self, token: &[u8], sink: &mut Sink) -> Result<()> {
        let request = messages::Request { resume_token: token.into() };
        let mut stream = grpc::Stream::open(&self.target, METHOD, &request).await?;
        // A batch may come in parts. If the stream ends between them, it comes again whole.
        let (mut batch, mut parts) = (Batch::default(), 0);
        while let Some(part) = stream.next::<messages::Response>().await? {
            if part.batch_index != parts {
                let problem = format!("part {} came where {parts} was due", part.batch_index);
                return Err(Error::new(Code::DataLoss, problem));
            }
            for native in part.executions {
                batch.executions.push(messages::execution(native)?);
            }
            for native in part.cancel_rejects {
                batch.cancel_rejects.push(messages::cancel_reject(native)?);
            }
            parts += 1;
            if parts >= part.batch_count {
                sink.send(std::mem::take(&mut batch), part.resume_token).await;
                parts = 0;
            }
        }
        Ok(())
    }

    fn schema(&self) -> FeedSchema {
        FeedSchema {
            descriptor_set: self.descriptor_set.clone(),
            execution_type: "connamara.ep3.v1beta1.Execution".into(),
            cancel_reject_type: "connamara.ep3.v1beta1.CancelReject".into(),
            order_path: vec![messages::ORDER_FIELD],
            other_term_paths: messages::OTHER_TERM_FIELDS.map(|field| vec![field]).into(),
        }
    }
}

/// The token is pairs of a 4-byte partition and an 8-byte offset.
fn bus_offsets(token: &[u8]) -> Option<Vec<i64>> {
    let offset = |(pair, expected): (&[u8], u32)| {
        let offset =
            i64::from_be_bytes(pair.strip_prefix(&expected.to_be_bytes())?.try_into().ok()?);
        (offset >= 0).then_some(offset)
    };
    token.chunks(12).zip(0..).map(offset).collect()
}

ackline::export_feed!(DropCopy);
