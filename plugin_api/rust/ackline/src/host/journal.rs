//! Reads the journal, on tokio's blocking threads. With none, these fail with `FailedPrecondition`.

use ackline_sys::*;

use super::library::{blocking, visited};
use super::{Options, Runtime};
use crate::abi::{lend, mirror};
use crate::{Event, EventKind, Order, OrderState, Result, Step};

#[derive(Clone, Debug, PartialEq)]
pub struct Page<T> {
    pub items: Vec<T>,
    /// The count before the offset and the limit.
    pub total: u64,
}

/// Every filter but `account` may be left unset.
#[derive(Clone, Debug, PartialEq)]
pub struct HistoryQuery {
    pub account: String,
    pub symbol: Option<String>,
    /// At most 1,000.
    pub order_ids: Vec<String>,
    pub cid: Option<u64>,
    pub states: Vec<OrderState>,
    /// Inclusive.
    pub since_unix_ns: Option<i64>,
    /// Exclusive.
    pub until_unix_ns: Option<i64>,
    pub newest_first: bool,
    pub offset: u64,
    /// 0 for all.
    pub limit: u64,
}

impl HistoryQuery {
    /// The account's first 100.
    pub fn new(account: &str) -> Self {
        Self {
            account: account.into(),
            symbol: None,
            order_ids: Vec::new(),
            cid: None,
            states: Vec::new(),
            since_unix_ns: None,
            until_unix_ns: None,
            newest_first: false,
            offset: 0,
            limit: 100,
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum ExplainQuery {
    /// Every version of the order that has a version with this id, oldest first.
    Order(String),
    /// The slowest version of each of this many recent orders, the worst first.
    Slowest(u32),
}

impl ExplainQuery {
    fn lend(&self) -> ackline_explain_query {
        let (order_id, slowest) = match self {
            Self::Order(order_id) => (lend(order_id), 0),
            Self::Slowest(count) => (lend(""), *count),
        };
        ackline_explain_query { order_id, slowest, ..Default::default() }
    }
}

mirror! {
    /// One version's steps. A time is 0 if the step did not happen. See `docs/explain.md`.
    Timing from ackline_timing {
        order_id: String,
        chain_id: String,
        /// The one that brought the answer, or empty.
        feed: String,
        sequence: u64,
        read_unix_ns: i64,
        sent_unix_ns: i64,
        returned_unix_ns: i64,
        /// By the exchange's clock.
        transact_unix_ns: i64,
        arrived_unix_ns: i64,
        answered_unix_ns: i64,
        written_unix_ns: i64,
        total_ns: i64,
        costliest_ns: i64,
        costliest_step: Step,
    } with |raw| {
        answer: Option<EventKind> = (raw.answer != 0).then(|| raw.answer.into()),
    }
}

impl Runtime {
    /// Each answered version's latest state, by the time of its receipt.
    pub async fn order_history(&self, query: HistoryQuery) -> Result<Page<Order>> {
        let Page { items, total } = self.history(ACKLINE_HISTORY_ORDERS, query).await?;
        Ok(Page { items: items.into_iter().map(|event| event.order).collect(), total })
    }

    /// Fills by sequence. The query's times bound their orders' receipt.
    pub async fn fills(&self, query: HistoryQuery) -> Result<Page<Event>> {
        self.history(ACKLINE_HISTORY_FILLS, query).await
    }

    /// Fills by their own time, which the query's times bound.
    pub async fn fills_by_time(&self, query: HistoryQuery) -> Result<Page<Event>> {
        self.history(ACKLINE_HISTORY_FILLS_BY_TIME, query).await
    }

    async fn history(&self, select: i32, query: HistoryQuery) -> Result<Page<Event>> {
        let read = move |runtime| {
            let order_ids: Vec<_> = query.order_ids.iter().map(lend).collect();
            let raw = ackline_history_query {
                select,
                account: lend(&query.account),
                symbol: lend(query.symbol.as_deref().unwrap_or("")),
                order_ids: order_ids.as_ptr(),
                order_id_count: order_ids.len(),
                cid: query.cid.unwrap_or(0),
                has_cid: query.cid.is_some().into(),
                newest_first: query.newest_first.into(),
                states: query.states.iter().fold(0, |bits, &state| bits | (1 << i32::from(state))),
                since_unix_ns: query.since_unix_ns.unwrap_or(0),
                until_unix_ns: query.until_unix_ns.unwrap_or(0),
                offset: query.offset,
                limit: query.limit,
                ..Default::default()
            };
            let mut total = 0;
            // SAFETY: any thread may call it, and the query outlives the call.
            let items = visited(|visit, context, error| unsafe {
                ackline_runtime_history(runtime, &raw, visit, context, &mut total, error)
            })?;
            Ok(Page { items, total })
        };
        self.shared.with_blocking(read).await
    }

    /// The account's events and notes after that sequence, in order. A `limit` of 0 is none. Fails
    /// with `OutOfRange` if they are no longer all kept.
    pub async fn replay(
        &self,
        account: &str,
        after_sequence: u64,
        limit: u64,
    ) -> Result<Vec<Event>> {
        let account = account.to_owned();
        let read = move |runtime| {
            let account = lend(&account);
            let raw = ackline_replay_query { account, after_sequence, limit, ..Default::default() };
            // SAFETY: as in `history`.
            visited(|visit, context, error| unsafe {
                ackline_runtime_replay(runtime, &raw, visit, context, error)
            })
        };
        self.shared.with_blocking(read).await
    }

    /// Where orders' time went.
    pub async fn explain(&self, query: ExplainQuery) -> Result<Vec<Timing>> {
        let read = move |runtime| {
            // SAFETY: as in `history`.
            visited(|visit, context, error| unsafe {
                ackline_runtime_explain(runtime, &query.lend(), visit, context, error)
            })
        };
        self.shared.with_blocking(read).await
    }
}

impl Options {
    /// [`Runtime::explain`] for the config's journal, whose runtime may be stopped or in another
    /// process. It changes no file.
    pub async fn explain(self, query: ExplainQuery) -> Result<Vec<Timing>> {
        let read = move || {
            let options = self.setup.lend(&self.context);
            // SAFETY: the options and the query outlive the call.
            visited(|visit, context, error| unsafe {
                ackline_journal_explain(&options, &query.lend(), visit, context, error)
            })
        };
        blocking(read).await?
    }
}
