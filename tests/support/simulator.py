"""Runs ackline-sim and speaks to its control socket. docs/simulator.md lists the operations."""

import json
import socket
from pathlib import Path
from typing import Any, Callable, Optional

from support.processes import ACKLINE_SIM, DEADLINE_S, Process, run

Json = dict[str, Any]


class Refused(Exception):
    """The simulator answered a control request with an error."""


class Simulator:
    def __init__(self, directory: Path, *arguments: Any) -> None:
        directory.mkdir(parents=True, exist_ok=True)
        self.directory = directory
        self.process = Process([ACKLINE_SIM, "--dir", directory, *arguments], directory / "sim.log")
        self.ready: Json = self.process.read_json()
        self.config_path = Path(self.ready["config"])
        self.accounts: list[Json] = self.ready["accounts"]
        self.symbols: list[Json] = self.ready["symbols"]
        self.brokers: str = self.ready["brokers"]
        self.grpc: str = self.ready["grpc"]

    def control(self, op: str, **keys: Any) -> Json:
        with socket.socket(socket.AF_UNIX) as connection:
            connection.settimeout(2 * DEADLINE_S)
            connection.connect(self.ready["control"])
            connection.sendall(json.dumps({"op": op, **keys}).encode() + b"\n")
            with connection.makefile("rb") as replies:
                reply = json.loads(replies.readline())
        if not reply.pop("ok"):
            raise Refused(reply["error"])
        return reply

    def _all_pages(self, op: str, filters: Json) -> list[Json]:
        items: list[Json] = []
        while True:
            page = self.control(op, **filters)
            assert not page.get("forgotten"), "the simulator's --history is too short for this"
            items += page[op]
            if not page["more"]:
                return items
            filters = filters | {"cursor": page["cursor"]}

    def orders(self, **filters: Any) -> list[Json]:
        """Each order as it stands on the exchange, oldest first."""
        return self._all_pages("orders", filters)

    def reports(self, **filters: Any) -> list[Json]:
        """Every execution and cancel reject, in the order in which they happened."""
        return self._all_pages("reports", filters)

    def insert(self, symbol: str, side: str, qty: int, price: int, **keys: Any) -> list[str]:
        """Places orders directly, in scaled units, for the house unless an account is given."""
        terms = {"symbol": symbol, "side": side, "qty_scaled": qty, "price_scaled": price}
        return self.control("insert", **terms, **keys)["order_ids"]

    def fault(self, method: str, action: str, **keys: Any) -> None:
        self.control("fault", method=method, action=action, **keys)

    def flush(self) -> None:
        """Waits until the broker has everything that has happened so far."""
        self.control("flush")

    def config(self) -> Json:
        return json.loads(self.config_path.read_text())

    def write_config(self, edit: Callable[[Json], Any], name: Optional[str] = None) -> Path:
        """Changes the gateway config in place, or saves a changed copy beside it."""
        config = self.config()
        edit(config)
        path = self.directory / name if name else self.config_path
        path.write_text(json.dumps(config, indent=2))
        return path

    def stop(self) -> int:
        return self.process.stop()

    def __enter__(self) -> "Simulator":
        return self

    def __exit__(self, *_: object) -> None:
        self.process.kill()


def write_capture(scenario: str, directory: Path, *arguments: Any) -> Path:
    run(ACKLINE_SIM, "--scenario", scenario, "--write", directory, *arguments)
    return directory


def scenario_names(must_fail: bool = False) -> list[str]:
    lines = run(ACKLINE_SIM, "--list-scenarios").stdout.splitlines()
    return [line.split()[0] for line in lines if line.endswith("(must fail)") == must_fail]


def read_json_lines(path: Path) -> list[Json]:
    with open(path, encoding="utf-8") as lines:
        return [json.loads(line) for line in lines]


def write_certificate(directory: Path) -> tuple[Path, Path]:
    """A self-signed certificate for loopback and its key, for --tls-cert and --tls-key."""
    certificate, key = directory / "certificate.pem", directory / "key.pem"
    request = "req -x509 -nodes -days 2 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1"
    names = "-subj /CN=localhost -addext subjectAltName=DNS:localhost,IP:127.0.0.1"
    run("openssl", *request.split(), *names.split(), "-out", certificate, "-keyout", key)
    return certificate, key
