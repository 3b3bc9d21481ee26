"""Faults of a three-broker cluster under a trading gateway. None of them loses a record."""

import time
from typing import Callable, Sequence

from support.cluster import BROKERS, Cluster
from support.load import Load
from support.processes import wait_for
from support.site import Site

REQUESTS_PER_SECOND = 100


class ClusterTrial:
    # Of the two symbols that a Load trades most. They begin on different leaders.
    busy_partitions = (0, 1)

    def __init__(self, site: Site, cluster: Cluster) -> None:
        self.site = site
        self.cluster = cluster
        self.symbols = site.simulator.symbols[:2]
        for symbol, partition in zip(self.symbols, self.busy_partitions):
            site.simulator.control("route", symbol=symbol["symbol"], partition=partition)
        self._last_sequence = 0

    def trade_through(self, fault: Callable[[], None]) -> int:
        """Checks that the client received just the exchange's executions. Returns how many."""
        with Load(self.site, REQUESTS_PER_SECOND, self._last_sequence) as load:
            load.await_events(100)
            fault()
            self.await_healthy()
            load.await_events(100)
            count = load.check()
            # A refusal has no execution. Any other event without one was made up.
            assert count >= sum(event["t"] not in "je" for event in load.session.events)
        self._last_sequence = load.last_sequence
        assert self.site.gateway.metrics().total("ackline_gaps_total") == 0
        self.site.reset()
        return count

    def is_healthy(self) -> bool:
        return self.site.gateway.metrics().total("ackline_feed_healthy", feed="kafka") == 1

    def await_healthy(self) -> None:
        wait_for(self.is_healthy, "the feed to be healthy")

    def roll(self) -> None:
        for broker in BROKERS:
            self.cluster.nodes[broker].stop()
            self.cluster.start(broker)

    def kill_leader(self, partition: int, meanwhile: Callable[[], None] = lambda: None) -> None:
        broker = self.cluster.leaders()[partition]
        self.cluster.nodes[broker].kill()
        try:
            meanwhile()
            self._serve_without(broker)
        finally:
            self.cluster.start(broker)

    def hang_leader(self, partition: int, linger_s: float = 0) -> None:
        broker = self.cluster.leaders()[partition]
        self.cluster.hang(broker)
        try:
            self._serve_without(broker)
            time.sleep(linger_s)
        finally:
            self.cluster.thaw()

    def _serve_without(self, broker: int) -> None:
        """The feed moves to the new leaders, and a new one can start and pass a barrier."""
        self.cluster.await_replaced(broker)
        self.await_healthy()
        wait_for(self._try_swap, "the new leaders to serve a new feed")

    def _try_swap(self) -> bool:
        """A broker can be named as the leader some seconds before it serves as one."""
        result = self.site.gateway.ctl("swap", "feed", "kafka", status=None)
        assert result["ok"] or "no leader has answered" in result["cause"], result
        return result["ok"]

    def reassign(self, *steps: Sequence[int]) -> None:
        for replicas in steps:
            self.cluster.reassign(replicas)
