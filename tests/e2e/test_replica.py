"""A standby on another machine, through a real PostgreSQL."""

import json
import signal
import time

import pytest

from support.failovers import Clients, Pair, side_config
from support.gateway import await_live, price_at, terms
from support.postgres import PASSWORD, Postgres
from support.processes import ACKLINE, PLUGIN_DIR, free_ports, run, wait_for
from support.simulator import write_certificate
from support.site import Site


@pytest.fixture(scope="module")
def shared_postgres():
    with Postgres() as server:
        yield server


@pytest.fixture
def postgres(shared_postgres):
    shared_postgres.start()
    return shared_postgres


@pytest.fixture
def start_pair(simulator, postgres, cleanup):
    return lambda **changes: Pair(simulator, postgres, cleanup, **changes)


def on_active(pair):
    return Site(pair.simulator, pair.active)


def refusal(path, *flags, status=1):
    return run(ACKLINE, "serve", "--config", path, *flags, status=status).stderr


def test_each_kind_of_failover_loses_nothing(start_pair):
    pair = start_pair()
    clients = Clients(pair.simulator, pair.active)
    for fault in pair.faults():
        pair.await_warm()
        fault(clients)
    pair.await_warm()
    with clients.trading():
        pair.active.ctl("handover")
    assert pair.active.process.wait() == 0
    pair.await_takeover()
    clients.move_to(pair.active)
    clients.check()


def test_a_standby_with_an_empty_disk_gets_the_state_and_the_latest_events(start_pair):
    pair = start_pair(replication={"snapshot_bytes": 100_000, "kept_events": 100})
    pair.standby.kill()
    site = on_active(pair)
    client = site.client()
    session = client.session(after="latest")
    first = session.event("n", session.rest(site.symbol, cid=1))
    site.gateway.ctl("swap", "chain", "depth1")
    site.gateway.ctl("halt", "account", "U2")
    sizes = []
    for _ in range(12):
        # A few at a time: a slow machine would refuse the end of a long burst as overload.
        for _ in range(20):
            rids = [session.send("p", **terms(site.symbol, "S", 5, tif="IOC")) for _ in range(10)]
            session.reply(rids[-1])
        last = session.event("n", session.rest(site.symbol))
        sizes.append(int(pair.sql("SELECT sum(length(bytes)) FROM ackline_entries")))
    logged = json.loads(pair.sql("SELECT manifest FROM ackline_deployments"))
    assert logged["kept_from_revision"] > 1 and max(sizes) < 6 * logged["snapshot"]["bytes"]

    for path in pair.simulator.directory.glob("b.db*"):
        path.unlink()
    pair.standby.start(standby=True)
    code, ready = pair.standby.http("/ready")
    assert (code, ready["role"], ready["warm_standbys"]) == (503, "standby", 1)
    assert pair.standby.ctl("status")["chain"]["open_chains"] == 13
    assert "standby" in pair.standby.ctl("halt", "all", status=1)["cause"]
    assert pair.standby.client(pair.simulator.accounts[0]).get("open-orders")[0] == 503
    pair.active.ctl("handover")
    pair.await_takeover()
    status = pair.active.ctl("status")
    assert (status["chain"]["name"], status["gaps"]) == ("depth1", 0)
    assert [halt["id"] for halt in status["halts"]] == ["U2"]
    client.gateway = pair.active
    resumed = client.session(after=session.events[-50]["seq"])
    await_live(resumed)
    assert resumed.events == session.events[-49:] and last in resumed.events
    resumed.request("x", cid=1)
    too_old = client.session(after=first["seq"])
    assert too_old.wait_closed() == 1008 and too_old.messages[-1]["err"]["code"] == 410


