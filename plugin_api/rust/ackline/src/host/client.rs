//! Orders through the host's own EP3 client, in the place of an entry plugin.

use std::collections::HashMap;
use std::pin::Pin;
use std::sync::Arc;

use ackline_sys::{ackline_completion, ackline_execution};
use tokio::task::{Id, JoinSet};

use crate::abi::{lend, mirror};
use crate::*;

mirror! {
    /// One call to make to the exchange, once. A replace restates every term. A search is narrowed
    /// by each of its ids and times that is set.
    Command from ackline_command {
        kind: CommandKind,
        command_id: u64,
        chain_id: String,
        clord_id: String,
        exchange_order_id: String,
        account: String,
        user: String,
        symbol: String,
        price_scaled: i64,
        qty_scaled: i64,
        side: Side,
        time_in_force: TimeInForce,
        self_trade_prevention: SelfTradePrevention,
        reprice: Reprice,
        post_only: bool,
        /// The kind of request that it serves.
        request_kind: RequestKind,
        stamp: Stamp,
        since_unix_ns: i64,
        /// Inclusive, or 0 for no bound.
        until_unix_ns: i64,
        page_token: String,
    }
}

/// What the exchange returned for a [`Command`].
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Answer {
    /// Of an insert.
    pub exchange_order_id: String,
    /// Of a search: its orders, or its executions.
    pub found: Vec<Execution>,
    /// Empty on the last page.
    pub next_page_token: String,
}

/// Why a [`Command`] has no [`Answer`].
#[derive(Clone, Debug, PartialEq)]
pub enum Failure {
    /// The call's own status. `Cancelled`, `Unknown`, `DeadlineExceeded`, `Internal`, `Unavailable`
    /// and `DataLoss` leave its effect unknown, and the runtime finds out. The others are refusals.
    Call(Error),
    /// You are sure that no byte of it left.
    NotSent(Error),
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self::Call(error)
    }
}

pub(super) type Outcome = Result<Answer, Failure>;
pub(super) type Client =
    Arc<dyn Fn(Command) -> Pin<Box<dyn Future<Output = Outcome> + Send>> + Send + Sync>;

/// The calls under way, each in a task of its own. Dropping it abandons them.
#[derive(Default)]
pub(super) struct Calls {
    tasks: JoinSet<Outcome>,
    command_ids: HashMap<Id, u64>,
}

impl Calls {
    pub fn start(&mut self, client: Client, command: Command) {
        let command_id = command.command_id;
        let task = self.tasks.spawn(async move {
            if let CommandKind::Other(kind) = command.kind {
                let problem = format!("unknown kind of command {kind}");
                return Err(Failure::NotSent(Error::new(Code::Unimplemented, problem)));
            }
            client(command).await
        });
        self.command_ids.insert(task.id(), command_id);
    }

    /// The next command to end, with its id. One that panicked may have reached the exchange.
    pub async fn next(&mut self) -> Option<(u64, Outcome)> {
        let (task, outcome) = match self.tasks.join_next_with_id().await? {
            Ok(ended) => ended,
            Err(panic) => (panic.id(), Err(Error::new(Code::Internal, panic).into())),
        };
        Some((self.command_ids.remove(&task)?, outcome))
    }
}

pub(super) fn lend_completion<T>(
    command_id: u64,
    outcome: &Outcome,
    call: impl FnOnce(&ackline_completion) -> T,
) -> T {
    let blank = ackline_completion { command_id, ..Default::default() };
    match outcome {
        Ok(answer) => {
            let found: Vec<_> = answer.found.iter().map(Execution::lend).collect();
            call(&ackline_completion {
                exchange_order_id: lend(&answer.exchange_order_id),
                orders: found.as_ptr(),
                order_count: found.len(),
                order_stride: size_of::<ackline_execution>(),
                next_page_token: lend(&answer.next_page_token),
                ..blank
            })
        }
        Err(failure @ (Failure::Call(error) | Failure::NotSent(error))) => {
            call(&ackline_completion {
                status: error.code.into(),
                message: lend(&error.message),
                not_sent: matches!(failure, Failure::NotSent(_)).into(),
                ..blank
            })
        }
    }
}
