"""What a released Ackline stored must open in every later one. Never regenerate these files."""

import base64
import contextlib
import json
import lzma
import sqlite3
import time

import pytest

from support.feed import Feed, feed_config
from support.gateway import await_live
from support.postgres import Postgres
from support.preload import Preload
from support.processes import ACKLINE, run, wait_for
from support.released import JOURNAL_FILES, RELEASED_DIR, TradeStore
from support.released import postgres_program, replica_keys, ring_path, write_gateway_config
from support.simulator import read_json_lines
from support.tools import skip_if_sanitized

RELEASES = sorted(RELEASED_DIR.iterdir())
each_release = pytest.mark.parametrize("release", RELEASES, ids=lambda folder: folder.name)
# 0.1.0 had no log, replica or signed token. tests/runtime opens its journal.
since_0_2 = pytest.mark.parametrize("release", RELEASES[1:], ids=lambda folder: folder.name)

SHIFTED_CLOCK = """
int clock_gettime(clockid_t clock, struct timespec* time) {
  const int result = REAL(clock_gettime)(clock, time);
  if (clock == CLOCK_REALTIME) time->tv_sec += %d;
  return result;
}
"""


@each_release
def test_its_capture_compares_equal(release):
    command = (ACKLINE, "compare", release, "--schema", release / "ep3.binpb", "--json")
    report = json.loads(run(*command).stdout)
    assert report["equal"] and report["executions_matched"] == 7


@each_release
def test_its_kafka_token_resumes_after_the_same_execution(release):
    token = (release / "kafka.token").read_text().strip()
    arguments = ("--file", release / "bus.jsonl", "--schema", release / "ep3.binpb")
    lines = run(ACKLINE, "tail", *arguments, "--token", token).stdout.splitlines()
    resumed = [each for line in lines for each in json.loads(line)["executions"]]
    assert resumed == read_json_lines(release / "dropcopy.jsonl")[2]["executions"]


@each_release
def test_its_drop_copy_token_is_taken(release, simulator):
    token = base64.b64decode(read_json_lines(release / "dropcopy.jsonl")[0]["token"])
    simulator.control("scenario", name="chunked")
    simulator.flush()
    with Feed("dropcopy", feed_config(simulator, "dropcopy"), simulator.directory) as feed:
        assert feed.start(token).token() == token
        last_id = simulator.reports()[-1]["execution_id"]
        feed.poll_until(lambda: any(each["id"] == last_id for each in feed.executions))


def expected_of(release):
    return json.loads((release / "expected.json").read_bytes())


def unpacked(release, name):
    return lzma.decompress((release / f"{name}.xz").read_bytes())


def as_released(given, released):
    """Without the keys that a later release has added."""
    if isinstance(released, dict) and isinstance(given, dict):
        return {key: as_released(given[key], released[key]) for key in released if key in given}
    if isinstance(released, list) and len(given) == len(released):
        return list(map(as_released, given, released))
    return given


def publish_up_to(simulator, offsets):
    """Fills the bus as far as a stored position. Returns the id of the one execution after it."""
    symbol, account = simulator.symbols[2], simulator.accounts[0]["exchange_account"]
    while True:
        simulator.flush()
        ends = simulator.control("status")["end_offsets"]
        simulator.insert(symbol["symbol"], "buy", 1, symbol["price_scaled"], account=account)
        if ends[symbol["partition"]] >= offsets[symbol["partition"]]:
            return simulator.reports()[-1]["execution_id"]


@since_0_2
def test_a_host_resumes_from_its_cursor(release, simulator):
    skip_if_sanitized()
    store = TradeStore(simulator)
    store.sql("CREATE TABLE cursor (id INTEGER PRIMARY KEY, token BLOB)")
    store.sql("INSERT INTO cursor VALUES (1, ?)", (release / "host.cursor").read_bytes())
    next_id = publish_up_to(simulator, expected_of(release)["host_offsets"])
    with store.start():
        assert wait_for(lambda: store.sql("SELECT id FROM executions"), "one") == [next_id]
        assert store.sql("SELECT cause FROM gaps") == []


