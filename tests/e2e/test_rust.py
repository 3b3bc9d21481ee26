"""Builds the Rust crates and examples, and trades with them."""

import json
import re
import shutil
import socket
import urllib.error
import urllib.request

import pytest

from support.processes import (
    ACKLINE,
    DEADLINE_S,
    PLUGIN_DIR,
    PRODUCT_DIR,
    SOURCE_DIR,
    Process,
    run,
    wait_for,
)
from support.rust import TARGET_DIR, cargo, need_rust, repository_of_sources
from support.site import merged
from support.telemetry import parse_prometheus, scrape
from support.tools import dynamic_section, exported_symbols, skip_if_sanitized

# Whichever test is first builds every dependency.
pytestmark = pytest.mark.timeout(1800)

BUILT = TARGET_DIR / "debug"
ACCOUNT = "firms/sim/accounts/A1"
TERMS = {"symbol": "XAU-PERP", "qty_scaled": 5, "price_scaled": 265000}
LOADER_PATH = {"LD_LIBRARY_PATH": str(PRODUCT_DIR / "lib")}


@pytest.fixture(scope="module")
def repository():
    need_rust()
    skip_if_sanitized()
    return repository_of_sources()


@pytest.fixture(scope="module")
def workspace(repository):
    folder = repository / "plugin_api/rust"
    cargo(folder, "build", "--workspace", "--all-targets", ACKLINE_PREFIX=PRODUCT_DIR)
    return folder


@pytest.fixture(scope="module")
def plugin_dir(workspace, tmp_path_factory):
    folder = tmp_path_factory.mktemp("plugins")
    for shipped in PLUGIN_DIR.glob("*.so"):
        (folder / shipped.name).symlink_to(shipped)
    for name in ("feed_rust.so", "policy_lots.so"):
        shutil.copy(BUILT / f"lib{name}", folder / name)
    return folder


@pytest.fixture
def simulator(start_simulator):
    return start_simulator("--host-config", "--searches-per-minute", 6000)


def host_config(simulator, plugin_dir, name="host.json", **changes):
    config = json.loads((simulator.directory / "host.json").read_text())
    config["plugin_dir"] = str(plugin_dir)
    config["plugins"] |= {
        f"feed_{each}": {"target": simulator.grpc} for each in ("rust", "dropcopy")
    }
    merged(config, changes)
    (simulator.directory / name).write_text(json.dumps(config))
    return simulator.directory / name


def test_the_crates_tests_and_doc_tests_pass_and_reach_every_export(workspace):
    result = cargo(workspace, "test", "--workspace", ACKLINE_PREFIX=PRODUCT_DIR)
    assert "Manual (line" in result.stdout and "a_feed_that_panics" in result.stdout
    # The linker keeps only what the tests can reach, and they have no unsafe code.
    program = re.search(r"tests/api/main.rs \((.*)\)", result.stderr)[1]
    used = set(run("nm", "--dynamic", "--undefined-only", program).stdout.split())
    assert exported_symbols(PRODUCT_DIR / "lib/libackline.so") - used == set()


def test_the_example_plugins_conform_and_the_feed_does_so_running(plugin_dir, simulator):
    settings = simulator.directory / "feed.json"
    settings.write_text(json.dumps({"target": simulator.grpc}))
    for name, *more in (["policy_lots"], ["feed_rust"], ["feed_rust", "--plugin-config", settings]):
        assert "passes all" in run(ACKLINE, "validate", plugin_dir / f"{name}.so", *more).stdout
        assert exported_symbols(plugin_dir / f"{name}.so") == {"ackline_plugin_entry"}
    assert simulator.control("status")["calls"]["subscribe"] > 0


