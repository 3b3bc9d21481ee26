"""Keeps one session trading in the background, and checks the result against the exchange."""

import contextlib
import os
import random
import threading
import time
from collections import Counter, defaultdict
from pathlib import Path

import websocket

from support.gateway import Json, price_at, terms
from support.processes import wait_for
from support.site import FILL_EVENT, Site

OPEN_QUOTES = 20
REQUESTS_PER_TURN = 5
DEFAULT_RATE = int(os.environ.get("ACKLINE_LOAD_PER_SECOND", 400))


class Load:
    """Quotes, replaces, cancels and is filled on two symbols, and now and then on quiet ones."""

    def __init__(
        self, site: Site, requests_per_second: int = DEFAULT_RATE, after_sequence: int = 0
    ) -> None:
        self.site = site
        self.session = site.session()
        self.account: str = site.simulator.accounts[0]["exchange_account"]
        self.last_sequence = after_sequence  # Of order_log.
        self._cursor = site.simulator.control("status")["cursor"]
        self._pause_s = REQUESTS_PER_TURN / requests_per_second
        self._stop = threading.Event()
        self._last_rid = 0
        self._thread = threading.Thread(target=self._trade, daemon=True)
        self._thread.start()

    def _trade(self) -> None:
        draw = random.Random(1)
        quotes: list[tuple[int, Json]] = []
        # If the gateway is killed, the checks say whether that mattered.
        with contextlib.suppress(OSError, websocket.WebSocketException):
            for cid in range(1, 1_000_000):
                if self._stop.wait(self._pause_s):
                    return
                symbol = draw.choices(self.site.simulator.symbols[:4], [100, 100, 2, 1])[0]
                self._send("p", **terms(symbol, "B", -draw.randint(1, 5), 4, cid=cid))
                quotes.append((cid, symbol))
                older, its_symbol = draw.choice(quotes)
                for _ in range(2):
                    self._send("r", cid=older, p=price_at(its_symbol, -draw.randint(1, 5)))
                if len(quotes) > OPEN_QUOTES:
                    self._send("x", cid=quotes.pop(0)[0])
                price = symbol["price_scaled"] - 3 * symbol["tick_scaled"]
                taking = (symbol["symbol"], "sell", symbol["quantity_scale"], price)
                self.site.simulator.insert(*taking, time_in_force="ioc")

    def _send(self, kind: str, **fields: object) -> None:
        self._last_rid = self.session.send(kind, **fields)

    def await_events(self, count: int = 10) -> None:
        wanted = len(self.session.events) + count
        self.session.wait(lambda: len(self.session.events) >= wanted, "more events")

    def refusals(self, code: int) -> int:
        replies = list(self.session.replies.values())
        return sum(reply.get("err", {}).get("code") == code for reply in replies)

    def stop(self) -> None:
        self._stop.set()
        self._thread.join()

    def check(self, killed: bool = False) -> int:
        """Ends the load and every order. Returns how many executions it checked."""
        self.stop()
        if not killed:
            wait_for(lambda: len(self.session.replies) == self._last_rid, "every reply")
        self.site.simulator.control("cancel")
        reports = self.site.simulator.reports(accounts=[self.account], cursor=self._cursor)
        executions = [report for report in reports if "execution_id" in report]
        if not killed:
            self._check_heard(executions)
        client = self.site.client()
        wait_for(lambda: not client.get("open-orders")[1]["orders"], "no open order")
        self._check_logged(executions)
        return len(executions)

    def _check_heard(self, executions: list[Json]) -> None:
        """Each once, in its symbol's order, on a session that never closed."""
        ids = {execution["execution_id"] for execution in executions}
        wait_for(lambda: ids <= {e.get("eid") for e in list(self.session.events)}, "every event")
        happened, heard = defaultdict(list), defaultdict(list)
        for execution in executions:
            happened[execution["symbol"]].append(execution["execution_id"])
        for event in self.session.events:
            if event.get("eid") in ids:
                heard[event["o"]["s"]].append(event["eid"])
        assert heard == happened
        assert self.session.is_open

    def _check_logged(self, executions: list[Json]) -> None:
        """order_log has every execution, and just the exchange's fills."""
        ids = {execution["execution_id"] for execution in executions}

        def whole_log() -> list[Json]:
            rows = self.site.gateway.order_log(self.last_sequence)
            return rows if ids <= {row["event_id"] for row in rows} else []

        rows = wait_for(whole_log, "order_log to have every execution")
        logged = Counter(
            (r["event_id"], r["last_qty_scaled"]) for r in rows if r["type"] == FILL_EVENT
        )
        assert logged == Counter(
            (e["execution_id"], e["last_qty_scaled"]) for e in executions if e["last_qty_scaled"]
        )
        self.last_sequence = rows[-1]["sequence"]

    def __enter__(self) -> "Load":
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()


def fewest(site: Site, what: str) -> int:
    """The gateway's "task" or "fd" count. The least of a second's, as retired plugins linger."""
    counts = []
    for _ in range(20):
        counts.append(len(list(Path(f"/proc/{site.gateway.process.pid}/{what}").iterdir())))
        time.sleep(0.05)
    return min(counts)