@since_0_2
@pytest.mark.parametrize("age_s, status", [(0, 200), (7200, 401)])
def test_its_client_tokens_last_their_hour(release, age_s, status, simulator, start_gateway):
    skip_if_sanitized()
    expected = expected_of(release)
    shift_s = expected["issued_unix_s"] + age_s - time.time()
    clock = Preload(simulator.directory, SHIFTED_CLOCK % shift_s)
    gateway = start_gateway(write_gateway_config(simulator), env=clock.env)
    tokens = expected["client_tokens"]  # Of an API key, and of a password.
    assert [gateway.http("/orders/open-orders", token=each)[0] for each in tokens] == [status] * 2


def restore_journal(release, folder, with_ring):
    for name in JOURNAL_FILES:
        (folder / name).write_bytes(unpacked(release, name))
    if with_ring:
        ring_path(folder).write_bytes(unpacked(release, "journal.ring"))
    with contextlib.closing(sqlite3.connect(f"file:{folder}/journal.db?mode=ro", uri=True)) as file:
        (applied,) = file.execute("SELECT count(*) FROM order_log").fetchone()
    assert 0 < applied < len(expected_of(release)["events"]), "the log has no tail to apply"


def restore_replica(release, folder, postgres):
    (folder / "replica.sql").write_bytes(unpacked(release, "replica.sql"))
    options = ("-X", "--set=ON_ERROR_STOP=1", "--file", folder / "replica.sql")
    run(postgres_program("psql"), *options, postgres.url())
    return replica_keys(postgres.url())


@since_0_2
@pytest.mark.parametrize("store", ["journal", "journal without its ring", "replica"])
def test_a_gateway_goes_on_from_what_it_left(release, store, simulator, start_gateway, cleanup):
    expected, keys = expected_of(release), {}
    if store == "replica":
        keys = restore_replica(release, simulator.directory, cleanup.enter_context(Postgres()))
    else:
        restore_journal(release, simulator.directory, with_ring=store == "journal")
    next_id = publish_up_to(simulator, expected["offsets"])
    # This exchange never had the orders, so a search would change them.
    for search in ("search_orders", "search_executions"):
        simulator.fault(search, "hang", count=1000)
    gateway = start_gateway(write_gateway_config(simulator, **keys), wait=False, standby=True)

    def active_status():
        with contextlib.suppress(ValueError):  # It has yet to open its socket.
            status = gateway.ctl("status", status=None)
            return status.get("role") == "active" and status

    status = wait_for(active_status, "the gateway to be active")
    assert as_released(status["halts"], expected["halts"]) == expected["halts"]
    assert (status["feeds"][0]["name"], status["selection"]) == ("dropcopy", "journal")

    client = gateway.client(simulator.accounts[0])
    session = client.session(after=0)
    await_live(session)
    events = expected["events"]
    assert [event["t"] for event in events] == list("nfnpncjnrp")
    assert as_released(session.events[: len(events)], events) == events
    orders = [order for order in session.request("o")["orders"] if "cid" in order]
    assert as_released(orders, expected["open_orders"]) == expected["open_orders"]
    assert [order["cid"] for order in orders] == [4, 2**64 - 1]
    fills = gateway.http("/api/fills?sort_ts=asc", token=client.token)[1]["fills"]
    trades = [(e["xs"]["tid"], e["xs"]["p"], e["xs"]["q"]) for e in events if "xs" in e]
    assert [(fill["trade_id"], fill["price"], fill["quantity"]) for fill in fills] == trades
    states = [session.request("s", oid=oid)["status"]["state"] for oid in expected["versions"]]
    assert states == ["REPLACED", "ACCEPTED", "PENDING", "PENDING"]
    if store != "journal without its ring":  # There a gap's repair holds the feed back.
        session.wait(lambda: session.events[len(events) :], "the feed's next execution")
        assert [event["eid"] for event in session.events[len(events) :]] == [next_id]
        assert session.events[-1]["seq"] > events[-1]["seq"]