def test_the_rust_feed_delivers_what_the_shipped_drop_copy_does(plugin_dir, simulator, cleanup):
    def follow(feed):
        only = {"feed": feed, "chain": None, "entry": None}
        config = host_config(simulator, plugin_dir, f"{feed}.json", **only)
        host = Process([BUILT / "examples/follow", config], config.with_suffix(".log"), LOADER_PATH)
        assert cleanup.enter_context(host).read_line() == "following\n"
        return host

    # It is alone at first, as only one stream is cut inside a batch.
    ours = follow("rust")
    simulator.control("dropcopy", part_executions=2)
    simulator.control("cut_dropcopy", mid_batch=True)
    simulator.control("sweep", symbol="XAU-PERP", makers=3)
    swept = simulator.reports()
    assert all(f' id: "{each["execution_id"]}"' in ours.read_line() for each in swept)
    assert "resumed from its token" in ours.log()

    shipped = follow("dropcopy")
    simulator.control("scenario", name="all")
    count = len(simulator.reports()) - len(swept)
    lines = [sorted(host.read_line() for _ in range(count)) for host in (ours, shipped)]
    assert lines[0] == lines[1] and count > 100


@pytest.fixture(scope="module")
def outsider(repository, tmp_path_factory):
    """Makes a crate outside the checkout, from one of the manual's manifests."""
    manual = (SOURCE_DIR / "docs/rust.md").read_text()
    manifests = re.findall(r"```toml\n(.*?)```", manual, re.S)

    def make(name, manifest, file, source=None):
        folder = tmp_path_factory.mktemp(name)
        keys = manifests[manifest].replace("THE REPOSITORY'S URL", repository.as_uri())
        package = f'[package]\nname = "{name}"\nedition = "2024"\nrust-version = "1.85"\n'
        (folder / "Cargo.toml").write_text(f"{package}{keys}\n[workspace]\n")
        (folder / "src").mkdir()
        (folder / "src" / file).write_text(
            source or re.search(r"```rust.*?\n(.*?)```", manual, re.S)[1]
        )
        return folder

    return make


def test_the_manuals_host_trades_by_git_and_swaps_from_a_rust_feed_to_kafka_losing_nothing(
    outsider, installed, plugin_dir, simulator
):
    crate = outsider("outside_host", 0, "main.rs")
    assert len((crate / "src/main.rs").read_text().splitlines()) < 60
    assert "Set ACKLINE_PREFIX to" in cargo(crate, "build", status=101).stderr
    # It has no rpath, so only under cargo does it get as far as reading its argument.
    found = {"PKG_CONFIG_PATH": installed / "lib/pkgconfig"}
    assert "cannot read /none" in cargo(crate, "run", "--", "/none", status=1, **found).stderr

    config = host_config(simulator, plugin_dir, feed="rust", journal={"path": "journal.db"})
    command, loader = [BUILT / "outside_host", config], {"LD_LIBRARY_PATH": f"{installed}/lib"}

    def sell():
        simulator.insert("XAU-PERP", "sell", 1, TERMS["price_scaled"], time_in_force="ioc")
        return sum(each["last_qty_scaled"] > 0 for each in simulator.reports(accounts=[ACCOUNT]))

    with Process(command, simulator.directory / "host.log", loader) as host:
        wait_for(lambda: sell() >= 10, "fills")
        # It swaps at 50 fills. These come while the feed is cut off, so a resume must bring them.
        for resumes in (1, 2):
            simulator.control("dropcopy", state="down")
            for _ in range(5):
                sell()
            simulator.control("dropcopy", state="up")
            wait_for(lambda: host.log().count("rust resumed from its token") >= resumes, "a resume")
        wait_for(lambda: sell() and not host.is_running(), "the host to finish")
        assert host.wait() == 0
        lines = []
        with pytest.raises(EOFError):
            while True:
                lines.append(host.read_line())

    swap, status = (json.loads(line) for line in lines if line.startswith("{"))
    assert swap["proven"] and not swap["gap"] and status["gaps"] == 0
    assert [(feed["name"], feed["delivered"] >= 50) for feed in status["feeds"]] == [
        ("kafka", True)
    ]
    events = [tuple(line.split()) for line in lines if not line.startswith("{")]
    kinds = {"new": "Accepted", "partial_fill": "Fill", "fill": "Fill", "canceled": "Canceled"}
    truth = [
        (kinds[each["type"]], each["execution_id"], str(each["cum_qty_scaled"]))
        for each in simulator.reports(accounts=[ACCOUNT])
    ]
    # A bid that Ackline itself refused, as while the feed was cut off, never reached the exchange.
    assert [event for event in events if event[0] != "Rejected"] == truth
    assert sum(kind == "Fill" for kind, *_ in truth) >= 100
    assert simulator.orders(accounts=[ACCOUNT], open=True) == []


