"""Swaps, races and latches with real plugins and sockets, while a client trades."""

import json
import socket
import stat
import threading

import pytest

from support.gateway import terms
from support.load import Load, fewest
from support.processes import ACKLINE, run, wait_for
from support.site import Site, merged

MEBIBYTE = 1 << 20


@pytest.fixture
def start(start_simulator, start_gateway):
    def start(*arguments, edit=lambda simulator: {}, **changes):
        simulator = start_simulator(*arguments)
        path = simulator.write_config(lambda config: merged(config, changes | edit(simulator)))
        return Site(simulator, start_gateway(path))

    return start


def status(site):
    reply = site.gateway.ctl("status")
    return reply.get("status", reply)


def feed(site, name):
    return next(each for each in status(site)["feeds"] if each["name"] == name)


def sweep(site, load, makers):
    """Rests the client's orders behind its back, and takes them all in one chunked event."""
    symbol = site.simulator.symbols[4]
    qty, price = symbol["quantity_scale"], symbol["price_scaled"]
    site.simulator.insert(symbol["symbol"], "sell", qty, price, account=load.account, count=makers)
    site.simulator.insert(symbol["symbol"], "buy", qty * makers, price)


class Footprint:
    def __init__(self, site):
        self.site = site
        self.before = self.measure()

    def measure(self):
        process = self.site.gateway.process
        return fewest(self.site, "task"), fewest(self.site, "fd"), process.resident_bytes()

    def assert_flat(self):
        threads, descriptors, resident_bytes = self.before
        wait_for(lambda: fewest(self.site, "task") <= threads + 1, "no more threads")
        wait_for(lambda: fewest(self.site, "fd") <= descriptors + 1, "no more descriptors")
        # SQLite's cache and the feeds' windows of ids are still filling, up to their bounds.
        assert self.measure()[2] < resident_bytes + 32 * MEBIBYTE


def test_a_hundred_feed_swaps_lose_and_repeat_nothing(start, cleanup):
    site = start("--dropcopy-delay", "production", "--chunk-bytes", "20000")
    load = cleanup.enter_context(Load(site))
    for swap in range(100):
        if swap == 20:
            footprint = Footprint(site)
        makers = 3015 if swap in (10, 11) else 100 if swap % 5 == 0 else 1
        sweeping = threading.Thread(target=sweep, args=(site, load, makers))
        sweeping.start()
        result = site.gateway.ctl("swap", "feed", ("dropcopy", "kafka", "kafka", "kafka")[swap % 4])
        assert not result["gap"]
        sweeping.join()
        load.await_events()
    footprint.assert_flat()
    assert load.check() > 15_000
    assert (status(site)["swaps"], status(site)["gaps"], load.refusals(503)) == (100, 0, 0)


def test_a_hundred_chain_swaps_lose_and_repeat_nothing(start, cleanup):
    site = start("--dropcopy-delay", "production", "--chunk-bytes", "20000", feed="dropcopy")
    load = cleanup.enter_context(Load(site))
    for swap in range(100):
        if swap == 20:
            footprint = Footprint(site)
        if swap % 10 == 0:
            sweep(site, load, 100)
        site.gateway.ctl("swap", "chain", ("depth1", "pipelined")[swap % 2])
        load.await_events()
    footprint.assert_flat()
    assert load.check() > 2_000
    assert load.refusals(409) > 0, "depth1's gates never showed"
    assert (status(site)["swaps"], status(site)["gaps"], load.refusals(503)) == (100, 0, 0)


