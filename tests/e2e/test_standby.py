"""A standby on the active side's own machine and config."""

import fcntl
import signal
import sqlite3
from contextlib import closing

import pytest

from support.failovers import Clients
from support.gateway import terms
from support.processes import ACKLINE, SOURCE_DIR, run, wait_for


@pytest.fixture
def start_standby(start_gateway):
    return lambda site, **options: start_gateway(site.gateway.config_path, standby=True, **options)


def take_over(site, standby):
    standby.wait_ready()
    site.gateway = standby


def refused_standby(path):
    return run(ACKLINE, "serve", "--standby", "--config", path, status=1).stderr


def test_orders_cids_and_events_outlive_a_handover_a_kill_and_a_stop(start_one_site, start_standby):
    site = start_one_site()
    url = site.gateway.url
    clients = Clients(site.simulator, site.gateway)
    for end in ("handover", "kill", "stop", "handover"):
        standby = start_standby(site)
        with clients.trading():
            if end == "handover":
                assert "handed over" in site.gateway.ctl("handover")["message"]
                assert standby.ctl("status")["role"] == "active"
                assert site.gateway.process.wait() == 0
                assert clients.staying.session.wait_closed() == 1001
            elif end == "kill":
                site.gateway.kill()
            else:
                assert site.gateway.stop() == 0
        take_over(site, standby)
        assert standby.url == url
        clients.move_to(standby)
    assert clients.check()["repeats"] == 0
    status = site.gateway.ctl("status")
    assert (status["gaps"], status["standbys"], status["standby_expected"]) == (0, [], True)
    assert site.gateway.metrics().total("ackline_takeovers_total") == 1


def test_a_handover_waits_for_a_call_and_takes_cancels_meanwhile(start_site, start_standby):
    site = start_site()
    standby = start_standby(site)
    session = site.session()
    resting = session.rest(site.symbol)
    site.simulator.fault("insert", "delay", ms=1_500)
    slow = session.send("p", **terms(site.symbol, cid=7))
    with site.gateway.ctl_in_background("handover") as handover:
        wait_for(lambda: not site.gateway.is_ready(), "the handover to begin")
        assert session.ask("p", **terms(site.symbol))["err"]["code"] == 503
        session.request("x", oid=resting)
        order_id = session.reply(slow)["res"]["oid"]
        assert handover.wait() == 0
    session.event("n", order_id)
    take_over(site, standby)
    assert [(o["oid"], o["cid"]) for o in site.session().request("o")["orders"]] == [(order_id, 7)]


def test_the_role_the_lag_and_a_missing_standby_are_shown(start_one_site, start_standby):
    site = start_one_site()
    gateway = site.gateway

    def shown():
        ready, series = gateway.http("/ready")[1], gateway.metrics()
        assert ready["role"] == "active" and series.total("ackline_active") == 1
        names = ("ackline_standbys_warm", "ackline_standby_expected")
        return (ready["warm_standbys"], *map(series.total, names))

    assert "no warm standby" in gateway.ctl("handover", status=1)["cause"]
    assert shown() == (0, 0, 0)
    standby = start_standby(site)
    wait_for(lambda: shown() == (1, 1, 1))
    (report,) = gateway.ctl("status")["standbys"]
    assert report["warm"] and report["local"] and report["lag_ms"] < 3_000
    assert "dry run" in gateway.ctl("handover", "--dry-run")["message"]
    assert "another standby" in refused_standby(gateway.config_path)

    standby.process.send_signal(signal.SIGSTOP)
    assert "none; this side is still active" in gateway.ctl("handover", status=1)["impact"]
    wait_for(lambda: shown() == (0, 0, 1))
    standby.kill()
    assert "no warm standby" in gateway.ctl("handover", status=1)["cause"]
    assert "MISSING" in run(ACKLINE, "ctl", "--config", gateway.config_path, "status").stdout
    site.session().rest(site.symbol)


def test_a_side_whose_standby_dies_in_a_handover_takes_its_place_back(
    start_one_site, start_standby
):
    site = start_one_site()
    standby = start_standby(site)
    session = site.session()
    site.simulator.fault("insert", "delay", ms=1_500)
    session.send("p", **terms(site.symbol, cid=7))
    with site.gateway.ctl_in_background("handover") as handover:
        wait_for(lambda: not site.gateway.is_ready(), "the handover to begin")
        standby.kill()
        assert handover.wait() == 1 and "has not taken over" in handover.log()
    site.gateway.wait_ready()
    assert [order["cid"] for order in site.session().request("o")["orders"]] == [7]
    assert site.gateway.ctl("status")["telemetry"][0]["url"] == site.gateway.metrics_url


