#!/usr/bin/python3
"""Writes tests/released/VERSION: all that the build in build/ stores, and what that holds.

Run it once, at a release. tests/e2e/test_released.py then opens the folder in every later build.
"""

import argparse
import json
import lzma
import re
import shutil
import socket
import sqlite3
import sys
import tempfile
import time
from contextlib import ExitStack, closing
from pathlib import Path

from support.gateway import Gateway, Json, Session, await_live, price_at, terms
from support.postgres import Postgres
from support.processes import ACKLINE, DESCRIPTOR_SET, run, wait_for
from support.released import JOURNAL_FILES, LOGIN, RELEASED_DIR, RING_PATH_BYTES, TradeStore
from support.released import postgres_program, replica_keys, ring_path, write_gateway_config
from support.simulator import Simulator, write_capture
from support.site import Site

LARGEST_CID = 2**64 - 1


def freeze_capture(release: Path) -> None:
    """Its drop copy's lines have that feed's tokens."""
    write_capture("chunked", release)
    shutil.copyfile(DESCRIPTOR_SET, release / "ep3.binpb")
    second = run(ACKLINE, "tail", "--file", release / "bus.jsonl").stdout.splitlines()[1]
    (release / "kafka.token").write_text(json.loads(second)["token"] + "\n")


def end_offsets(simulator: Simulator) -> list[int]:
    simulator.flush()
    return simulator.control("status")["end_offsets"]


def freeze_host_cursor(release: Path, simulator: Simulator) -> Json:
    """After a swap, so that it has to name its feed."""
    store, symbol = TradeStore(simulator), simulator.symbols[2]
    with store.start() as host:
        run(ACKLINE, "ctl", "--config", store.config_path, "swap", "feed", "dropcopy")
        simulator.insert(symbol["symbol"], "buy", 1, symbol["price_scaled"], count=5)
        wait_for(lambda: len(store.sql("SELECT id FROM executions")) == 5, "five acks")
        time.sleep(1)  # For a heartbeat to pass the records that hold no execution.
        assert host.stop() == 0
    (cursor,) = store.sql("SELECT token FROM cursor")
    assert cursor.startswith(b"ACKLINE-CURSOR\n")
    (release / "host.cursor").write_bytes(cursor)
    return {"host_offsets": end_offsets(simulator)}


def trade_before_the_replica(site: Site) -> None:
    """What SQLite and the replica's snapshot will hold."""
    session = site.session()
    filled = session.rest(site.symbol, "S", 2, qty=2, cid=1)
    site.house("buy", 2, qty=2)
    session.event("f", filled)
    partly_filled = session.rest(site.symbol, qty=5, cid=LARGEST_CID, tag="größe")
    site.house("sell", qty=2)
    session.event("p", partly_filled)
    canceled = session.rest(site.symbol, "B", -9, cid=2)
    session.request("x", cid=2)
    session.event("c", canceled)
    site.gateway.ctl("swap", "feed", "dropcopy")
    site.gateway.ctl("halt", "symbol", "EURUSD-PERP")


def trade_into_the_log(site: Site, session: Session) -> Json:
    """What only the log's tail and the replica's entries will hold.

    It must be quick: places are refused once SQLite has been locked for two seconds.
    """
    assert "err" in session.ask("p", **terms(site.simulator.symbols[0], cid=3))
    versions = [session.rest(site.symbol, "B", -3, qty=7, cid=4, po=True)]
    versions.append(session.request("r", cid=4, q=8)["oid"])
    session.event("r", versions[-1])
    site.house("sell", qty=1)
    session.wait(lambda: sum("xs" in event for event in session.events) == 3)
    offsets = end_offsets(site.simulator)
    time.sleep(0.6)  # For the feed's position to be logged.
    site.hold_events()
    for ticks in (-4, -5):
        versions.append(session.request("r", cid=4, p=price_at(site.symbol, ticks))["oid"])
    wait_for(lambda: site.gateway.ctl("status")["replica"]["lag_bytes"] == 0, "the replica")
    time.sleep(0.2)  # For the log's file to have it too.
    return {
        "offsets": offsets,
        "events": session.events,
        "open_orders": session.request("o")["orders"],
        "versions": versions,
        "halts": site.gateway.ctl("status")["halts"],
    }


def issue_tokens(gateway: Gateway, key: Json) -> Json:
    logins = ({name: key[name] for name in ("api_key", "api_secret")}, LOGIN)
    tokens = [gateway.http("/api/authenticate", login)[1]["token"] for login in logins]
    return {"client_tokens": tokens, "issued_unix_s": int(time.time())}


def dump_of(postgres: Postgres) -> str:
    return run(postgres_program("pg_dump"), "--no-owner", postgres.url()).stdout


def freeze_stores(release: Path, simulator: Simulator, postgres: Postgres) -> Json:
    folder = simulator.directory
    with Gateway(write_gateway_config(simulator)) as gateway:
        trade_before_the_replica(Site(simulator, gateway))
        assert gateway.stop() == 0
    with Gateway(write_gateway_config(simulator, **replica_keys(postgres.url()))) as gateway:
        expected = issue_tokens(gateway, simulator.accounts[0])
        wait_for(lambda: gateway.ctl("status")["replica"]["lag_bytes"] == 0, "the snapshot")
        gateway.ctl("halt", "account", "U2")
        session = gateway.session(simulator.accounts[0], after=0)
        await_live(session)
        with closing(sqlite3.connect(folder / "journal.db", isolation_level=None)) as journal:
            journal.execute("BEGIN IMMEDIATE")  # So that the rest stays in the log.
            expected |= trade_into_the_log(Site(simulator, gateway), session)
            gateway.kill()
            # Before this connection closes, which would checkpoint.
            files = {name: (folder / name).read_bytes() for name in JOURNAL_FILES}

    # These two name the machine's folder, and nothing else is edited.
    ring = bytearray(ring_path(folder).read_bytes())
    assert ring[RING_PATH_BYTES].startswith(bytes(folder.resolve()))
    ring[RING_PATH_BYTES] = bytes(len(ring[RING_PATH_BYTES]))
    holder = f"{socket.gethostname()}:{folder.resolve()}"
    dump = dump_of(postgres).replace(holder, "gateway:/var/lib/ackline")
    # Recent releases of pg_dump add these, and an older psql refuses them.
    dump = re.sub(r"^\\(un)?restrict .*\n", "", dump, flags=re.MULTILINE)

    for name, data in (files | {"journal.ring": ring, "replica.sql": dump.encode()}).items():
        for own in (bytes(folder), bytes(folder).hex().encode()):
            assert own not in data, f"{name} names {folder}"
        (release / f"{name}.xz").write_bytes(lzma.compress(data))
    return expected


def main() -> None:
    argparse.ArgumentParser(prog="tests/freeze_release.py", description=__doc__).parse_args()
    target = RELEASED_DIR / run(ACKLINE, "--version").stdout.split()[-1]
    if target.exists():
        sys.exit(f"{target} exists, and a release's folder never changes; raise the version first")
    with ExitStack() as stack:
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="ackline-")))
        release = scratch / "release"
        freeze_capture(release)
        expected = freeze_host_cursor(release, stack.enter_context(Simulator(scratch / "host")))
        simulator = stack.enter_context(Simulator(scratch / "gateway"))
        expected |= freeze_stores(release, simulator, stack.enter_context(Postgres()))
        text = json.dumps(expected, indent=1, ensure_ascii=False) + "\n"
        (release / "expected.json").write_text(text, encoding="utf-8")
        shutil.copytree(release, target)
    print(f"froze {target.name}")


if __name__ == "__main__":
    main()
