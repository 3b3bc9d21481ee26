//! The orders that are in memory.

use ackline_sys::*;

use super::library::visited;
use super::{Page, Runtime};
use crate::abi::lend;
use crate::error::checked;
use crate::{ChainRecord, Result};

#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum ChainQuery {
    /// Of one account, or of all.
    Open(Option<String>),
    /// Open or lately ended, by any version's id.
    OrderId(String),
    /// Open or lately ended.
    ExchangeOrderId(String),
    /// Only if it is open.
    Cid { account: String, cid: u64 },
    /// Open, with a request unanswered since then.
    Overdue { before_unix_ns: i64 },
    /// The lately ended, oldest first, and then the open.
    All,
}

impl ChainQuery {
    fn lend(&self) -> ackline_chain_query {
        let mut raw = ackline_chain_query { select: ACKLINE_SELECT_ONE, ..Default::default() };
        match self {
            Self::Open(account) => {
                raw.select = ACKLINE_SELECT_OPEN;
                raw.account = lend(account.as_deref().unwrap_or(""));
            }
            Self::OrderId(id) => raw.order_id = lend(id),
            Self::ExchangeOrderId(id) => raw.exchange_order_id = lend(id),
            Self::Cid { account, cid } => {
                (raw.account, raw.cid, raw.has_cid) = (lend(account), *cid, 1);
            }
            Self::Overdue { before_unix_ns } => {
                (raw.select, raw.before_unix_ns) = (ACKLINE_SELECT_OVERDUE, *before_unix_ns);
            }
            Self::All => raw.select = ACKLINE_SELECT_ALL,
        }
        raw
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct OpenOrdersQuery {
    pub account: String,
    pub symbol: Option<String>,
    pub newest_first: bool,
    pub offset: u64,
    /// 0 for all.
    pub limit: u64,
}

impl OpenOrdersQuery {
    /// The account's first 100.
    pub fn new(account: &str) -> Self {
        Self { account: account.into(), symbol: None, newest_first: false, offset: 0, limit: 100 }
    }
}

impl Runtime {
    /// Trading waits while the chains are copied, so read many with [`Self::open_orders`] instead.
    pub async fn chains(&self, query: ChainQuery) -> Result<Vec<ChainRecord>> {
        self.call(move |owner| {
            // SAFETY: it is the owner's call, and the query outlives it.
            visited(|visit, context, error| unsafe {
                ackline_runtime_visit_chains(owner.raw(), &query.lend(), visit, context, error)
            })
        })
        .await
    }

    /// One page of an account's open orders, at a cost that follows the page.
    pub async fn open_orders(&self, query: OpenOrdersQuery) -> Result<Page<ChainRecord>> {
        self.call(move |owner| {
            let raw = ackline_open_orders_query {
                account: lend(&query.account),
                symbol: lend(query.symbol.as_deref().unwrap_or("")),
                newest_first: query.newest_first.into(),
                offset: query.offset,
                limit: query.limit,
                ..Default::default()
            };
            let mut total = 0;
            // SAFETY: as in `chains`.
            let items = visited(|visit, context, error| unsafe {
                ackline_runtime_open_orders(owner.raw(), &raw, visit, context, &mut total, error)
            })?;
            Ok(Page { items, total })
        })
        .await
    }

    /// Adds an open order that the host had before Ackline.
    pub async fn seed(&self, record: ChainRecord) -> Result<()> {
        self.call(move |owner| {
            record.lend_to(|raw| {
                // SAFETY: as in `chains`.
                checked(|error| unsafe { ackline_runtime_seed(owner.raw(), raw, error) })
            })
        })
        .await
    }
}