def test_halts_swaps_and_reloads_reach_the_standby(start_one_site, start_standby):
    site = start_one_site()
    standby = start_standby(site)
    site.session().rest(site.symbol, cid=1)
    site.gateway.ctl("swap", "chain", "depth1")
    site.gateway.ctl("halt", "account", "U2")

    def edit(config):
        accounts = config["gateway"]["accounts"]
        accounts[2]["keys"][0]["api_secret"] = "a new secret"
        accounts.append({"id": "U9", "exchange_account": "firms/sim/accounts/A9", "keys": []})

    site.reload(edit)
    site.gateway.kill()
    take_over(site, standby)
    status = standby.ctl("status")
    assert (status["chain"]["name"], status["chain"]["open_chains"]) == ("depth1", 1)
    assert [halt["id"] for halt in status["halts"]] == ["U2"] and status["draining"] == []
    revoked = {name: site.simulator.accounts[2][name] for name in ("api_key", "api_secret")}
    assert standby.http("/api/authenticate", revoked)[0] == 401


def test_margin_is_reserved_again_after_a_takeover(start_one_site, start_standby):
    site = start_one_site()
    limit = str(2.5 * float(site.symbol["price"]))
    site.reload(lambda config: config["gateway"]["accounts"][0].update(margin_limit=limit))
    session = site.session()
    gone = session.rest(site.symbol, qty=2)
    standby = start_standby(site)
    session.request("x", oid=gone)
    session.event("c", gone)
    session.rest(site.symbol)
    # The standby repeats the active side's reload, and is not warm meanwhile.
    wait_for(lambda: site.gateway.ctl("handover", status=None)["ok"], "a handover")
    take_over(site, standby)
    session = site.session()
    session.rest(site.symbol)
    assert "margin" in session.ask("p", **terms(site.symbol))["err"]["msg"]


def test_a_standby_that_could_not_take_over_says_so_at_its_start(start_one_site):
    site = start_one_site()
    other = site.simulator.write_config(lambda c: c["gateway"]["accounts"].pop(1), "other.json")
    assert "only the active side has firms/sim/accounts/A2" in refused_standby(other)
    bare = site.simulator.write_config(lambda config: config.pop("journal"), "bare.json")
    assert "journal" in run(ACKLINE, "serve", "--standby", "--config", bare, status=2).stderr
    with closing(sqlite3.connect(site.simulator.directory / "journal.db")) as journal:
        journal.execute("PRAGMA user_version = 99")
    assert "in format 99" in refused_standby(site.gateway.config_path)
    site.session().rest(site.symbol)


def test_a_standby_with_no_active_side_starts_as_one(simulator, start_gateway):
    gateway = start_gateway(simulator.config_path, standby=True, wait=False)
    gateway.wait_ready()
    gateway.session(simulator.accounts[0]).rest(simulator.symbols[0])


def test_a_standby_beside_the_first_release_touches_nothing_until_that_stops(
    simulator, start_gateway
):
    path = simulator.directory / "journal.db"
    path.write_bytes((SOURCE_DIR / "tests/released/0.1.0/journal.db").read_bytes())
    with closing(sqlite3.connect(path)) as journal:  # They are of another exchange.
        journal.executescript("DELETE FROM chains; DELETE FROM tokens; DELETE FROM settings")
    stored = path.read_bytes()
    config = simulator.write_config(lambda config: config["journal"].update(retention_days=0))
    with open(f"{path}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        standby = start_gateway(config, standby=True)
        wait_for(lambda: "writes format 1" in standby.process.log(), "the warning")
        assert path.read_bytes() == stored
    standby.wait_ready()
    standby.session(simulator.accounts[0]).rest(simulator.symbols[0])
    with closing(sqlite3.connect(f"file:{path}?mode=ro", uri=True)) as journal:
        assert journal.execute("SELECT 1 FROM order_log WHERE event_id = 'fillP0'").fetchone()
