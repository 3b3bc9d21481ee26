"""A host with no gateway, a stand-in OTLP collector, and a reader of Prometheus text."""

import gzip
import json
import re
import signal
import ssl
import threading
import time
from dataclasses import dataclass
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any, Optional, Sequence

from support.gateway import fetch
from support.processes import BUILD_DIR, Environment, Process, on_product, wait_for

Json = dict[str, Any]
Samples = dict[tuple[str, frozenset], float]

PLAIN_HOST = BUILD_DIR / "tests/bin/plain_host"
COUNTER, GAUGE, LATENCY = 1, 2, 3
# Loopback is never reached through a developer's proxy.
DIRECT = {"no_proxy": "*"}


def series(kind: int, name: str, values: Sequence[float], **labels: str) -> Json:
    return {"kind": kind, "name": name, "values": values, "labels": labels}


class PlainHost(Process):
    """tests/telemetry/plain_host.cpp, with a control socket."""

    def __init__(
        self, directory: Path, config: Json, samples: Sequence[Json] = (), env: Environment = None
    ) -> None:
        self.socket = directory / "host.sock"
        config = {"control_socket": str(self.socket)} | config
        command = [*on_product(PLAIN_HOST), json.dumps(config), json.dumps(samples)]
        super().__init__(command, directory / "host.log", DIRECT | dict(env or {}))
        self.status: Json = self.read_json()

    def record_again(self) -> Json:
        """Returns the status."""
        self.send_signal(signal.SIGUSR1)
        return self.read_json()

    def render(self) -> Json:
        self.send_signal(signal.SIGUSR2)
        return self.read_json()


def scrape(url: str) -> str:
    status, body = fetch(url)
    assert status == 200
    return body.decode()


def key(name: str, **labels: str) -> tuple[str, frozenset]:
    return name, frozenset(labels.items())


def parse_prometheus(text: str) -> Samples:
    """Bounds and quantiles become floats, as their spelling is free."""
    samples: Samples = {}
    for name, inside, value in re.findall(r"^(\w+)(?:\{(.*)\})? (\S+)$", text, re.MULTILINE):
        labels = {k: json.loads(v) for k, v in re.findall(r'(\w+)=("(?:[^"\\]|\\.)*")', inside)}
        labels |= {k: float(labels[k]) for k in ("le", "quantile") if k in labels}
        samples[name, frozenset(labels.items())] = float(value)
    return samples


@dataclass
class Request:
    path: str
    headers: Message
    body: bytes
    monotonic_s: float


@dataclass
class Answer:
    status: Optional[int] = 200  # None: keep the request waiting.
    body: bytes = b""
    retry_after: Optional[str] = None


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    server: "Collector"

    def do_POST(self) -> None:
        body = self.rfile.read(int(self.headers["Content-Length"]))
        if self.headers["Content-Encoding"] == "gzip":
            body = gzip.decompress(body)
        script = self.server.script
        answer = script.pop(0) if len(script) > 1 else script[0]
        self.server.requests.append(Request(self.path, self.headers, body, time.monotonic()))
        if answer.status is None:
            self.server.closing.wait()
            self.close_connection = True
            return
        self.send_response(answer.status)
        if answer.retry_after:
            self.send_header("Retry-After", answer.retry_after)
        self.send_header("Content-Length", str(len(answer.body)))
        self.end_headers()
        self.wfile.write(answer.body)

    def log_message(self, *_: Any) -> None:
        pass


class Collector(ThreadingHTTPServer):
    """Gives the script's answers in turn, and the last one from then on.

    It holds a loopback port from the start, which refuses connections until `listen`.
    """

    def __init__(self, *script: Answer, tls: Optional[ssl.SSLContext] = None) -> None:
        super().__init__(("127.0.0.1", 0), _Handler, bind_and_activate=False)
        self.server_bind()
        self.script = list(script) or [Answer()]
        self.requests: list[Request] = []
        self.closing = threading.Event()
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.server_port}"
        self._tls = tls
        self._thread = threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True)

    def listen(self) -> "Collector":
        self.server_activate()
        if self._tls:
            self.socket = self._tls.wrap_socket(self.socket, server_side=True)
        self._thread.start()
        return self

    def request(self, number: int) -> Request:
        """Waits for it. The first is number 0."""
        wait_for(lambda: len(self.requests) > number, f"OTLP request {number}")
        return self.requests[number]

    def __exit__(self, *_: object) -> None:
        self.closing.set()
        if self._thread.is_alive():
            self.shutdown()
        self.server_close()
