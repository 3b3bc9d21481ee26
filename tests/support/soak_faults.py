"""The soak's faults. Each is injected under load, checks its own effect, and is then undone."""

import contextlib
import copy
import json
import random
import signal
import socket
import time
from typing import Callable, Iterator

import websocket

from support.cluster import BROKERS, Cluster
from support.cluster_trial import ClusterTrial
from support.failovers import Clients, Pair
from support.gateway import Gateway, Json
from support.ledger import SETTLE_S
from support.processes import ACKLINE, run, wait_for
from support.site import Site, merged

Fault = Callable[[], None]


class Faults:
    def __init__(self, pair: Pair, cluster: Cluster, clients: Clients, seed: int) -> None:
        self.pair = pair
        self.cluster = cluster
        self.clients = clients
        self.simulator = pair.simulator
        self.draw = random.Random(seed)
        self.may_leave_gap = False  # Set by a fault that can cost the feed executions.
        self._trial = ClusterTrial(Site(self.simulator, pair.active), cluster)
        self._first = copy.deepcopy(pair.active.config["gateway"])
        self._edits = 0

    def of_brokers(self) -> list[Fault]:
        return [self.kill_leader, self.hang_leader, self.roll_brokers, self.reassign]

    def within_a_process(self) -> list[Fault]:
        swaps = [self.swap_feed] * 4 + [self.swap_chain] * 2 + [self.swap_exporter]
        reloads = [
            self.reload_accounts,
            self.reload_symbols,
            self.reload_plugin,
            self.refuse_config,
        ]
        others = [self.halt, self.omit_fill, self.trim_drop_copy, self.stop_reading]
        return swaps + 2 * (reloads + others) + [self.restart_postgres] + self.of_brokers()

    def failovers(self) -> list[Fault]:
        compound = [self.kill_while_halted, self.kill_with_leader, self.kill_and_lose_history]
        return 3 * [self.hand_over, self.kill] + [self.freeze, self.black_hole] + compound

    @property
    def active(self) -> Gateway:
        return self.pair.active

    def _feed(self) -> str:
        return self.active.ctl("status")["feeds"][0]["name"]

    def _use_feed(self, name: str) -> None:
        if self._feed() != name:
            with self.clients.trading():
                self.active.ctl("swap", "feed", name)

    # Swaps, and a stalled client

    def _swap(self, kind: str, *names: str) -> None:
        with self.clients.trading():
            self.active.ctl("swap", kind, self.draw.choice(names))

    def swap_feed(self) -> None:
        self._swap("feed", "kafka", "dropcopy")

    def swap_chain(self) -> None:
        self._swap("chain", "pipelined", "pipelined", "depth1")

    def swap_exporter(self) -> None:
        self._swap("telemetry", "prometheus")

    def stop_reading(self) -> None:
        def evictions() -> float:
            time.sleep(0.2)
            return self.active.metrics().total("og_ws_slow_consumer_evictions_total")

        before = evictions()
        small_buffer = [(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)]
        # Their replies fill the kernel's buffers sooner than events alone would.
        request = websocket.ABNF.create_frame('{"rid":1,"t":"o"}', websocket.ABNF.OPCODE_TEXT)
        with self.clients.trading():
            slow = self.clients.staying.client.socket(sockopt=small_buffer)
            with contextlib.closing(slow.sock):
                slow.sock.sendall(request.format() * 2000)
                wait_for(lambda: evictions() > before, "the stalled client's eviction")

    # Reloads

    def _reload(self, changes: Json) -> Json:
        for side in (self.pair.standby, self.active):
            config = merged(json.loads(side.config_path.read_text()), changes)
            side.config_path.write_text(json.dumps(config))
        with self.clients.trading():
            return self.active.ctl("reload")

    def _new_number(self) -> int:
        self._edits += 1
        return self._edits

    def reload_accounts(self) -> None:
        trading, idle = copy.deepcopy(self._first["accounts"][:2]), self._first["accounts"][2:]
        key = {"api_key": "spare", "api_secret": f"secret {self._new_number()}"}
        trading[0]["keys"].append(key)
        kept = self.draw.sample(idle, self.draw.randint(0, len(idle)))
        self._reload({"gateway": {"accounts": trading + kept}})
        for account in idle:
            status = self.active.http("/api/authenticate", account["keys"][0])[0]
            assert status == (200 if account in kept else 401), account["id"]
        self.active.client(key)

    def reload_symbols(self) -> None:
        added = {"symbol": f"NEW{self._new_number()}", "price_scale": 10, "tick": "0.5"}
        result = self._reload({"gateway": {"symbols": [*self._first["symbols"], added]}})
        assert any(added["symbol"] in change for change in result["changes"]), result

    def reload_plugin(self) -> None:
        value = 20_000 + self._new_number()
        rules = {"rules": [{"max_quantity": value}]}
        edits = [
            {"gateway": {"order_entry": {"deadline_ms": value}}},
            {"chains": {"max_open_orders": value}},
            {"policies": ["limits"], "plugins": {"policy_limits": rules}},
            {"plugins": {"feed_kafka": {"librdkafka": {"socket.timeout.ms": value}}}},
        ]
        first, second = self.draw.sample(edits, 2)
        steps = self._reload(merged(first, second))["plugins"]
        assert all(step["outcome"] == "done" for step in steps), steps

    def refuse_config(self) -> None:
        """Were it applied, it would also take the trading accounts away."""
        path = self.active.config_path
        sound = path.read_text()
        config = merged(json.loads(sound), {"gateway": {"accounts": self._first["accounts"][2:]}})
        flaws = [{"misspelt": 1}, {"chain": "absent"}, {"journal": {"path": "other.db"}}]
        command = (ACKLINE, "ctl", "--socket", path.parent / config["control_socket"], "reload")
        path.write_text(json.dumps(merged(config, self.draw.choice(flaws))))
        try:
            with self.clients.trading():
                said = run(*command, status=None)
        finally:
            path.write_text(sound)
        assert said.returncode != 0 and "nothing has changed" in said.stderr, said

    # Halts

    @contextlib.contextmanager
    def _halted(self) -> Iterator[None]:
        """From when `ctl halt` succeeds, the exchange must get no place or replace there."""
        accounts = [account["exchange_account"] for account in self.simulator.accounts[:2]]
        symbol = self.clients.symbols[0]["symbol"]
        target, scope = self.draw.choice(
            [
                (("all",), {"accounts": accounts}),
                (("account", "U1"), {"accounts": accounts[:1]}),
                (("symbol", symbol), {"accounts": accounts, "symbol": symbol}),
            ]
        )
        cancel = self.draw.choice([(), ("--cancel",)])
        try:
            with self.clients.trading():
                # An audit that waits for its share of the searches keeps it from being sure.
                self.active.ctl("halt", *target, *cancel, "--timeout", "120")
                cursor = self.simulator.control("status")["cursor"]
                assert not (cancel and self.simulator.orders(open=True, **scope)), "orders are open"
            yield
            with self.clients.trading():
                reports = self.simulator.reports(cursor=cursor, **scope)
                sent = [report for report in reports if report["type"] in ("new", "replace")]
                assert not sent, f"sent during a halt of {target}: {sent[:3]}"
                self.active.ctl("resume", *target)
        except Exception:
            self.active.ctl("resume", *target, status=None)
            raise

    def halt(self) -> None:
        with self._halted():
            pass

    # Gaps

    def _await_repair(self, repaired_before: int) -> None:
        def repaired() -> bool:
            time.sleep(0.5)
            return self.active.ctl("status")["gaps_repaired"] > repaired_before

        wait_for(repaired, "a gap to be repaired", SETTLE_S)

    def omit_fill(self) -> None:
        """On a symbol of its own, so that the event which the bus omits is the fill."""
        self._use_feed("kafka")
        self.may_leave_gap = True
        symbol, session = self.simulator.symbols[4], self.clients.staying.session
        before = self.active.ctl("status")["gaps_repaired"]
        cid = self.clients.place(symbol, 0)
        session.wait(lambda: any(e["t"] == "n" and e["o"]["cid"] == cid for e in session.events))
        with self.clients.trading():
            self.simulator.control("poison", damage="omitted", symbol=symbol["symbol"])
            for _ in range(4):
                self.clients.hit(symbol)
            self._await_repair(before)

    def trim_drop_copy(self) -> None:
        """It resumes past what it has forgotten, and says nothing."""
        self._use_feed("dropcopy")
        self.may_leave_gap = True
        with self.clients.trading():
            self.simulator.control("dropcopy", state="down")
            try:
                time.sleep(1)
                self.simulator.flush()
                self.simulator.control("trim_dropcopy")
            finally:
                self.simulator.control("dropcopy", state="up")
            wait_for(self.active.is_ready, "the drop copy to return", SETTLE_S)

    # Brokers

    def _on_kafka(self) -> ClusterTrial:
        self._use_feed("kafka")
        self._trial.site.gateway = self.active
        return self._trial

    def _busy_partition(self) -> int:
        return self.draw.choice(self._trial.busy_partitions)

    def kill_leader(self) -> None:
        trial = self._on_kafka()
        with self.clients.trading():
            trial.kill_leader(self._busy_partition())

    def hang_leader(self) -> None:
        trial = self._on_kafka()
        with self.clients.trading():
            # Some outlast the time after which an unanswered order is looked up.
            trial.hang_leader(self._busy_partition(), linger_s=self.draw.choice([0, 3, 15]))

    def roll_brokers(self) -> None:
        trial = self._on_kafka()
        with self.clients.trading():
            trial.roll()

    def reassign(self) -> None:
        trial = self._on_kafka()
        with self.clients.trading():
            trial.reassign(self.draw.sample(BROKERS, 2), self.draw.sample(BROKERS, 3))
            self.cluster.elect_preferred_leaders()

    # The replica, and failovers

    def restart_postgres(self) -> None:
        self.pair.restart_postgres(self.clients)

    def _fail_over(self, how: Callable[[Clients], None]) -> None:
        self.may_leave_gap = self._feed() == "dropcopy"  # It cannot resume exactly.
        how(self.clients)

    def hand_over(self) -> None:
        self._fail_over(self.pair.hand_over)

    def kill(self) -> None:
        self._fail_over(self.pair.kill)

    def freeze(self) -> None:
        self._fail_over(self.pair.freeze)

    def black_hole(self) -> None:
        self._fail_over(self.pair.black_hole)

    def kill_while_halted(self) -> None:
        with self._halted():
            self.kill()

    def kill_with_leader(self) -> None:
        """As when one machine had both."""
        self._use_feed("kafka")
        broker = self.cluster.leaders()[self._busy_partition()]
        try:
            self.pair.kill(self.clients, meanwhile=self.cluster.nodes[broker].kill)
        finally:
            self.cluster.nodes[broker].kill()
            self.cluster.nodes[broker].launch()
        with self.clients.trading():
            self.cluster.await_in_sync()

    def kill_and_lose_history(self) -> None:
        """Retention takes fills from the brokers before the standby can read them."""
        self._use_feed("kafka")
        self.may_leave_gap = True
        standby = self.pair.standby.process

        def lose_history() -> None:
            standby.send_signal(signal.SIGSTOP)
            try:
                for symbol in self.clients.symbols * 5:
                    self.clients.hit(symbol)
                self.simulator.flush()
                self.cluster.delete_records(dict.fromkeys(self._trial.busy_partitions, -1))
            finally:
                standby.send_signal(signal.SIGCONT)

        self.pair.kill(self.clients, meanwhile=lose_history)
        self._await_repair(0)
