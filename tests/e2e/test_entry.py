"""Order entry as a plugin: its two forms of config, and swapping it while a client trades."""

import json
import shutil
import time

import pytest

from support.ep3 import Ep3Client
from support.gateway import terms
from support.load import Load, fewest
from support.processes import ACKLINE, PLUGIN_DIR, free_ports, run, wait_for
from support.simulator import write_certificate
from support.site import Site, merged


def as_plugin(config, **keys):
    """Moves gateway.order_entry to the plugin's own section."""
    config["entry"] = "ep3"
    config["plugins"]["entry_ep3"] = config["gateway"].pop("order_entry") | keys


def status_line(site):
    page = run(ACKLINE, "ctl", "--config", site.gateway.config_path, "status").stdout
    return next(line for line in page.splitlines() if line.startswith("entry "))


def test_swaps_under_load_lose_repeat_and_refuse_nothing(start_one_site, cleanup):
    site = start_one_site()
    load = cleanup.enter_context(Load(site))
    for swap in range(30):
        if swap == 5:
            threads, descriptors = fewest(site, "task"), fewest(site, "fd")
        site.gateway.ctl("swap", "entry", "ep3")
        load.await_events()
    assert load.check() > 300
    assert [load.refusals(code) for code in (429, 502, 503, 504)] == [0, 0, 0, 0]
    cids = [e["o"]["cid"] for e in load.session.events if e["t"] == "n"]
    assert len(set(cids)) == len(cids) == site.calls("insert")
    assert site.gateway.ctl("status")["swaps"] == 30
    wait_for(lambda: fewest(site, "fd") <= descriptors + 1, "no more descriptors")
    wait_for(lambda: fewest(site, "task") <= threads + 2, "no more threads")


def test_a_call_under_way_is_finished_by_the_old_instance(start_one_site):
    site = start_one_site(gateway={"order_entry": {"deadline_ms": 60_000}})
    session = site.session()
    site.simulator.fault("insert", "delay", ms=1500)
    slow = session.send("p", **terms(site.symbol))
    site.await_held_call()
    site.gateway.ctl("swap", "entry", "ep3")
    placed = {session.reply(slow)["res"]["oid"], session.rest(site.symbol)}
    assert site.open_at_exchange() == placed and site.calls("insert") == 2


def test_a_swap_that_cannot_connect_is_undone(start_one_site, tmp_path):
    plugins = shutil.copytree(PLUGIN_DIR, tmp_path / "plugins")
    shutil.copy(plugins / "entry_ep3.so", plugins / "entry_backup.so")
    site = start_one_site(
        plugin_dir=str(plugins),
        plugins={"entry_backup": {"target": "127.0.0.1:%d" % free_ports(1)[0]}},
        feeds={"swap_timeout_ms": 1500},
    )
    with Load(site) as load:
        assert not site.gateway.ctl("swap", "entry", "backup", status=1)["ok"]
        load.await_events()
        assert load.check() > 0 and load.refusals(503) == 0
    assert site.gateway.ctl("status")["entry"]["name"] == "ep3"


def test_a_plugin_folder_from_before_the_entry_kind_still_trades(start_one_site, tmp_path):
    old = shutil.copytree(PLUGIN_DIR, tmp_path / "old", ignore=shutil.ignore_patterns("entry_*"))
    site = start_one_site(plugin_dir=str(old))
    order_id = site.session().rest(site.symbol)
    assert site.open_at_exchange() == {order_id}


def test_status_says_whether_it_is_connected(start_one_site):
    site = start_one_site()
    assert status_line(site).split()[1] == "ep3"
    assert status_line(site).endswith(": connected, 0 calls outstanding")
    site.simulator.control("grpc", state="down")
    wait_for(lambda: "NOT CONNECTED" in status_line(site))


def test_the_plugin_s_own_section_takes_the_place_of_order_entry(simulator, start_gateway):
    def edit(config):
        as_plugin(config, participant_id="firms/sim/users/desk")
        config["gateway"]["accounts"][1]["participant_id"] = "firms/sim/users/own"

    path = simulator.write_config(edit)
    result = json.loads(run(ACKLINE, "check", "--config", path, "--json").stdout)
    assert {plugin["name"]: plugin["kind"] for plugin in result["plugins"]}["entry_ep3"] == "entry"
    assert result["gateway"]["order_entry"] == simulator.grpc

    site = Site(simulator, start_gateway(path))
    for account in (0, 1):
        site.session(account).rest(site.symbol)
    with Ep3Client(simulator.grpc) as exchange:
        orders = exchange.call("ReportAPI/SearchOrders").order
    assert [order.participant.split("/")[-1] for order in orders] == ["desk", "own"]
    # A feed-only command leaves the entry plugin out.
    live = ("--write", simulator.directory / "live", "--seconds", 1, "--margin-ms", 0)
    run(ACKLINE, "capture", "--config", path, *live)


@pytest.mark.parametrize(
    "changes, named",
    [
        ({"plugins": {"entry_ep3": {}}}, '"plugins.entry_ep3" and "gateway.order_entry" are both'),
        ({"gateway": {"order_entry": None}}, '"gateway.order_entry.target" is missing'),
        ({"gateway": {"order_entry": {"ping_ms": 1}}}, '"gateway.order_entry.ping_ms" must be'),
        ({"gateway": {"order_entry": {"tls": {"ca": ""}}}}, 'key "gateway.order_entry.tls.ca"'),
        ({"plugins": {"entry_own": {"accounts": []}}}, '"plugins.entry_own.accounts" comes from'),
        ({"entry": "absent"}, "entry_absent.so does not exist"),
    ],
)
def test_a_fault_is_named_as_the_user_wrote_it(simulator, changes, named):
    path = simulator.write_config(lambda config: merged(config, changes))
    for command in ("check", "serve"):
        assert named in run(ACKLINE, command, "--config", path, status=2).stderr


def test_a_fault_of_the_mapping_file_is_given_once(simulator):
    (simulator.directory / "mapping.json").write_text('{"field": {}}')
    path = simulator.write_config(lambda config: config["schema"].update(mapping="mapping.json"))
    assert run(ACKLINE, "check", "--config", path, status=2).stderr.count("mapping.field") == 1


def test_a_new_token_is_read_before_the_exchange_refuses_the_old(start_simulator, start_gateway):
    simulator = start_simulator("--token", "first-token")
    site = Site(simulator, start_gateway(simulator.config_path))
    session = site.session()
    simulator.control("token", value="second-token")
    time.sleep(2.5)
    (simulator.directory / "token").unlink()  # A retry after a refusal would now find nothing.
    session.rest(site.symbol)


def test_a_failed_tls_handshake_is_in_the_gateway_s_log(start_simulator, start_gateway, tmp_path):
    certificate, key = write_certificate(tmp_path)
    simulator = start_simulator("--tls-cert", certificate, "--tls-key", key)
    (tmp_path / "other").mkdir()
    tls = {"ca_file": str(write_certificate(tmp_path / "other")[0])}
    path = simulator.write_config(lambda config: config["gateway"]["order_entry"].update(tls=tls))
    gateway = start_gateway(path, wait=False)
    wait_for(lambda: " gRPC: Handshake failed" in gateway.process.log())
