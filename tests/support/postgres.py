"""Runs a real PostgreSQL, on loopback and with its default durability."""

import argparse
import itertools
import json
import os
import shutil
import signal
import sys
import tempfile
from pathlib import Path
from typing import Any, Optional

from support.processes import Process, free_ports, run, wait_for
from support.simulator import write_certificate

USER, PASSWORD = "ackline", "a-secret-password"


class Postgres:
    """With TLS on offer, and a password. It can be stopped and started again on the same port."""

    def __init__(self) -> None:
        installed = sorted(Path("/usr/lib/postgresql").glob("*/bin/postgres"))
        # Debian keeps it off the PATH.
        installed = installed or [Path(path) for path in [shutil.which("postgres")] if path]
        if not installed:
            raise FileNotFoundError("PostgreSQL is not installed; ./run test installs it")
        self._bin = installed[-1].parent
        self._folder = tempfile.TemporaryDirectory(prefix="postgres-")
        self.directory = Path(self._folder.name)
        self.address = f"127.0.0.1:{free_ports(1)[0]}"
        self.certificate, self._key = write_certificate(self.directory)
        self._numbers = itertools.count()
        self.process: Optional[Process] = None
        (self.directory / "password").write_text(PASSWORD)
        # It refuses to run as root.
        self._as_owner = ["setpriv", "--pdeathsig", "KILL"]
        if os.geteuid() == 0:
            self._as_owner += ["--reuid", "nobody", "--regid", "65534", "--clear-groups"]
            for path in (self.directory, *self.directory.iterdir()):
                shutil.chown(path, "nobody")
        options = ["--no-sync", "--no-locale", "-E", "UTF8", "-A", "scram-sha-256", "-U", USER]
        password = f"--pwfile={self.directory}/password"
        run(*self._as_owner, self._bin / "initdb", *options, password, self.directory / "data")
        self.start()

    def start(self) -> None:
        if self.process and self.process.is_running():
            return
        host, port = self.address.split(":")
        settings = [f"--ssl_cert_file={self.certificate}", f"--ssl_key_file={self._key}", "-l"]
        place = ["-D", self.directory / "data", "-h", host, "-p", port, "-k", ""]
        command = [*self._as_owner, self._bin / "postgres", *place, *settings]
        self.process = Process(command, self.directory / "postgres.log")
        probe = (self._bin / "pg_isready", "-h", host, "-p", port)
        wait_for(lambda: run(*probe, status=None).returncode == 0, "PostgreSQL")

    def stop(self, crash: bool = False) -> None:
        """A crash leaves the next start to recover from the write-ahead log."""
        if self.process:
            self.process.stop(signal.SIGQUIT if crash else signal.SIGINT)

    def url(self, database: str = "postgres", address: str = "") -> str:
        return (
            f"postgresql://{USER}:{PASSWORD}@{address or self.address}/{database}?sslmode=disable"
        )

    def create_database(self) -> str:
        name = f"test_{next(self._numbers)}"
        self.sql("postgres", f"CREATE DATABASE {name}")
        return name

    def sql(self, database: str, query: str) -> Any:
        """The output, with a line for each row and | between columns."""
        return run(self._bin / "psql", "-XAt", self.url(database), "-c", query).stdout.strip()

    def __enter__(self) -> "Postgres":
        return self

    def __exit__(self, *_: object) -> None:
        self.stop(crash=True)
        self._folder.cleanup()


def main() -> None:
    argparse.ArgumentParser(
        prog="start-postgres",
        description="Runs PostgreSQL on loopback and prints its URL as a line of JSON. SIGINT or "
        "SIGTERM ends it and its data.",
    ).parse_args()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: sys.exit(0))
    with Postgres() as postgres:
        print(json.dumps({"url": postgres.url()}), flush=True)
        signal.pause()


if __name__ == "__main__":
    main()
