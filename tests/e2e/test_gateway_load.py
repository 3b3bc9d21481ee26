"""One client's size, a stalled disk and a stop must leave no order live, late or unknown."""

import re
import signal
from collections import Counter

from support.gateway import terms
from support.preload import STALLED_DISK, Preload
from support.processes import wait_for


def code_of(reply):
    return reply.get("err", {}).get("code", 200)


def test_a_large_cancel_all_takes_one_call_an_order_and_others_trade_on(start_one_site):
    site = start_one_site()
    maker, other = site.session(0), site.session(1)
    site.rest_many(maker, 5000)
    for _ in range(20):
        maker.send("X")
    replies = []
    while site.gateway.ctl("status")["chain"]["cancels_standing"] or not replies:
        replies.append(other.ask("p", **terms(site.symbol, "B", -5, tif="IOC")))
    assert set(map(code_of, replies)) == {200}
    maker.wait(lambda: len(maker.events) == 10_000)
    assert not site.open_at_exchange() and site.calls("cancel") == 5000


def test_overload_is_refused_and_what_is_refused_is_never_sent(start_one_site):
    site = start_one_site(gateway={"order_entry": {"deadline_ms": 60_000}})
    hog, other = site.session(0), site.session(1)
    site.simulator.fault("insert", "delay", ms=60_000, count=64)
    rids = [hog.send("p", **terms(site.symbol)) for _ in range(3000)]
    hog.wait(lambda: len(hog.replies) == 3000 - 64, "all but the window to be answered")
    other.rest(site.symbol)
    site.simulator.control("clear_faults")
    assert Counter(code_of(hog.reply(rid)) for rid in rids) == {200: 64, 429: 3000 - 64}
    assert site.calls("insert") == 65


def test_a_stalled_disk_sends_nothing_late(start_one_site, tmp_path):
    disk = Preload(tmp_path, STALLED_DISK)
    site = start_one_site(disk.env, journal={"durability": "power_loss"})
    session, lost = site.session(0), site.session(1, cancel_on_disconnect="true")
    resting = session.rest(site.symbol_named("WTI-PERP"))
    disk.switch.touch()
    canceled, swept = (session.send("p", **terms(site.symbol, cid=cid)) for cid in (1, 2))
    late = session.send("p", **terms(site.symbol_named("EURUSD-PERP")))
    rids = [session.send("x", cid=1), session.send("X", symbol=site.symbol["symbol"])]
    lost.send("p", **terms(site.symbol))
    lost.close()
    codes = [code_of(session.reply(rid)) for rid in (canceled, swept, late, *rids)]
    assert codes == [400, 400, 503, 200, 200]
    wait_for(lambda: not site.gateway.is_ready())
    wait_for(lambda: "the disk is stalled" in site.gateway.process.log())
    session.request("x", oid=resting)
    session.event("c", resting)

    disk.switch.unlink()
    wait_for(site.gateway.is_ready)
    assert site.open_at_exchange() | {session.rest(site.symbol)} == site.open_at_exchange()
    assert site.calls("insert") == 2


def test_on_a_stalled_disk_cancels_and_events_flow_and_a_kill_loses_nothing(
    start_one_site, tmp_path
):
    disk = Preload(tmp_path, STALLED_DISK)
    site = start_one_site(disk.env)
    session = site.session()
    canceled, filled = session.rest(site.symbol, "B", -1), session.rest(site.symbol)
    disk.switch.touch()
    kept = session.rest(site.symbol, "B", -2, cid=7)
    wait_for(lambda: not site.gateway.is_ready())
    assert code_of(session.ask("p", **terms(site.symbol))) == 503
    session.request("x", oid=canceled)
    session.event("c", canceled)
    site.house("sell")
    session.event("f", filled)
    assert kept.encode() not in (site.simulator.directory / "journal.db-log").read_bytes()

    site.gateway.kill()
    disk.switch.unlink()
    site.gateway.start()
    assert site.session().request("s", cid=7)["status"]["order_id"] == kept
    logged = [row["event_id"] for row in site.gateway.order_log()]
    assert logged == [event["eid"] for event in session.events if event["t"] != "j"]
    assert "may be lost" not in site.gateway.process.log()


def test_a_deleted_journal_stops_new_orders(start_one_site):
    site = start_one_site()
    for path in site.simulator.directory.glob("journal.db*"):
        path.unlink()
    wait_for(lambda: not site.gateway.is_ready())
    assert code_of(site.session().ask("p", **terms(site.symbol))) == 503
    assert "deleted or replaced" in site.gateway.ctl("status")["journal"]["detail"]


def test_a_cancel_on_disconnect_outlasts_a_halt(start_one_site):
    site = start_one_site()
    lost, watcher = site.session(cancel_on_disconnect="true"), site.session()
    oid = lost.rest(site.symbol)
    site.simulator.fault("cancel", "fail", code="FailedPrecondition", count=10**6)
    lost.close()
    wait_for(lambda: site.calls("cancel") >= 3, "retries")
    assert site.gateway.metrics().total("ackline_cancels_refused") == 1
    site.simulator.control("clear_faults")
    watcher.event("c", oid)
    assert [event["t"] for event in watcher.events] == ["n", "e", "c"]


def test_a_stop_takes_as_long_as_its_cancels_make_progress(start_one_site):
    site = start_one_site(orders={"dispatch": {"cancel": {"per_second": 90}}})
    site.rest_many(site.session(cancel_on_disconnect="true"), 700)  # Past the timeout of 5 s.
    assert site.gateway.stop() == 0
    assert not site.open_at_exchange() and site.calls("cancel") == 700


def test_a_stop_that_cannot_cancel_fails_with_the_count_and_the_next_start_goes_on(start_one_site):
    site = start_one_site(gateway={"stop_timeout_ms": 500})
    site.rest_many(site.session(), 7)
    site.simulator.fault("cancel", "fail", code="FailedPrecondition", count=10**6)
    site.session().request("X")
    assert site.gateway.stop() == 1
    assert re.search(r"stopped with 7 orders .* may be live", site.gateway.process.log())

    site.gateway.start()
    site.gateway.process.send_signal(signal.SIGINT)
    assert site.gateway.stop() == 1, "a second signal hides nothing"
    site.simulator.control("clear_faults")
    site.gateway.start()
    wait_for(lambda: not site.open_at_exchange())
