//! A feed that plays a file, in which each line is an execution's id or a fault. Its token counts
//! the lines that it has played.

use std::path::PathBuf;
use std::time::Duration;

use ackline::config::Schema;
use ackline::plugin::{Feed, Host, Sink};
use ackline::{Batch, Code, Error, Execution, Result};

#[derive(serde::Deserialize)]
struct Scripted {
    script: PathBuf,
}

fn played(token: &[u8]) -> Option<usize> {
    std::str::from_utf8(token).ok()?.strip_prefix("line ")?.parse().ok()
}

impl Feed for Scripted {
    const NAME: &std::ffi::CStr = c"scripted";
    const EXAMPLE_CONFIG: &std::ffi::CStr = cr#"{"script": "/dev/null"}"#;
    type Settings = Self;

    fn create(settings: Self, _: Schema, host: &Host) -> Result<Self> {
        assert!(!settings.script.ends_with("panic"), "in create");
        Ok(Self { script: host.base_dir().join(settings.script) })
    }

    fn is_own_token(token: &[u8]) -> bool {
        played(token).is_some()
    }

    async fn run(&self, token: &[u8], sink: &mut Sink) -> Result<()> {
        let script = std::fs::read_to_string(&self.script).unwrap();
        let mut count = played(token).unwrap_or(script.lines().count());
        sink.send(Batch::default(), format!("line {count}")).await;
        for id in script.lines().skip(count) {
            count += 1;
            match id {
                "panic" => panic!("at line {count}"),
                "gap" => return Err(Error::new(Code::OutOfRange, "history was lost")),
                "silence" => std::future::pending().await,
                _ => {}
            }
            let (id, transact_unix_ns) = (id.into(), count as i64);
            let executions = vec![Execution { id, transact_unix_ns, ..Execution::default() }];
            sink.send(Batch { executions, ..Batch::default() }, format!("line {count}")).await;
        }
        loop {
            tokio::time::sleep(Duration::from_millis(100)).await;
            sink.send(Batch::default(), format!("line {count}")).await;
        }
    }

    fn timeouts(&self) -> ackline::plugin::Timeouts {
        ackline::plugin::Timeouts { idle: Duration::from_secs(3), ..Default::default() }
    }
}

ackline::export_feed!(Scripted);
