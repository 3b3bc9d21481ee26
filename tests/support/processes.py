"""Finds the built programs, runs them, and waits for things to become true."""

import json
import os
import queue
import signal
import socket
import subprocess
import threading
import time
from pathlib import Path
from typing import Any, Callable, Mapping, Optional, Sequence, TypeVar

SOURCE_DIR = Path(__file__).resolve().parents[2]
BUILD_DIR = Path(os.environ.get("ACKLINE_BUILD_DIR", SOURCE_DIR / "build")).resolve()
# An unpacked release bundle. The build then gives only the tests' own hosts and plugins.
BUNDLE = os.environ.get("ACKLINE_BUNDLE")
PRODUCT_DIR = Path(BUNDLE or BUILD_DIR).resolve()
ACKLINE = PRODUCT_DIR / "bin/ackline"
ACKLINE_SIM = Path(os.environ.get("ACKLINE_SIM", PRODUCT_DIR / "bin/ackline-sim"))
PLUGIN_DIR = PRODUCT_DIR / "lib/ackline"
DESCRIPTOR_SET = PRODUCT_DIR / "share/ackline/ep3.binpb"

# Long enough for a loaded machine. Only a failing test waits it out.
DEADLINE_S = 60.0

T = TypeVar("T")
Environment = Optional[Mapping[str, str]]
_reserved: list[socket.socket] = []


def wait_for(condition: Callable[[], T], what: str = "", timeout_s: float = DEADLINE_S) -> T:
    """Returns the condition's first true result."""
    give_up = time.monotonic() + timeout_s
    while not (result := condition()):
        if time.monotonic() > give_up:
            raise TimeoutError(f"waited {timeout_s:g} s for {what or condition}")
        time.sleep(0.02)
    return result


def free_ports(count: int) -> list[int]:
    """They stay bound, so that no test beside this one gets them. SO_REUSEADDR lets a server in."""
    for _ in range(count):
        _reserved.append(socket.socket())
        _reserved[-1].setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        _reserved[-1].bind(("127.0.0.1", 0))
    return [each.getsockname()[1] for each in _reserved[-count:]]


def _environment(added: Environment) -> dict[str, str]:
    # A developer's own settings must not point a test at a real broker or collector.
    kept = {k: v for k, v in os.environ.items() if not k.startswith(("EP3_", "OTEL_"))}
    return kept | dict(added or {})


def on_product(host: Path) -> list[Any]:
    """The command that runs a host from the build on the runtime that is under test."""
    return ["env", f"LD_LIBRARY_PATH={PRODUCT_DIR / 'lib'}", host]


def run(
    *command: Any, status: Optional[int] = 0, env: Environment = None, timeout_s: float = 180
) -> subprocess.CompletedProcess:
    """Runs to the end, and fails unless the exit status is `status` (None for any)."""
    words = [str(word) for word in command]
    result = subprocess.run(
        words,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        env=_environment(env),
        timeout=timeout_s,
    )
    if status is not None and result.returncode != status:
        output = result.stdout[-4000:] + result.stderr[-4000:]
        raise AssertionError(f"{words} exited with {result.returncode}, not {status}:\n{output}")
    return result


class Process:
    """A child whose stdout is read by lines and whose stderr is appended to a file.

    It is killed when the thread that started it ends, so an aborted test run leaves nothing.
    """

    def __init__(self, command: Sequence[Any], log_path: Path, env: Environment = None) -> None:
        self.name = Path(command[0]).name
        self.log_path = log_path
        with open(log_path, "ab") as log:
            self.popen = subprocess.Popen(
                ["setpriv", "--pdeathsig", "KILL", *map(str, command)],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=log,
                text=True,
                env=_environment(env),
                start_new_session=True,
            )
        self.pid = self.popen.pid
        self._lines: queue.Queue[Optional[str]] = queue.Queue()
        threading.Thread(target=self._read_stdout, daemon=True).start()

    def _read_stdout(self) -> None:
        with self.popen.stdout as stdout:
            for line in stdout:
                self._lines.put(line)
        self._lines.put(None)

    def log(self) -> str:
        return self.log_path.read_text(errors="replace")

    def read_line(self, timeout_s: float = DEADLINE_S) -> str:
        try:
            line = self._lines.get(timeout=timeout_s)
        except queue.Empty:
            raise TimeoutError(f"{self.name} printed no line:\n{self.log()[-4000:]}") from None
        if line is None:
            self._lines.put(None)
            raise EOFError(f"{self.name} exited with {self.wait()}:\n{self.log()[-4000:]}")
        return line

    def read_json(self, timeout_s: float = DEADLINE_S) -> Any:
        return json.loads(self.read_line(timeout_s))

    def is_running(self) -> bool:
        return self.popen.poll() is None

    def send_signal(self, number: int) -> None:
        self.popen.send_signal(number)

    def wait(self, timeout_s: float = DEADLINE_S) -> int:
        return self.popen.wait(timeout_s)

    def stop(self, number: int = signal.SIGTERM) -> int:
        """Returns the exit status. A child that ignores the signal is killed, and that fails."""
        self.send_signal(number)
        try:
            return self.wait()
        finally:
            self.kill()

    def kill(self) -> None:
        self.popen.kill()
        self.popen.wait()

    def resident_bytes(self) -> int:
        pages = Path(f"/proc/{self.pid}/statm").read_text().split()[1]
        return int(pages) * os.sysconf("SC_PAGE_SIZE")

    def __enter__(self) -> "Process":
        return self

    def __exit__(self, *_: object) -> None:
        self.kill()