def test_a_plugin_builds_by_git_with_no_library_to_be_found(outsider):
    source = (SOURCE_DIR / "plugin_api/rust/ackline/tests/plugins/feed_scripted.rs").read_text()
    crate = outsider("outside_feed", 1, "lib.rs", source)
    more = 'serde = { version = "1", features = ["derive"] }\ntokio = "1"\n[workspace]'
    (crate / "Cargo.toml").write_text(
        (crate / "Cargo.toml").read_text().replace("[workspace]", more)
    )
    cargo(crate, "build")
    assert not any(
        "ackline" in name for name in dynamic_section(BUILT / "libfeed_ours.so", "NEEDED")
    )
    assert "passes all" in run(ACKLINE, "validate", BUILT / "libfeed_ours.so").stdout
    aborting = cargo(crate, "rustc", "--", "-C", "panic=abort", status=101)
    assert 'a plugin needs panic = "unwind"' in aborting.stderr


def post(address, **message):
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    try:
        response = opener.open(f"http://{address}/orders", json.dumps(message).encode(), DEADLINE_S)
    except urllib.error.HTTPError as refusal:
        response = refusal
    with response:
        return response.status, json.load(response)


def test_the_example_host_trades_and_fills_every_latency_panel(plugin_dir, simulator, cleanup):
    policy = {"policies": ["lots"], "plugins": {"policy_lots": {"lot": 5}}}
    command = [BUILT / "rust_host", host_config(simulator, plugin_dir, **policy)]
    host = cleanup.enter_context(Process(command, simulator.directory / "host.log"))
    addresses = host.read_json()
    with socket.create_connection(addresses["sessions"].split(":"), DEADLINE_S) as connection:
        with connection.makefile("rw", buffering=1) as session:

            def ask(**message):
                print(json.dumps(message), file=session, flush=True)
                return json.loads(session.readline()) | json.loads(session.readline())

            placed = ask(op="buy", **TERMS)
            assert placed["reply"] == {"order_id": placed["order_id"]}
            replaced = ask(op="replace", order_id=placed["order_id"], price_scaled=264990)
            canceled = ask(op="cancel", order_id=replaced["order_id"])
            events = [placed, replaced, canceled, ask(op="buy", **TERMS)]
    assert [each["event"] for each in events] == ["Accepted", "Replaced", "Canceled", "Accepted"]
    assert [each["id"] for each in events] == [e["execution_id"] for e in simulator.reports()[:4]]
    wait_for(lambda: simulator.orders(open=True) == [], "the closed session's order to end")

    status, body = post(addresses["rest"], op="sell", **TERMS | {"qty_scaled": 7})
    assert (status, body["error"]) == (400, "the quantity is not a whole number of lots")
    status, body = post(addresses["rest"], op="sell", **TERMS)
    assert [order["clord_id"] for order in simulator.orders(open=True)] == [body["order_id"]]

    dashboard = (SOURCE_DIR / "examples/monitoring/dashboard.json").read_text()
    charted = set(re.findall(r"\w+_ms_(?:bucket|window)\b", dashboard))
    assert len(charted) >= 8
    samples = parse_prometheus(scrape(addresses["metrics"]))
    assert charted - {name for (name, _), value in samples.items() if value > 0} == set()
    assert host.stop() == 0 and simulator.orders(open=True) == []