def test_without_postgres_only_places_stop_and_they_resume_by_themselves(start_pair, postgres):
    pair = start_pair()
    site = on_active(pair)
    session = site.session()
    canceled, filled = session.rest(site.symbol, ticks=-1), session.rest(site.symbol)
    inserts = site.calls("insert")
    postgres.stop()
    # On a busy machine PostgreSQL takes longer to stop than the lease lasts.
    refused = session.ask("p", **terms(site.symbol))["err"]["msg"]
    assert "never sent" in refused or "lease has run out" in refused
    wait_for(lambda: "lease has run out" in site.gateway.http("/ready")[1].get("error", ""))
    assert session.ask("r", oid=filled, q=2)["err"]["code"] == 503
    assert site.calls("insert") == inserts and site.calls("replace") == 0
    session.request("x", oid=canceled)
    session.event("c", canceled)
    site.house("sell")
    session.event("f", filled)
    assert "not journaled" in site.gateway.ctl("halt", "account", "U2", status=1)["cause"]
    assert site.gateway.metrics().total("ackline_lease_lost") == 1
    time.sleep(1.5)  # Past the standby's wait too.
    postgres.start()
    wait_for(site.gateway.is_ready, "trading to resume")
    session.rest(site.symbol)
    pair.await_warm()
    assert site.gateway.ctl("status")["replica"]["epoch"] == 1


def test_a_frozen_side_sends_nothing_and_its_late_calls_are_adopted_or_undone(start_pair):
    pair = start_pair()
    site = on_active(pair)
    session, owning = site.session(), site.session(1, cancel_on_disconnect="true")
    stale = session.rest(site.symbol, cid=1)
    owning.rest(site.symbol)
    for method in ("insert", "replace"):
        site.simulator.fault(method, "reply_then_apply", ms=7_000)
    late = session.place(site.symbol, cid=2)
    session.request("r", oid=stale, p=price_at(site.symbol, -1))
    pair.active.process.send_signal(signal.SIGSTOP)
    session.send("p", **terms(site.symbol, cid=3))
    session.send("x", cid=1)
    pair.await_takeover()
    new = on_active(pair).session()
    new.event("r", new.request("r", cid=1, p=price_at(site.symbol, -2))["oid"])
    wait_for(lambda: len(site.open_at_exchange()) == 1, "cancel on disconnect")

    calls = site.simulator.control("status")["calls"]
    pair.standby.process.send_signal(signal.SIGCONT)
    assert (session.wait_closed(), owning.wait_closed()) == (1001, 1001)
    pair.standby.wait_warm()
    assert all(site.calls(method) == calls[method] for method in ("insert", "replace"))
    assert pair.standby.metrics().total("ackline_replaced_total") == 1

    assert new.event("n", late)["o"]["cid"] == 2
    new.wait(lambda: any(e["t"] == "c" and e["o"]["cid"] == 1 for e in new.events), "the undoing")
    assert site.open_at_exchange() == {late} and site.calls("cancel") == 2
    assert pair.active.metrics().total("ackline_stale_replaces_total") == 1


def test_a_restart_and_a_local_standby_need_not_wait_for_the_lease(start_pair, start_gateway):
    # The lease outlasts the test's deadline.
    pair = start_pair(replication={"lease_ms": 600_000})
    site = on_active(pair)
    site.session().rest(site.symbol, cid=1)
    pair.active.kill()
    pair.active.start()
    site.session().rest(site.symbol, cid=2)
    local = start_gateway(pair.active.config_path, standby=True)
    pair.active.kill()
    local.wait_ready()
    site.gateway = local
    site.session().rest(site.symbol, cid=3)
    assert local.stop() == 0
    pair.await_takeover()
    assert {order["cid"] for order in on_active(pair).session().request("o")["orders"]} == {1, 2, 3}


def test_the_active_side_fills_a_replica_that_has_lost_its_data(start_pair):
    pair = start_pair()
    site = on_active(pair)
    site.session().rest(site.symbol, cid=1)
    pair.sql("DELETE FROM ackline_deployments")
    wait_for(lambda: "filled again" in pair.active.process.log())
    wait_for(pair.active.is_ready)
    site.session().rest(site.symbol, cid=2)
    wait_for(lambda: pair.standby.ctl("status")["chain"]["open_chains"] == 2)
    assert pair.standby.ctl("reload")["ok"]
    pair.await_warm()
    pair.active.ctl("handover")
    pair.await_takeover()
    assert {order["cid"] for order in on_active(pair).session().request("o")["orders"]} == {1, 2}


def test_a_wrong_url_is_named_and_its_password_is_not(simulator, postgres):
    nobody = postgres.url(address=f"127.0.0.1:{free_ports(1)[0]}")
    for url, status, cause in [
        (nobody, 1, "Connection refused"),
        (postgres.url("absent"), 1, 'database "absent" does not exist'),
        (postgres.url().replace(PASSWORD, PASSWORD + "x"), 1, "password authentication failed"),
        (postgres.url().replace("postgresql", "mysql"), 2, "not a PostgreSQL URL"),
        (postgres.url().replace("-secret-", "-secret/"), 2, "not a PostgreSQL URL"),
        ("", 2, '"url" is missing'),
    ]:
        for flags in ([], ["--standby"]):
            error = refusal(side_config(simulator, "a", url), *flags, status=status)
            assert cause in error and "secret" not in error
    assert not (simulator.directory / "a.db").exists()


