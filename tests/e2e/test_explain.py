"""`ackline explain`, on a real gateway's journal: running, stopped, killed and restarted."""

import json
import re
import shutil
import time

import pytest

from support.gateway import terms
from support.processes import ACKLINE, SOURCE_DIR, run, wait_for

TIMES = ["read_ns", "sent_ns", "returned_ns", "transact_ns", "arrived_ns", "written_ns"]
MS = 1_000_000


def explain(config, *arguments, status=0):
    return run(ACKLINE, "explain", "--config", config, *arguments, status=status)


def versions(site, order_id):
    return json.loads(explain(site.gateway.config_path, order_id, "--json").stdout)["versions"]


def missing(version):
    return [name for name in TIMES if version[name] is None]


def stack(session, order_id, count=3):
    """Sends the replaces at once, and returns every version's id once the last is live."""
    rids = [session.send("r", oid=order_id, q=2 + number) for number in range(count)]
    ids = [order_id] + [session.reply(rid)["res"]["oid"] for rid in rids]
    session.event("r", ids[-1])
    return ids


def journal_files(site):
    path = site.gateway.config_path.parent / site.gateway.config["journal"]["path"]
    files = path.parent.glob(f"{path.name}*")
    return {file: (file.read_bytes(), file.stat().st_mtime_ns) for file in files}


def test_each_version_of_a_stack_has_every_step_in_order(site, each_feed):
    session = site.session()
    before = time.time_ns()
    ids = stack(session, session.rest(site.symbol))
    found = versions(site, ids[2])
    after = time.time_ns()
    assert [version["order_id"] for version in found] == ids
    for version in found:
        assert list(version) == ["order_id", "feed", *TIMES] and version["feed"] == each_feed
        read, sent, returned, transact, arrived, written = (version[name] for name in TIMES)
        assert before < read < sent < transact < arrived < written < after
        assert sent < returned < after
    for earlier, later in zip(found, found[1:]):
        assert earlier["returned_ns"] <= later["sent_ns"]
    assert versions(site, ids[0]) == versions(site, ids[-1]) == found


def test_a_rest_order_is_written_only_if_a_session_gets_its_event(site):
    client = site.client()
    unheard = client.post("place_order", **terms(site.symbol))[1]["oid"]
    wait_for(lambda: missing(versions(site, unheard)[0]) == ["written_ns"], "its ack")
    session = site.session()
    heard = client.post("place_order", **terms(site.symbol))[1]["oid"]
    session.event("n", heard)
    assert missing(versions(site, heard)[0]) == []


def test_steps_that_have_not_happened_are_null(site):
    session = site.session()
    site.hold_events()
    order_id = session.place(site.symbol)
    site.simulator.fault("replace", "hang")
    session.send("r", oid=order_id, q=2)
    session.send("r", oid=order_id, q=3)
    site.await_held_call()
    found = versions(site, order_id)
    assert [missing(version) for version in found] == [TIMES[3:], TIMES[2:], TIMES[1:]]
    assert {version["feed"] for version in found} == {None}
    assert versions(site, found[2]["order_id"]) == found


def test_the_slowest_and_the_table_name_the_step_that_a_fault_slowed(start_site, each_feed):
    site = start_site()
    config, session = site.gateway.config_path, site.session()
    session.rest(site.symbol)
    slowed = {}
    for step, action in [("exchange", "delay"), ("call", "apply_then_delay")]:
        site.simulator.fault("insert", action, ms=700)
        slowed[session.rest(site.symbol)] = step
    site.hold_events()
    held = session.place(site.symbol)
    time.sleep(0.7)
    site.hold_events(False)
    session.event("n", held)
    slowed[held] = "feed"

    slowest = json.loads(explain(config, "--slowest", 3, "--json").stdout)["slowest"]
    assert {each["order_id"]: each["step"] for each in slowest} == slowed
    assert all(350 * MS < each["step_ns"] <= each["total_ns"] for each in slowest)
    assert slowest == sorted(slowest, key=lambda each: -each["total_ns"])
    lines = [line.split() for line in explain(config, "--slowest", 10).stdout.splitlines()[1:]]
    assert len(lines) == 4 and {line[0]: line[3] for line in lines[:3]} == slowed

    table = explain(config, held).stdout
    assert table.startswith(f"Place {held}: accepted\n") and "of which feed" in table
    bars = {name: bar.count("#") for name, bar in re.findall(r"^  (\w+).*\|(.*)\|$", table, re.M)}
    assert list(bars) == ["sent", "returned", "exchange", "arrived", "written"]
    assert max(bars, key=bars.get) == "arrived" and f"arrived ({each_feed})" in table


