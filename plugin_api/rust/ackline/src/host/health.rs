//! Whether the runtime takes orders, and in which role.

use tokio::sync::watch;

use super::Runtime;
use crate::abi::mirror;
use crate::metric::stopped;
use crate::{Code, Error, Result, Role};

mirror! {
    Health from ackline_health {
        /// Places and replaces are taken. With no chain: a feed delivers.
        ready: bool,
        feed_healthy: bool,
        role: Role,
        /// Why it is not ready, for operators: it can name any firm's orders.
        detail: String,
        /// The same, fit for clients.
        summary: String,
        /// Orders that a cancel-all has named, and that have not ended.
        cancels_standing: u64,
        /// The latest that was given, in this run or an earlier one.
        sequence: u64,
        /// Those that could take over now. A standby counts only itself.
        warm_standbys: u32,
        standby_lag_ms: i64,
        /// It is active, and no other side can be. Send clients here even while it is not ready, so
        /// that they can cancel.
        sole_active: bool,
    } with |raw| {
        /// Set when it cannot go on until an operator acts.
        latch: Option<Code> = (raw.latch != ackline_sys::ACKLINE_OK).then(|| raw.latch.into()),
    }
}

impl Runtime {
    pub async fn health(&self) -> Result<Health> {
        self.call(|owner| owner.health()).await
    }

    /// The health as of each poll. The channel closes when the runtime stops.
    pub fn watch_health(&self) -> watch::Receiver<Health> {
        self.health.clone()
    }

    /// Waits until orders are taken, which on a standby is once it has taken over. Fails if the
    /// runtime latches or stops first. It waits out an exchange that cannot be reached.
    pub async fn ready(&self) -> Result<()> {
        let mut changes = self.watch_health();
        let mut health = self.health().await?;
        while !health.ready {
            if let Some(code) = health.latch {
                return Err(Error::new(code, health.detail));
            }
            changes.changed().await.map_err(|_| stopped())?;
            health = self.health().await?;
        }
        Ok(())
    }
}
