"""The kill switch and the limits policy, on a gateway under load."""

import os
import sqlite3
from contextlib import closing

from support.gateway import terms
from support.load import Load
from support.processes import ACKLINE, run, wait_for


def ctl(site, words, status=0):
    return run(ACKLINE, "ctl", "--config", site.gateway.config_path, *words.split(), status=status)


def test_nothing_of_a_halted_account_leaves_after_halt_returns(start_one_site, cleanup):
    site = start_one_site()
    load = cleanup.enter_context(Load(site))

    def versions_at_exchange():
        reports = site.simulator.reports(accounts=[load.account])
        return {each["clord_id"] for each in reports if "-X" not in each["clord_id"]}

    def await_refusals():
        before = load.refusals(400)
        wait_for(lambda: load.refusals(400) > before + 20, "the load to be refused")

    for name in ("U1", load.account):
        load.await_events(50)
        site.simulator.fault("insert", "delay", ms=200, count=3)
        site.await_held_call()
        assert "which can still trade" in ctl(site, f"halt account {name}").stdout
        sent = versions_at_exchange()
        await_refusals()
        site.session(1).rest(site.symbol, ticks=-9)
        assert versions_at_exchange() == sent
        assert "HALTED       account" in ctl(site, "status").stdout
        ctl(site, "resume account U1")

    said = ctl(site, "halt all --cancel")
    assert said.stdout == "halted all; nothing is open\n" and "the halt is in force" in said.stderr
    assert not site.open_at_exchange()
    load.check()

    site.gateway.kill()
    site.gateway.start()
    session = site.session(1)
    assert "halted" in session.ask("p", **terms(site.symbol))["err"]["msg"]
    assert session.events[-1]["r"] == "EXCHANGE_CLOSED"
    with closing(sqlite3.connect(site.simulator.directory / "journal.db")) as journal:
        query = "SELECT uid, request ->> 'op', code FROM control_log ORDER BY id"
        ops = ["halt", "resume", "halt", "resume", "halt"]
        assert list(journal.execute(query)) == [(os.getuid(), op, "Ok") for op in ops]


def test_a_cancel_that_the_exchange_refuses_is_reported_and_goes_on(start_one_site):
    site = start_one_site()
    session = site.session()
    stuck = session.rest(site.symbol)
    site.simulator.fault("cancel", "fail", code="FailedPrecondition", count=1000)
    said = ctl(site, f"halt symbol {site.symbol['symbol']} --cancel --timeout 1", status=1)
    assert "canceling: 1 open" in said.stderr and f"being retried: {stuck} of" in said.stderr
    site.simulator.control("clear_faults")
    session.event("c", stuck)


def test_limits_are_in_the_clients_own_units(start_one_site):
    site = start_one_site(policies=["limits"])
    session = site.session()
    session.rest(site.symbol, qty=6)
    site.house("sell", qty=site.symbol["quantity_scale"])
    session.wait(lambda: session.events[-1]["t"] == "p", "a trade")
    rules = [{"account": "U1", "max_quantity": 5}, {"price_band_percent": "0.1"}]
    site.reload(lambda config: config["plugins"].update(policy_limits={"rules": rules}))
    for qty, ticks, reason in ((6, 0, "INCORRECT_QUANTITY"), (1, -100, "PRICE_OUT_OF_BOUNDS")):
        assert session.ask("p", **terms(site.symbol, "B", ticks, qty))["err"]["code"] == 400
        assert session.events[-1]["r"] == reason
    session.rest(site.symbol, ticks=-1, qty=5)
    site.session(1).rest(site.symbol, qty=6)
    assert "policy       limits" in ctl(site, "status").stdout
