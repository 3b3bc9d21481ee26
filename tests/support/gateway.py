"""Runs `ackline serve`, and speaks the client protocol to it. docs/protocol.md describes that."""

import http.client
import itertools
import json
import queue
import re
import sqlite3
import threading
from contextlib import closing
from decimal import Decimal
from pathlib import Path
from typing import Any, Callable, Optional, Sequence, Union
from urllib.parse import urlencode, urlsplit

import websocket

from support.processes import ACKLINE, DEADLINE_S, Environment, Process, run

Json = dict[str, Any]


def price_at(symbol: Json, ticks: int) -> str:
    """So many ticks above the reference price of one of the simulator's symbols."""
    return str(Decimal(symbol["price"]) + ticks * Decimal(symbol["tick"]))


def terms(symbol: Json, side: str = "B", ticks: int = 0, qty: int = 1, **more: Any) -> Json:
    """The fields of a place."""
    fields = {"s": symbol["symbol"], "d": side, "q": qty, "p": price_at(symbol, ticks)}
    return fields | {"tif": "GTC", "po": False} | more


def fetch(url: str, body: Union[Json, bytes, None] = None, token: str = "") -> tuple[int, bytes]:
    """A GET, or with a body a POST."""
    parts = urlsplit(url)
    with closing(http.client.HTTPConnection(parts.netloc, timeout=DEADLINE_S)) as connection:
        connection.request(
            "GET" if body is None else "POST",
            f"{parts.path}?{parts.query}".rstrip("?"),
            json.dumps(body).encode() if isinstance(body, dict) else body,
            {"Authorization": token} if token else {},
        )
        response = connection.getresponse()
        return response.status, response.read()


