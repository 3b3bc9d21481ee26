"""A loopback TCP proxy that cuts or black-holes one client's link while others keep theirs."""

import collections
import contextlib
import re
import socket
import threading
from typing import Callable

HOST = "127.0.0.1"
# A name follows its length, which later versions of the protocol write in another way. Those also
# fetch by an id, which follows the name in the broker's metadata.
HIDDEN_AS = {b"\0\6events": b"\0\6absent", b"\7events": b"\7absent"}
TOPIC_ID = re.compile(rb"\0\0\x07events(.{16})\0", re.S)
KAFKA_REQUESTS = {1: "Fetch", 2: "ListOffsets", 3: "Metadata"}


class Proxy:
    """Give a client `address` in place of the target.

    A Kafka broker tells its clients where to connect. With `kafka`, the proxy puts its own port in
    those answers, so the client stays behind it, and counts the client's `requests` by kind.
    """

    def __init__(self, target: str, kafka: bool = False) -> None:
        host, port = target.rsplit(":", 1)
        if host != HOST:
            raise ValueError(f"{target} is not on {HOST}")
        self._target_port = int(port)
        self._kafka = kafka
        self._listener = socket.create_server((HOST, 0))
        self._port = self._listener.getsockname()[1]
        self.address = f"{HOST}:{self._port}"
        self.connections = 0
        self.requests: collections.Counter[str] = collections.Counter()
        self._lock = threading.Lock()
        self._sockets: set[socket.socket] = set()
        self._refusing = False
        self._hiding = False
        self._hidden_as = dict(HIDDEN_AS)
        self.held_fetches = 0
        self.damage: Callable[[bytes], bytes] = bytes  # Applied to each of a broker's responses.
        self._fetching = threading.Event()
        self._fetching.set()
        self._flowing = threading.Event()
        self._flowing.set()
        threading.Thread(target=self._accept, daemon=True).start()

    def cut(self) -> None:
        """Closes every connection, and each new one until `restore`."""
        with self._lock:
            self._refusing = True
            for each in self._sockets:
                _shut_down(each)

    def black_hole(self) -> None:
        """Keeps connections open and takes new ones, but passes nothing until `restore`."""
        self._flowing.clear()

    def hide_topic(self) -> None:
        """Until `restore`, the broker answers every request as if the events topic were unknown."""
        self._hiding = True

    def hold_fetches(self) -> None:
        """Until `restore`, consumers get nothing, while producers carry on."""
        self._fetching.clear()

    def restore(self) -> None:
        self._fetching.set()
        self._refusing = self._hiding = False
        self._flowing.set()

    def close(self) -> None:
        self.cut()
        self._fetching.set()
        self._flowing.set()
        _shut_down(self._listener)

    def _accept(self) -> None:
        with self._listener, contextlib.suppress(OSError):
            while True:
                client, _ = self._listener.accept()
                threading.Thread(target=self._serve, args=(client,), daemon=True).start()

    def _serve(self, client: socket.socket) -> None:
        with client, socket.socket() as server:
            with self._lock:
                if self._refusing or server.connect_ex((HOST, self._target_port)) != 0:
                    return
                self.connections += 1
                self._sockets |= {client, server}
            outward = (client, server, self._pass_request)
            requests = threading.Thread(target=self._pump, args=outward, daemon=True)
            requests.start()
            self._pump(server, client, self._pass_response)
            requests.join()
            with self._lock:
                self._sockets -= {client, server}

    def _pump(
        self, source: socket.socket, sink: socket.socket, on_frame: Callable[[bytes], bytes]
    ) -> None:
        with contextlib.suppress(OSError), source.makefile("rb") as stream:
            sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while data := stream.read(4) if self._kafka else stream.read1(1 << 16):
                if self._kafka:
                    data += on_frame(stream.read(int.from_bytes(data, "big")))
                self._flowing.wait()
                sink.sendall(data)
        self._flowing.wait()
        _shut_down(source)
        _shut_down(sink)

    def _pass_request(self, request: bytes) -> bytes:
        kind = KAFKA_REQUESTS.get(int.from_bytes(request[:2], "big"), "other")
        with self._lock:
            self.requests[kind] += 1
        if kind == "Fetch" and not self._fetching.is_set():
            self.held_fetches += 1
            self._fetching.wait()
        for name, alias in list(self._hidden_as.items()) if self._hiding else ():
            request = request.replace(name, alias)
        return request

    def _pass_response(self, response: bytes) -> bytes:
        broker, proxy = (
            HOST.encode() + port.to_bytes(4, "big") for port in (self._target_port, self._port)
        )
        if found := TOPIC_ID.search(response):
            self._hidden_as[found[1]] = found[1][::-1]
        for name, alias in list(self._hidden_as.items()):
            response = response.replace(alias, name)
        return self.damage(response.replace(broker, proxy))

    def __enter__(self) -> "Proxy":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def _shut_down(connection: socket.socket) -> None:
    with contextlib.suppress(OSError):
        connection.shutdown(socket.SHUT_RDWR)