def test_the_wrong_deployment_or_format_is_refused_and_nothing_changes(start_pair, postgres):
    pair = start_pair()
    simulator, url = pair.simulator, postgres.url(pair.database)
    on_active(pair).session().rest(simulator.symbols[0])
    assert pair.standby.stop() == 0
    assert "only as a standby" in refusal(side_config(simulator, "c", url))
    fewer = {"accounts": simulator.config()["gateway"]["accounts"][1:]}
    error = refusal(side_config(simulator, "c", url, gateway=fewer), "--standby")
    assert "only the active side has firms/sim/accounts/A1" in error
    assert pair.active.stop() == 0

    def stored():
        files = [(simulator.directory / name).read_bytes() for name in ("a.db", "b.db")]
        return files, pair.sql("SELECT name, epoch, revision FROM ackline_deployments")

    before = stored()
    assert "accounts" in refusal(side_config(simulator, "c", url, gateway=fewer))
    renamed = {"replica_postgres": {"name": "other"}}
    error = refusal(side_config(simulator, "b", url, plugins=renamed), "--standby")
    assert 'belongs to the deployment "desk"' in error
    newer = "UPDATE ackline_deployments SET manifest = replace(manifest, '\"format\":{}', '{}')"
    pair.sql(newer.format("", '"format":9'))
    assert "a newer Ackline wrote the replica" in refusal(pair.active.config_path)
    pair.sql(newer.format("9", '"format":'))
    pair.sql("INSERT INTO ackline_format VALUES (99)")
    assert "in format 99" in refusal(pair.active.config_path, "--standby")
    assert stored() == before and not (simulator.directory / "c.db").exists()


def test_a_journal_with_orders_seeds_a_replica_and_joins_no_other(
    start_one_site, postgres, cleanup
):
    site = start_one_site()
    site.session().rest(site.symbol, cid=1)
    site.gateway.stop()
    for side in "ac":
        copy = site.simulator.directory / f"{side}.db"
        copy.write_bytes((site.simulator.directory / "journal.db").read_bytes())
    pair = Pair(site.simulator, postgres, cleanup)
    assert pair.standby.ctl("status")["chain"]["open_chains"] == 1
    stranger = side_config(site.simulator, "c", postgres.url(pair.database))
    assert "has orders that are not from it" in refusal(stranger, "--standby")


def test_tls_is_verified_and_the_url_comes_from_a_file(
    simulator, postgres, start_gateway, tmp_path
):
    database = postgres.create_database()
    (simulator.directory / "url").write_bytes(
        b"\xef\xbb\xbf%s\r\n" % postgres.url(database).encode()
    )

    def trusting(certificate):
        keys = {"url": {"file": "url"}, "name": 'o\'desk "1"', "tls": {"ca_file": str(certificate)}}
        return side_config(simulator, "a", "", plugins={"replica_postgres": keys})

    assert "certificate verify failed" in refusal(trusting(write_certificate(tmp_path)[0]))
    gateway = start_gateway(trusting(postgres.certificate))
    gateway.session(simulator.accounts[0]).rest(simulator.symbols[0])
    ours = "SELECT ssl FROM pg_stat_ssl JOIN pg_stat_activity USING (pid) WHERE application_name"
    assert postgres.sql(database, f"{ours} = 'ackline' AND datname = '{database}'") == "t"
    assert gateway.ctl("status")["replica"]["deployment"] == 'o\'desk "1"'
    assert PASSWORD not in gateway.process.log()


def test_the_plugin_passes_validate_on_a_real_database(postgres, tmp_path):
    config = tmp_path / "replica.json"
    config.write_text(json.dumps({"url": postgres.url(postgres.create_database()), "name": "v"}))
    command = (ACKLINE, "validate", PLUGIN_DIR / "replica_postgres.so", "--plugin-config", config)
    assert "ok    store" in run(*command).stdout
    assert "is in use, and was left alone" in run(*command, status=1).stdout
