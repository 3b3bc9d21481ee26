"""Holds what one client received against the exchange's own record, for as long as a run lasts."""

import time
from collections import Counter
from decimal import Decimal

from support.gateway import Follower, Json
from support.processes import wait_for
from support.simulator import Simulator

EPOCH_SHIFT = 40  # A sequence's upper bits are its epoch.
# Unanswered requests are looked up after 10 s, at EP3's 12 searches a minute.
SETTLE_S = 240.0
EVENT_OF_REPORT = {
    "new": "n",
    "partial_fill": "p",
    "fill": "f",
    "canceled": "c",
    "replace": "r",
    "rejected": "j",
}


class Ledger:
    """Each check covers what has happened since the last, and reports a problem only once."""

    def __init__(self, simulator: Simulator, account: int, follower: Follower) -> None:
        self.follower = follower
        self.counts = Counter(executions=0, fills=0, orders=0, repeats=0)
        self.checked: list[Json] = []  # The executions that the last check covered.
        self._simulator = simulator
        self._filter = {"accounts": [simulator.accounts[account]["exchange_account"]]}
        self._symbols = {symbol["symbol"]: symbol for symbol in simulator.symbols}
        self._problems: list[str] = []
        self._cursor: Json = {}
        self._taken = 0
        self._sequence = 0
        self._owed: dict[str, Json] = {}  # Reports with no event yet, by execution id.
        self._epochs: dict[str, int] = {}  # In which each execution last came.
        self._latest: dict[str, int] = {}  # The last report received, by order and by symbol.
        self._cids: dict[str, int] = {}  # By the exchange's order id.
        self._acked: dict[int, str] = {}  # Order ids, by cid.
        self._rejected: set[int] = set()
        self._placed: list[tuple[Json, int, int]] = []  # A session's replies, a rid, and its cid.

    def note_place(self, rid: int, cid: int) -> None:
        self._placed.append((self.follower.session.replies, rid, cid))

    def open_at_exchange(self) -> list[Json]:
        return self._simulator.orders(open=True, **self._filter)

    def check(self, in_symbol_order: bool = True, timeout_s: float = SETTLE_S) -> list[str]:
        """Returns what is wrong. A repair may deliver an execution after others of its symbol."""
        self.checked = []
        differences: list[str] = []

        def settled() -> bool:
            time.sleep(0.1)
            # Events first, so that the exchange has a report for each of them.
            events = self.follower.events()[self._taken :]
            self._taken += len(events)
            self._read_reports()
            for event in events:
                self._take(event, in_symbol_order)
            differences[:] = [f"never received: {report}" for report in self._owed.values()]
            differences.extend(self._compare_places() + self._compare_books())
            return not differences

        try:
            wait_for(settled, timeout_s=timeout_s)
        except TimeoutError as error:
            self._problems += differences or [str(error)]
            self._epochs |= dict.fromkeys(self._owed, -1)
            self._owed.clear()
        self._placed.clear()
        problems, self._problems = self._problems, []
        return problems

    def forget_checked_events(self) -> None:
        """Between two sessions. An hour's events would make Python's collector pause the run."""
        del self.follower.earlier[: self._taken]
        self._taken = 0

    def _read_reports(self) -> None:
        cursor = self._simulator.control("status")["cursor"]
        for report in self._simulator.reports(**self._filter, **self._cursor):
            name = report.get("execution_id")
            if name and name not in self._epochs and name not in self._owed:
                self.counts["executions"] += 1
                self.counts["fills"] += report["last_qty_scaled"] != 0
                self._owed[name] = report | {"number": self.counts["executions"]}
                self.checked.append(report)
        self._cursor = {"cursor": cursor}

    def _expect(self, condition: bool, problem: str, *evidence: object) -> None:
        if not condition:
            self._problems.append(f"{problem}: {' against '.join(map(str, evidence))}")

    def _take(self, event: Json, in_symbol_order: bool) -> None:
        if "seq" in event:
            self._expect(event["seq"] > self._sequence, "the sequence fell", event, self._sequence)
            self._sequence = event["seq"]
        name, epoch = event.get("eid"), self._sequence >> EPOCH_SHIFT
        if event["t"] == "j" and "cid" in event["o"]:
            self._rejected.add(event["o"]["cid"])
        if name in self._epochs:
            self._expect(epoch > self._epochs[name], "repeated within an epoch", event)
            self.counts["repeats"] += 1
        elif name in self._owed:
            self._match(event, self._owed.pop(name), in_symbol_order)
        else:  # A refusal has no execution.
            self._expect(event["t"] in ("j", "e"), "the exchange has no such execution", event)
            return
        self._epochs[name] = epoch

    def _match(self, event: Json, report: Json, in_symbol_order: bool) -> None:
        self._expect(event["t"] == EVENT_OF_REPORT[report["type"]], "wrong type", event, report)
        order, symbol = report["order_id"], report["symbol"]
        for scope in (order, symbol) if in_symbol_order else (order,):
            is_later = report["number"] > self._latest.get(scope, 0)
            self._expect(is_later, f"out of order for {scope}", event, report)
            self._latest[scope] = report["number"]
        cid = event["o"].get("cid")
        if event["t"] == "n":
            self._expect(cid not in self._acked, "a cid has two orders", event)
            self._expect(event["o"]["oid"] == report["clord_id"], "wrong order", event, report)
            self._cids[order], self._acked[cid] = cid, report["clord_id"]
            self._rejected.discard(cid)  # It was only presumed rejected.
            self.counts["orders"] += 1
        if event["t"] != "j":
            self._expect(cid is not None and cid == self._cids.get(order), "wrong cid", event)
        if trade := event.get("xs"):
            heard = (trade["tid"], *self._scaled(symbol, trade["p"], trade["q"]))
            made = (report["trade_id"], report["last_price_scaled"], report["last_qty_scaled"])
            self._expect(heard == made, "wrong trade", event, report)

    def _scaled(self, symbol: str, price: str, qty: int) -> tuple[Decimal, int]:
        scales = self._symbols[symbol]
        return Decimal(price) * scales["price_scale"], qty * scales["quantity_scale"]

    def _compare_places(self) -> list[str]:
        """A place that was taken has an outcome, and one that was refused had no effect."""
        wrong = []
        for replies, rid, cid in self._placed:
            reply, acked = replies.get(rid), self._acked.get(cid)
            if reply is None:
                if replies is self.follower.session.replies:
                    wrong.append(f"no reply to the place of cid {cid}")
            elif order_id := reply.get("res", reply.get("err")).get("oid"):
                if acked != order_id and (acked or cid not in self._rejected):
                    wrong.append(f"cid {cid} got {reply}, and its ack names {acked}")
            elif acked:
                wrong.append(f"cid {cid} got {reply}, but the exchange took it")
        return wrong

    def _compare_books(self) -> list[str]:
        held = {
            (o["oid"], o.get("cid"), *self._scaled(o["s"], o["p"], o["rq"]))
            for o in self.follower.session.request("o")["orders"]
        }
        live = {
            (
                o["clord_id"],
                self._cids.get(o["order_id"]),
                o["price_scaled"],
                o["leaves_qty_scaled"],
            )
            for o in self.open_at_exchange()
        }
        return [
            *(f"open only at the gateway: {order}" for order in held - live),
            *(f"open only at the exchange: {order}" for order in live - held),
            *(f"open, but reported rejected: {o}" for o in live if o[1] in self._rejected),
        ]
