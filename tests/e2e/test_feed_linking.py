"""What the feed and entry modules export, import and can live beside."""

import json

import pytest

from support.processes import BUILD_DIR, PLUGIN_DIR, Process, on_product, run
from support.tools import links_grpc_statically

FEEDS = ["kafka", "dropcopy"]


def symbols(module, which):
    lines = run("nm", "--dynamic", which, PLUGIN_DIR / f"{module}.so").stdout.splitlines()
    # The bundle's private symbols have a suffix.
    return [line.split()[-1].removesuffix(".ackline") for line in lines]


@pytest.mark.parametrize("module", ["feed_kafka", "feed_dropcopy", "entry_ep3"])
def test_exports_one_symbol_and_needs_neither_libprotobuf_nor_a_shared_grpc(module):
    assert symbols(module, "--defined-only") == ["ackline_plugin_entry"]
    libraries = run("ldd", PLUGIN_DIR / f"{module}.so").stdout
    assert "libc.so" in libraries
    assert "protobuf" not in libraries
    if links_grpc_statically():
        assert not [name for name in ("libgrpc", "libgpr", "libupb") if name in libraries]
    assert "6google8protobuf" not in run("nm", PLUGIN_DIR / f"{module}.so").stdout


def test_the_kafka_feed_imports_nothing_that_writes():
    imports = [
        name for name in symbols("feed_kafka", "--undefined-only") if name.startswith("rd_kafka")
    ]
    assert "rd_kafka_consume_queue" in imports
    words = ("produce", "commit", "transaction", "create", "delete", "alter", "mock")
    assert not [name for name in imports if any(word in name.lower() for word in words)]


@pytest.mark.parametrize("feed", FEEDS)
def test_works_in_a_host_that_has_registered_the_same_protos(cleanup, simulator, feed):
    config = {key: simulator.config()[key] for key in ("schema", "plugins")} | {"feed": feed}
    command = [*on_product(BUILD_DIR / "tests/bin/protobuf_host"), json.dumps(config), 10]
    host = cleanup.enter_context(Process(command, simulator.directory / "host.log"))
    assert host.read_line() == "ready\n"
    simulator.control("sweep", makers=3)
    assert [host.read_line().strip() for _ in range(10)] == [
        each["execution_id"] for each in simulator.reports()
    ]
    assert host.wait() == 0
