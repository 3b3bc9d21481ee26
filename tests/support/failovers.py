"""Two gateways with a replica between them, and clients that trade through their failovers."""

import contextlib
import itertools
import json
import random
import signal
import threading
import time
from pathlib import Path
from typing import Any, Callable, Iterator

import websocket

from support.gateway import Follower, Gateway, Json, await_live, price_at, terms
from support.postgres import Postgres
from support.processes import free_ports, wait_for
from support.proxy import Proxy
from support.simulator import Simulator
from support.site import merged

KEPT_QUOTES = 30
# Unanswered requests are looked up after 10 s, at EP3's 12 searches a minute.
SETTLE_S = 240.0


def side_config(simulator: Simulator, side: str, url: str, **changes: Any) -> Path:
    """As on a machine of its own: no file and no port is another side's."""
    listen, metrics = (f"127.0.0.1:{port}" for port in free_ports(2))
    own = {
        "replica": "postgres",
        "journal": {"path": f"{side}.db"},
        "control_socket": f"{side}.sock",
        "gateway": {"listen": listen},
        "plugins": {
            "replica_postgres": {"url": url, "name": "desk"},
            "telemetry_prometheus": {"listen": metrics},
        },
    }
    return simulator.write_config(lambda c: merged(merged(c, own), changes), f"{side}.json")


class Clients:
    """A maker whose orders must outlive a failover, and one whose orders must not."""

    def __init__(self, simulator: Simulator, gateway: Gateway) -> None:
        self.simulator = simulator
        self.staying = Follower(gateway.client(simulator.accounts[0]))
        self.leaving = Follower(gateway.client(simulator.accounts[1]), cancel_on_disconnect="true")
        self._cids = itertools.count(1)
        self._draw = random.Random(1)
        self._quotes: list[int] = []
        self._placed: list[tuple[Json, int, int]] = []  # A session's replies, a rid, and its cid.

    @contextlib.contextmanager
    def trading(self) -> Iterator[None]:
        stop = threading.Event()
        thread = threading.Thread(target=self._trade, args=(stop,), daemon=True)
        heard = len(self.staying.session.events)
        thread.start()
        try:
            self.staying.session.wait(lambda: len(self.staying.session.events) > heard + 40)
            time.sleep(self._draw.random() / 20)
            yield
            time.sleep(0.05)
        finally:
            stop.set()
            thread.join()

    def _trade(self, stop: threading.Event) -> None:
        symbol = self.simulator.symbols[0]
        with contextlib.suppress(OSError, websocket.WebSocketException):
            for turn in range(10_000):
                if stop.wait(0.004):
                    return
                follower = self.leaving if turn % 4 == 0 else self.staying
                session, cid = follower.session, next(self._cids)
                ticks = -self._draw.randint(1, 5)
                rid = session.send("p", **terms(symbol, "B", ticks, 4, cid=cid))
                self._placed.append((session.replies, rid, cid))
                if follower is self.staying:
                    self._quotes.append(cid)
                    cid = self._draw.choice(self._quotes)
                    if len(self._quotes) > KEPT_QUOTES:
                        session.send("x", cid=self._quotes.pop(0))
                for _ in range(3):
                    session.send("r", cid=cid, p=price_at(symbol, -self._draw.randint(1, 5)))
                price = symbol["price_scaled"] - 2 * symbol["tick_scaled"]
                self.simulator.insert(symbol["symbol"], "sell", 1, price, time_in_force="ioc")

    def move_to(self, gateway: Gateway) -> None:
        for follower in (self.staying, self.leaving):
            follower.drop()
            follower.resume(gateway)
            await_live(follower.session)
        wait_for(lambda: not self._at_exchange(1, open=True), "cancel on disconnect")

    def _at_exchange(self, account: int, **filters: Any) -> list[Json]:
        name = self.simulator.accounts[account]["exchange_account"]
        return self.simulator.orders(accounts=[name], **filters)

    def check(self) -> Json:
        """Nothing is lost. Returns how much there was."""

        def books_agree() -> bool:
            held = self.staying.session.request("o")["orders"]
            assert all("cid" in order for order in held)
            at_exchange = self._at_exchange(0, open=True)
            time.sleep(0.2)
            return {order["oid"] for order in held} == {order["clord_id"] for order in at_exchange}

        wait_for(books_agree, "the open orders to be the exchange's", SETTLE_S)
        assert self._at_exchange(0, open=True) and not self._at_exchange(1, open=True)
        counts = {"executions": 0, "fills": 0, "orders": 0, "repeats": 0}
        cids = {}
        for account, follower in enumerate((self.staying, self.leaving)):
            name = self.simulator.accounts[account]["exchange_account"]
            reports = [r for r in self.simulator.reports(accounts=[name]) if "execution_id" in r]
            ids = {report["execution_id"] for report in reports}
            wait_for(lambda: ids <= {e.get("eid") for e in follower.events()}, "each event")
            events = follower.events()
            sequences = [event["seq"] for event in events if "seq" in event]
            assert sequences == sorted(set(sequences))
            acks = {event["o"]["oid"]: event["o"]["cid"] for event in events if event["t"] == "n"}
            orders = self._at_exchange(account)
            assert len(set(acks.values())) == len(acks) == len(orders)
            assert all("cid" in e["o"] for e in events if e.get("eid") in ids and e["t"] != "j")
            cids |= acks
            counts["executions"] += len(ids)
            counts["fills"] += sum(report["last_qty_scaled"] != 0 for report in reports)
            counts["orders"] += len(orders)
            counts["repeats"] += sum(event.get("eid") in ids for event in events) - len(ids)
        for replies, rid, cid in self._placed:
            if order_id := replies.get(rid, {}).get("res", {}).get("oid"):
                assert cids[order_id] == cid
        assert counts["fills"] > 0
        return counts


