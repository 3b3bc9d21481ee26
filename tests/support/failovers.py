"""Two gateways with a replica between them, and clients that trade through their failovers."""

import contextlib
import itertools
import json
import os
import random
import signal
import threading
import time
from pathlib import Path
from typing import Any, Callable, Iterator

import websocket

from support.gateway import Follower, Gateway, Json, await_live, price_at, terms
from support.ledger import Ledger
from support.postgres import Postgres
from support.processes import free_ports, wait_for
from support.proxy import Proxy
from support.simulator import Simulator
from support.site import merged

KEPT_QUOTES = 30
REQUESTS_PER_TURN = 5
# A gateway under TSan falls ever further behind the full rate.
USUAL_REQUESTS_PER_SECOND = 250 if os.environ.get("ACKLINE_LOAD_PER_SECOND") else 1250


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

    def __init__(
        self,
        simulator: Simulator,
        gateway: Gateway,
        requests_per_second: int = USUAL_REQUESTS_PER_SECOND,
        symbol_count: int = 1,
    ) -> None:
        self.simulator = simulator
        self.symbols = simulator.symbols[:symbol_count]
        self.staying = Follower(gateway.client(simulator.accounts[0]))
        self.leaving = Follower(gateway.client(simulator.accounts[1]), cancel_on_disconnect="true")
        self.ledgers = (Ledger(simulator, 0, self.staying), Ledger(simulator, 1, self.leaving))
        self._pause_s = REQUESTS_PER_TURN / requests_per_second
        self._cids = itertools.count(1)
        self._draw = random.Random(1)
        self._quotes: list[tuple[int, Json]] = []

    @contextlib.contextmanager
    def trading(self) -> Iterator[None]:
        stop = threading.Event()
        thread = threading.Thread(target=self._trade, args=(stop,), daemon=True)
        thread.start()
        try:
            self.await_events(40)
            time.sleep(self._draw.random() / 20)
            yield
            time.sleep(0.05)
        finally:
            stop.set()
            thread.join()

    def await_events(self, count: int) -> None:
        session = self.staying.session
        wanted = len(session.events) + count
        session.wait(lambda: len(session.events) > wanted, "more events")

    def place(self, symbol: Json, ticks: int, account: int = 0) -> int:
        """Bids for four, and returns the cid at once."""
        ledger, cid = self.ledgers[account], next(self._cids)
        rid = ledger.follower.session.send("p", **terms(symbol, "B", ticks, 4, cid=cid))
        ledger.note_place(rid, cid)
        return cid

    def hit(self, symbol: Json) -> None:
        """The house sells one to the best bid, if that is within two ticks."""
        price = symbol["price_scaled"] - 2 * symbol["tick_scaled"]
        qty = symbol["quantity_scale"]
        self.simulator.insert(symbol["symbol"], "sell", qty, price, time_in_force="ioc")

    def _trade(self, stop: threading.Event) -> None:
        with contextlib.suppress(OSError, websocket.WebSocketException):
            for turn in range(100_000):
                if stop.wait(self._pause_s):
                    return
                account, symbol = int(turn % 4 == 0), self._draw.choice(self.symbols)
                session = self.ledgers[account].follower.session
                cid = self.place(symbol, -self._draw.randint(1, 5), account)
                if account == 0:
                    self._quotes.append((cid, symbol))
                    cid, symbol = self._draw.choice(self._quotes)
                    if len(self._quotes) > KEPT_QUOTES:
                        session.send("x", cid=self._quotes.pop(0)[0])
                for _ in range(3):
                    session.send("r", cid=cid, p=price_at(symbol, -self._draw.randint(1, 5)))
                self.hit(symbol)

    def move_to(self, gateway: Gateway) -> None:
        for ledger in self.ledgers:
            ledger.follower.drop()
            ledger.forget_checked_events()
            ledger.follower.resume(gateway)
            await_live(ledger.follower.session)
        wait_for(lambda: not self.ledgers[1].open_at_exchange(), "cancel on disconnect")

    def counts(self) -> Json:
        maker, other = (ledger.counts for ledger in self.ledgers)
        return {name: count + other[name] for name, count in maker.items()}

    def check(self) -> Json:
        """Nothing is lost. Returns how much there was."""
        problems = [problem for ledger in self.ledgers for problem in ledger.check()]
        assert not problems, problems[:10]
        assert self.ledgers[0].open_at_exchange() and not self.ledgers[1].open_at_exchange()
        assert self.counts()["fills"] > 0
        return self.counts()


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

    def hand_over(self, clients: Clients) -> None:
        with clients.trading():
            self.active.ctl("handover")
        assert self.active.process.wait() == 0
        self.await_takeover()
        clients.move_to(self.active)
        self.standby.start(standby=True)

    def kill(self, clients: Clients, meanwhile: Callable[[], None] = lambda: None) -> None:
        with clients.trading():
            self.active.kill()
        meanwhile()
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