def test_each_version_keeps_its_own_feed_across_a_swap(start_one_site):
    site = start_one_site()
    session = site.session()
    order_id = session.rest(site.symbol)
    site.gateway.ctl("swap", "feed", "dropcopy")
    stack(session, order_id, 1)
    assert [version["feed"] for version in versions(site, order_id)] == ["kafka", "dropcopy"]


@pytest.mark.parametrize("ending", ["stop", "kill", "kill and lose the -shm"])
def test_a_journal_at_rest_is_read_untouched_and_a_restart_keeps_it(start_one_site, ending):
    site = start_one_site()
    session = site.session()
    ids = stack(session, session.rest(site.symbol))
    running = versions(site, ids[1])
    assert [missing(version) for version in running] == [[]] * 4
    site.gateway.stop() if ending == "stop" else site.gateway.kill()
    if "-shm" in ending:
        next(file for file in journal_files(site) if file.name.endswith("-shm")).unlink()
    files = journal_files(site)
    assert versions(site, ids[1]) == running
    assert ids[0][:8] in explain(site.gateway.config_path, "--slowest", 1).stdout
    assert journal_files(site) == files
    site.gateway.start()
    newest = stack(site.session(), ids[0], 1)[-1]
    *earlier, later = versions(site, newest)
    assert earlier == running and missing(later) == []


def test_an_order_in_flight_at_a_kill_is_answered_in_the_next_run(start_one_site):
    site = start_one_site()
    site.hold_events()
    session = site.session()
    order_id = session.place(site.symbol)
    session.request("o")  # The gateway has finished with the return.
    site.gateway.kill()
    [before] = versions(site, order_id)
    assert missing(before) == TIMES[3:]
    site.hold_events(False)
    site.gateway.start()
    wait_for(lambda: versions(site, order_id)[0]["arrived_ns"], "its ack")
    [after] = versions(site, order_id)
    assert [after[name] for name in TIMES[:3]] == [before[name] for name in TIMES[:3]]
    assert missing(after) == ["written_ns"] and after["feed"] == "kafka"


@pytest.fixture
def released(tmp_path):
    """The config of a journal that 0.1.0 wrote, under a name that a URI must escape."""
    shutil.copy(SOURCE_DIR / "tests/released/0.1.0/journal.db", tmp_path / "a?b#c%20.db")
    config = tmp_path / "ackline.json"
    config.write_text(json.dumps({"journal": {"path": "a?b#c%20.db"}}))
    return config


def test_a_journal_from_the_first_release_has_only_the_read(released):
    files = {file: file.read_bytes() for file in released.parent.iterdir()}
    found = json.loads(explain(released, "R1", "--json").stdout)["versions"]
    assert [version["order_id"] for version in found] == ["O0", "R1"]
    assert [missing(version) for version in found] == [TIMES[1:]] * 2
    assert explain(released, "O0").stdout.startswith("Place O0: no answer recorded\n")
    assert json.loads(explain(released, "--slowest", 5, "--json").stdout) == {"slowest": []}
    assert {file: file.read_bytes() for file in released.parent.iterdir()} == files


@pytest.mark.parametrize(
    "config, arguments, status, message",
    [
        (None, ["O-NOSUCH"], 1, "has no order O-NOSUCH"),
        (None, [], 2, "one of ORDER_ID and --slowest"),
        (None, ["O0", "--slowest", "1"], 2, "one of ORDER_ID and --slowest"),
        (None, ["--slowest", "0"], 2, "--slowest"),
        ({}, ["O0"], 1, 'the config has no "journal"'),
        ({"journal": {"path": "none.db"}}, ["O0"], 1, "there is no such file"),
        ({"journal": {"path": "ackline.json"}}, ["O0"], 1, "not a database"),
        ({"journal": {"file": "a.db"}}, ["O0"], 2, "journal.path"),
    ],
)
def test_errors_say_what_is_wrong(released, config, arguments, status, message):
    if config is not None:
        released.write_text(json.dumps(config))
    result = explain(released, *arguments, status=status)
    assert message in result.stderr and result.stdout == ""
    assert len(list(released.parent.iterdir())) == 2
