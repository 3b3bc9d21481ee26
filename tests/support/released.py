"""What tests/freeze_release.py and the tests of its folders must do alike."""

import json
import sqlite3
import zlib
from contextlib import closing
from pathlib import Path
from typing import Any

from support.gateway import Json
from support.processes import PRODUCT_DIR, SOURCE_DIR, Process, run
from support.simulator import Simulator
from support.site import merged

RELEASED_DIR = SOURCE_DIR / "tests/released"
JOURNAL_FILES = ("journal.db", "journal.db-wal", "journal.db-log")
LOGIN = {"username": "desk", "password": "a password"}
RING_PATH_BYTES = slice(136, 136 + 3840)  # Where a ring's head names its log.


def write_gateway_config(simulator: Simulator, **changes: Any) -> Path:
    """Retention is off, or a release's events would expire."""
    journal = {"log_bytes": 1 << 17, "ring_dir": str(simulator.directory), "retention_days": 0}

    def edit(config: Json) -> None:
        merged(config, {"journal": journal} | changes)
        config["gateway"]["accounts"][0]["keys"].append(LOGIN)

    return simulator.write_config(edit, "gateway.json")


def replica_keys(url: str) -> Json:
    return {"replica": "postgres", "plugins": {"replica_postgres": {"url": url, "name": "desk"}}}


def postgres_program(name: str) -> Path:
    """Debian keeps it off the PATH."""
    return max(Path("/usr/lib/postgresql").glob(f"*/bin/{name}"), default=Path(name))


def ring_path(folder: Path) -> Path:
    """It is named after the log's path, and the run's id in the log's head."""
    log = folder.resolve() / "journal.db-log"
    run_id = int.from_bytes(log.read_bytes()[8:16], "little")
    return folder / f"ackline-{zlib.crc32(bytes(log))}-{run_id}.ring"


class TradeStore:
    """The example host that stores its own cursor, on Kafka unless a swap says otherwise."""

    def __init__(self, simulator: Simulator) -> None:
        self._folder = simulator.directory
        self.config_path = self._folder / "store.json"
        keys = ("feed", "feeds", "schema", "plugins", "control_socket")
        self.config_path.write_text(json.dumps({key: simulator.config()[key] for key in keys}))
        source, libraries = SOURCE_DIR / "examples/trade_store/trade_store.c", PRODUCT_DIR / "lib"
        links = (f"-L{libraries}", f"-Wl,-rpath,{libraries}", "-lackline", "-lsqlite3")
        run(
            "cc", f"-I{SOURCE_DIR}/plugin_api/include", source, "-o", self._folder / "store", *links
        )

    def start(self) -> Process:
        command = (self._folder / "store", self.config_path, self._folder / "store.db")
        process = Process(command, self._folder / "store.log")
        process.read_line()
        return process

    def sql(self, statement: str, *values: Any) -> list[Any]:
        """Each row's first column."""
        with closing(sqlite3.connect(self._folder / "store.db", isolation_level=None)) as database:
            return [row[0] for row in database.execute(statement, values)]