def test_in_a_race_either_feed_can_be_cut_or_poisoned(start, start_proxy, cleanup):
    proxies = {}

    def behind_proxies(simulator):
        proxies["kafka"] = start_proxy(simulator.brokers, kafka=True)
        proxies["dropcopy"] = start_proxy(simulator.grpc)
        kafka, dropcopy = (proxy.address for proxy in proxies.values())
        return {
            "plugins": {"feed_kafka": {"brokers": kafka}, "feed_dropcopy": {"target": dropcopy}}
        }

    def await_both():
        wait_for(lambda: all(f["covered"] and f["healthy"] for f in status(site)["feeds"]), "cover")

    site = start(edit=behind_proxies, feed=["kafka", "dropcopy"])
    load = cleanup.enter_context(Load(site))
    for name, proxy in proxies.items():
        for fault in (proxy.cut, proxy.black_hole):
            await_both()
            fault()
            wait_for(lambda: not feed(site, name)["healthy"], f"{name} to be unhealthy")
            load.await_events(50)
            proxy.restore()
    await_both()
    site.simulator.control("poison", damage="missing_status")
    wait_for(lambda: feed(site, "kafka")["latch"], "a latch")
    load.await_events(50)

    assert load.check() > 500
    assert (status(site)["gaps"], status(site)["resyncs"], load.refusals(503)) == (0, 1, 0)


def test_a_poison_record_stops_orders_until_an_operator_acts(start):
    site = start()
    session = site.session()
    resting = session.rest(site.symbol, "B", -1)
    site.simulator.control("poison", damage="missing_status")
    site.house("sell", 5)
    latch = wait_for(lambda: feed(site, "kafka")["latch"], "a latch")
    assert latch["code"] == "DataLoss" and "partition 4" in latch["message"]
    assert session.ask("p", **terms(site.symbol))["err"]["code"] == 503
    assert session.request("x", oid=resting) == {"cxl_rx": True}
    wait_for(
        lambda: "status"
        in run(ACKLINE, "tail", "--file", latch["records_file"], status=None).stderr
    )

    site.gateway.kill()
    site.gateway.start(wait=False)
    wait_for(
        lambda: run(
            ACKLINE, "ctl", "--config", site.gateway.config_path, "status", status=None
        ).returncode
        == 0
    )
    assert feed(site, "kafka")["latch"] == latch
    assert site.gateway.ctl("retry", status=1)["code"] == "DataLoss"

    assert site.gateway.ctl("swap", "feed", "dropcopy")["gap"]
    site.gateway.wait_ready()
    assert site.client().get("open-orders")[1]["orders"] == []
    site.session().rest(site.symbol)


def test_a_shadow_reports_what_the_bus_altered(start):
    site = start(feed="dropcopy", shadow="kafka")
    wait_for(lambda: feed(site, "kafka")["healthy"], "the shadow")
    session = site.session()
    session.rest(site.symbol)
    site.simulator.control("poison", damage="altered")
    session.rest(site.symbol)
    wait_for(lambda: site.gateway.metrics().total("ackline_parity_total", result="differing") == 1)
    assert feed(site, "kafka")["delivered"] == 0


def test_a_failed_swap_says_what_failed_its_impact_and_what_next(start):
    site = start()
    site.simulator.control("dropcopy", state="down")
    command = (ACKLINE, "ctl", "--config", site.gateway.config_path, "swap", "feed")
    for name, cause in (("dropcopy", "Unavailable"), ("nasdaq", "feed_nasdaq.so does not exist")):
        for flags in ((), ("--dry-run",)):
            said = run(*command, name, *flags, status=None)
            assert said.returncode != 0 and cause in said.stderr
            assert "none; feed kafka is still serving" in said.stderr and "next:" in said.stderr
    site.session().rest(site.symbol)


def test_the_control_socket_is_private_and_survives_bad_requests(start):
    site = start()
    path = site.simulator.directory / "ackline.sock"
    assert stat.S_IMODE(path.stat().st_mode) == 0o600
    with socket.socket(socket.AF_UNIX) as silent:
        silent.connect(str(path))
        for request, cause in (
            (b"swap it\n", "not valid JSON"),
            (b'{"op":"status","loud":true}\n', 'unknown config key "loud"'),
            (b"[" * 5000, "longer than 4096 bytes"),
        ):
            with socket.socket(socket.AF_UNIX) as client:
                client.connect(str(path))
                client.sendall(request)
                assert cause in json.loads(client.makefile().readline())["cause"]
    assert site.gateway.stop() == 0 and not path.exists()