class Metrics:
    """One scrape."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.samples = [
            (name, dict(re.findall(r'(\w+)="([^"]*)"', labels)), float(value))
            for name, labels, value in re.findall(r"^(\w+)(\S*) (\S+)$", text, re.MULTILINE)
        ]

    def total(self, name: str, **labels: str) -> float:
        """The sum of the samples that have at least these labels."""
        return sum(v for n, has, v in self.samples if n == name and labels.items() <= has.items())

    def count(self, histogram: str, **labels: str) -> float:
        return self.total(f"{histogram}_count", **labels)


class Session:
    """A WebSocket. A thread reads it all the time, so it is never a slow consumer."""

    def __init__(self, socket: websocket.WebSocket) -> None:
        self.socket = socket
        self.login: Json = json.loads(socket.recv())
        self.messages: list[Json] = []  # All since the login reply, in order of arrival.
        self.events: list[Json] = []  # Without heartbeats.
        self.replies: dict[Optional[int], Json] = {}
        self.pongs: queue.Queue[bytes] = queue.Queue()
        self.pings = 0
        self.close_code: Optional[int] = None
        self.is_open = True
        self._rids = itertools.count(1)
        self._changed = threading.Condition()
        socket.settimeout(None)
        self._reader = threading.Thread(target=self._read, daemon=True)
        self._reader.start()

    def _read(self) -> None:
        try:
            while self.close_code is None:
                opcode, data = self.socket.recv_data(control_frame=True)
                with self._changed:
                    self._take(opcode, data)
                    self._changed.notify_all()
        except (OSError, websocket.WebSocketException):
            pass
        with self._changed:
            self.is_open = False
            self._changed.notify_all()

    def _take(self, opcode: int, data: bytes) -> None:
        if opcode == websocket.ABNF.OPCODE_CLOSE:
            self.close_code = int.from_bytes(data[:2], "big")
        elif opcode == websocket.ABNF.OPCODE_PING:
            self.pings += 1
        elif opcode == websocket.ABNF.OPCODE_PONG:
            self.pongs.put(data)
        else:
            message = json.loads(data)
            self.messages.append(message)
            if "t" not in message:
                self.replies[message.get("rid")] = message
            elif message["t"] != "h":
                self.events.append(message)

    def wait(self, condition: Callable[[], Any], what: str = "") -> Any:
        """Returns the condition's first true result. Raises EOFError if the session ends first."""
        with self._changed:
            self._changed.wait_for(lambda: condition() or not self.is_open, DEADLINE_S)
            if result := condition():
                return result
            error = TimeoutError if self.is_open else EOFError
            raise error(f"waiting for {what or condition}; last received {self.messages[-5:]}")

    def send(self, kind: str, **fields: Any) -> int:
        """Returns the rid at once."""
        rid = next(self._rids)
        self.socket.send(json.dumps({"rid": rid, "t": kind, **fields}))
        return rid

    def reply(self, rid: Optional[int]) -> Json:
        return self.wait(lambda: self.replies.get(rid), f"the reply to {rid}")

    def ask(self, kind: str, **fields: Any) -> Json:
        """The whole reply, with either "res" or "err"."""
        return self.reply(self.send(kind, **fields))

    def request(self, kind: str, **fields: Any) -> Json:
        """The "res" of a request that must succeed."""
        reply = self.ask(kind, **fields)
        assert "res" in reply, reply
        return reply["res"]

    def event(self, kind: str, order_id: str) -> Json:
        """Waits for the first such event on that order. For "r" that is the new order."""

        def find() -> Optional[Json]:
            matches = (e for e in self.events if e["t"] == kind and e["o"]["oid"] == order_id)
            return next(matches, None)

        return self.wait(find, f"event {kind} on {order_id}")

    def place(self, symbol: Json, side: str = "B", ticks: int = 0, qty: int = 1, **more) -> str:
        """Returns the order id after the reply, which may be before the ack."""
        return self.request("p", **terms(symbol, side, ticks, qty, **more))["oid"]

    def rest(self, symbol: Json, side: str = "B", ticks: int = 0, qty: int = 1, **more) -> str:
        """Places, and waits for the ack too."""
        order_id = self.place(symbol, side, ticks, qty, **more)
        self.event("n", order_id)
        return order_id

    def wait_closed(self) -> Optional[int]:
        """Returns the code of the server's close frame, if it sent one."""
        self.wait(lambda: not self.is_open, "the session to close")
        return self.close_code

    def close(self) -> None:
        """Drops the connection, with no close frame."""
        try:
            self.socket.abort()
        except OSError:
            pass
        self._reader.join(DEADLINE_S)
        self.socket.shutdown()


def position(session: Session) -> Optional[int]:
    """Where it would resume from, or None if it has heard nothing that says."""
    return next((each["seq"] for each in reversed(session.messages) if "seq" in each), None)


def await_live(session: Session) -> None:
    session.wait(lambda: any(m.get("t") == "h" and "seq" in m for m in session.messages), "live")


class Follower:
    """One client's events, over however many sessions it takes."""

    def __init__(self, client: "Client", **query: Any) -> None:
        self.client = client
        self.query = query
        self.earlier: list[Json] = []
        self.after: Union[int, str] = "latest"
        self.resume()
        await_live(self.session)

    def drop(self) -> None:
        self.session.close()
        self.earlier += self.session.events
        self.after = self.after if (last := position(self.session)) is None else last

    def resume(self, gateway: Optional["Gateway"] = None) -> None:
        """On another gateway, it goes on with the token that it has."""
        self.client.gateway = gateway or self.client.gateway
        self.session = self.client.session(after=self.after, **self.query)

    def events(self) -> list[Json]:
        return self.earlier + self.session.events


