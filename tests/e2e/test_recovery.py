"""Restarts, gap repair and proven swaps, with real processes at EP3's search rate."""

import time

import pytest

from support.processes import wait_for
from support.site import FILL_EVENT, Site, merged


@pytest.fixture
def start(start_simulator, start_gateway):
    def start(*arguments, **changes):
        simulator = start_simulator("--searches-per-minute", "12", *arguments)
        path = simulator.write_config(lambda config: merged(config, changes))
        return Site(simulator, start_gateway(path))

    return start


def status(site):
    reply = site.gateway.ctl("status")
    return reply.get("status", reply)


def gap_counts(site):
    return tuple(status(site)[key] for key in ("gaps", "gaps_repaired", "gaps_left"))


def own_account(site):
    return site.simulator.accounts[0]["exchange_account"]


def trade_elsewhere(site):
    """An order of the gateway's account that is placed by another route, and fills at once."""
    site.house("sell", 5, qty=3)
    site.house("buy", 5, qty=3, account=own_account(site), time_in_force="ioc")


def await_every_execution(site):
    """order_log has the exchange's own executions, in order, and each fill's own terms."""
    reports = site.simulator.reports(accounts=[own_account(site)])
    ids = [report["execution_id"] for report in reports]
    wait_for(lambda: [row["event_id"] for row in site.gateway.order_log()] == ids, "each execution")
    terms = ("trade_id", "last_price_scaled", "last_qty_scaled")
    fills = [row for row in site.gateway.order_log() if row["type"] == FILL_EVENT]
    assert [[row[key] for key in terms] for row in fills] == [
        [report[key] for key in terms] for report in reports if report["type"].endswith("fill")
    ]
    return fills


@pytest.mark.parametrize("stop", ["stop", "kill"])
def test_a_restart_takes_orders_while_no_search_answers(start, stop):
    site = start()
    site.session().rest(site.symbol, qty=5)
    getattr(site.gateway, stop)()
    site.house("sell", qty=2)
    site.simulator.fault("search_orders", "hang", count=100)
    site.gateway.start()
    site.session().rest(site.symbol)
    assert len(await_every_execution(site)) == 1
    assert status(site)["recovery"]["auditing"] and gap_counts(site) == (0, 0, 0)


def test_a_new_journal_that_finds_orders_says_that_history_was_lost(start):
    site = start()
    site.session().rest(site.symbol)
    site.gateway.kill()
    for path in site.simulator.directory.glob("journal.db*"):
        path.unlink()
    site.gateway.start()
    assert site.gateway.metrics().total("ackline_gaps_total") == 1
    assert gap_counts(site) == (1, 0, 1)


def test_what_retention_took_from_a_real_broker_is_fetched(start, kafka):
    site = start("--brokers", kafka.brokers)
    session = site.session()
    session.rest(site.symbol, qty=5)
    assert site.gateway.stop() == 0
    site.house("sell", qty=2)
    trade_elsewhere(site)
    site.simulator.flush()
    kafka.delete_records({4: -1})  # The symbol's partition.
    site.simulator.fault("search_executions", "hang")
    site.gateway.start(wait=False)
    site.await_held_call()
    site.gateway.kill()
    site.simulator.control("clear_faults")

    site.gateway.start()
    site.house("sell", qty=1)
    assert len(await_every_execution(site)) == 3
    gaps, repaired, left = gap_counts(site)
    assert gaps == repaired > 0 and left == 0


def test_a_fill_that_the_bus_omits_is_fetched(start):
    site = start()
    session = site.session()
    oid = session.rest(site.symbol, qty=5)
    site.simulator.control("poison", damage="omitted")
    site.house("sell", qty=2)
    site.house("sell", qty=1)
    assert session.event("p", oid)["xs"]["q"] == 2
    await_every_execution(site)
    assert gap_counts(site) == (1, 1, 0)


def test_what_the_drop_copy_clamps_away_is_fetched(start):
    site = start(feed="dropcopy")
    site.session().rest(site.symbol, qty=5)
    site.simulator.control("dropcopy", state="down")
    trade_elsewhere(site)
    site.simulator.flush()
    site.simulator.control("trim_dropcopy")
    site.simulator.control("dropcopy", state="up")
    assert len(await_every_execution(site)) == 1


@pytest.mark.parametrize("state", ["stall", "down"])
def test_a_swap_from_a_stuck_drop_copy_brings_what_it_owed_from_kafka(start, state):
    site = start(feed="dropcopy")
    site.session().rest(site.symbol, qty=5)
    site.simulator.control("dropcopy", state=state)
    time.sleep(0.2)  # For the stream to stop.
    trade_elsewhere(site)
    site.simulator.flush()
    result = site.gateway.ctl("swap", "feed", "kafka")
    assert result["proven"] and not result["gap"]
    assert len(await_every_execution(site)) == 1
    assert site.calls("search_executions") == 0


def test_the_simulators_config_has_ep3s_search_rate(simulator):
    assert simulator.config()["orders"]["searches_per_minute"] == 12