class Pair:
    """Each side reaches PostgreSQL through a proxy of its own. Each fault ends with a warm pair."""

    def __init__(
        self, simulator: Simulator, postgres: Postgres, stack: contextlib.ExitStack, **changes: Any
    ) -> None:
        self.simulator = simulator
        self.postgres = postgres
        self.database = postgres.create_database()
        self.links: dict[Gateway, Proxy] = {}
        for side in "ab":
            link = stack.enter_context(Proxy(postgres.address))
            url = postgres.url(self.database, link.address)
            path = side_config(simulator, side, url, **changes)
            self.links[stack.enter_context(Gateway(path, standby=side == "b"))] = link
        self.active, self.standby = self.links
        self._kills = 0

    def await_takeover(self) -> None:
        self.active, self.standby = self.standby, self.active
        self.active.wait_ready()

    def await_warm(self) -> None:
        wait_for(lambda: self.active.http("/ready")[1]["warm_standbys"] == 1, "a warm standby")

    def sql(self, query: str) -> str:
        return self.postgres.sql(self.database, query)

    def kill(self, clients: Clients) -> None:
        with clients.trading():
            self.active.kill()
        self.await_takeover()
        clients.move_to(self.active)
        self._kills += 1
        if self._kills % 2 == 1:  # Its disk has gone with it.
            name = json.loads(self.standby.config_path.read_text())["journal"]["path"]
            for path in self.simulator.directory.glob(f"{name}*"):
                path.unlink()
        self.standby.start(standby=True)

    def freeze(self, clients: Clients) -> None:
        with clients.trading():
            self.active.process.send_signal(signal.SIGSTOP)
        self.await_takeover()
        clients.move_to(self.active)
        with clients.trading():
            self.standby.process.send_signal(signal.SIGCONT)
            self.standby.wait_warm()
        clients.move_to(self.active)

    def black_hole(self, clients: Clients) -> None:
        with clients.trading():
            self.links[self.active].black_hole()
        self.await_takeover()
        self.links[self.standby].restore()
        assert clients.staying.session.wait_closed() == 1001
        clients.move_to(self.active)
        self.standby.wait_warm()

    def restart_postgres(self, clients: Clients) -> None:
        with clients.trading():
            self.postgres.stop(crash=True)
        wait_for(lambda: not self.active.is_ready(), "the lease to run out")
        self.postgres.start()
        wait_for(self.active.is_ready, "trading to resume")
        assert clients.staying.session.is_open
        clients.move_to(self.active)

    def faults(self) -> list[Callable[[Clients], None]]:
        return [self.kill, self.freeze, self.black_hole, self.restart_postgres]