class Client:
    """One key's token, for REST calls and for opening sessions."""

    def __init__(self, gateway: "Gateway", key: Json) -> None:
        self.gateway = gateway
        credentials = {name: key[name] for name in ("api_key", "api_secret")}
        status, reply = gateway.http("/api/authenticate", credentials)
        assert status == 200, reply
        self.token: str = reply["token"]

    def post(self, route: str, **fields: Any) -> tuple[int, Json]:
        return self.gateway.http(f"/orders/{route}", fields, f"Bearer {self.token}")

    def get(self, route: str, **query: Any) -> tuple[int, Json]:
        return self.gateway.http(f"/orders/{route}?{urlencode(query)}", token=self.token)

    def socket(self, path: str = "/orders/ws", sockopt: Any = (), **query) -> websocket.WebSocket:
        """A bare WebSocket, with the login reply still unread."""
        return websocket.create_connection(
            f"ws://{urlsplit(self.gateway.url).netloc}{path}?{urlencode(query)}",
            header={"Authorization": self.token},
            timeout=DEADLINE_S,
            sockopt=sockopt,
            http_no_proxy=["127.0.0.1"],
            skip_utf8_validation=True,
        )

    def session(self, **query: Any) -> Session:
        session = Session(self.socket(**query))
        self.gateway.sessions.append(session)
        return session


class Gateway:
    """The gateway of one config file. It can be stopped or killed, and started again."""

    def __init__(
        self,
        config_path: Path,
        env: Environment = None,
        wait: bool = True,
        program: Sequence[Any] = (ACKLINE,),
        standby: bool = False,
    ) -> None:
        self.program = program
        self.config_path = config_path
        self.env = env
        self.sessions: list[Session] = []
        self.start(wait, standby)

    def start(self, wait: bool = True, standby: bool = False) -> None:
        """Without wait, `url` is the config's, and `metrics_url` unset until wait_ready."""
        self.config: Json = json.loads(self.config_path.read_text())
        self.url = f"http://{self.config['gateway']['listen']}"
        self.process = Process(
            [*self.program, "serve", "--config", self.config_path, *["--standby"] * standby],
            self.config_path.with_suffix(".log"),
            self.env,
        )
        if wait:
            self.wait_warm() if standby else self.wait_ready()

    def wait_warm(self) -> None:
        assert self.process.read_json() == {"standby": True}

    def wait_ready(self) -> None:
        ready = self.process.read_json()
        self.url, self.metrics_url = ready["url"], ready["metrics"]

    def stop(self) -> int:
        """Gracefully. Returns the exit status."""
        return self.process.stop()

    def kill(self) -> None:
        self.process.kill()

    def http(self, path: str, body: Any = None, token: str = "") -> tuple[int, Json]:
        status, text = fetch(self.url + path, body, token)
        return status, json.loads(text)

    def is_ready(self) -> bool:
        return self.http("/ready")[0] == 200

    def client(self, key: Json) -> Client:
        return Client(self, key)

    def session(self, key: Json, **query: Any) -> Session:
        return self.client(key).session(**query)

    def metrics(self) -> Metrics:
        return Metrics(fetch(self.metrics_url)[1].decode())

    def ctl(self, *arguments: str, status: Optional[int] = 0) -> Json:
        """The JSON result of `ackline ctl`."""
        command = (ACKLINE, "ctl", "--config", self.config_path, *arguments, "--json")
        return json.loads(run(*command, status=status).stdout)

    def ctl_in_background(self, *arguments: str) -> Process:
        command = (ACKLINE, "ctl", "--config", self.config_path, *arguments)
        return Process(command, self.config_path.with_name("ctl.log"))

    def order_log(self, after_sequence: int = 0) -> list[Json]:
        path = self.config_path.parent / self.config["journal"]["path"]
        with closing(sqlite3.connect(f"file:{path}?mode=ro", uri=True)) as journal:
            journal.row_factory = sqlite3.Row
            query = "SELECT * FROM order_log WHERE sequence > ? ORDER BY 1"
            return [dict(row) for row in journal.execute(query, (after_sequence,))]

    def __enter__(self) -> "Gateway":
        return self

    def __exit__(self, *_: object) -> None:
        self.kill()
        for session in self.sessions:
            session.close()
