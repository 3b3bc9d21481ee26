"""Fixtures for any end-to-end test. Whatever one starts is ended with the test."""

import contextlib
import itertools
import os
import tempfile
from pathlib import Path

import pytest

from support.gateway import Gateway
from support.kafka import Kafka, Unavailable
from support.processes import BUILD_DIR, BUNDLE, run
from support.proxy import Proxy
from support.simulator import Simulator
from support.site import Site, merged
from support.tools import skip_if_sanitized


@pytest.fixture
def cleanup():
    """An ExitStack: `cleanup.enter_context(Process(...))`."""
    with contextlib.ExitStack() as stack:
        yield stack


@pytest.fixture
def start_simulator(cleanup):
    """Takes ackline-sim's arguments, less --dir. A failing test shows the logs in that folder."""
    # A Unix socket's path is limited to 107 bytes, which tmp_path can exceed.
    root = Path(cleanup.enter_context(tempfile.TemporaryDirectory(prefix="ackline-")))
    cleanup.callback(print_logs, root)
    numbers = itertools.count()
    return lambda *arguments: cleanup.enter_context(
        Simulator(root / str(next(numbers)), *arguments)
    )


def print_logs(root):
    for log in sorted(root.glob("*/*.log")):
        print(f"--- {log.relative_to(root)}\n{log.read_text(errors='replace')[-4000:]}")


@pytest.fixture
def simulator(start_simulator):
    return start_simulator()


@pytest.fixture
def start_gateway(cleanup):
    """Takes a config's path, then Gateway's options."""
    return lambda config_path, **options: cleanup.enter_context(Gateway(config_path, **options))


@pytest.fixture(scope="module", params=["kafka", "dropcopy"])
def each_feed(request):
    return request.param


@pytest.fixture
def start_site(each_feed, start_simulator, start_gateway):
    """On each feed. Takes ackline-sim's arguments, and changes to the config's top-level keys."""

    def start(*arguments, **changes):
        simulator = start_simulator(*arguments)
        path = simulator.write_config(lambda config: merged(config, {"feed": each_feed} | changes))
        return Site(simulator, start_gateway(path))

    return start


@pytest.fixture
def start_one_site(simulator, start_gateway):
    """On Kafka alone. Takes a child's environment, and changes to the config's top-level keys."""

    def start(env=None, **changes):
        path = simulator.write_config(lambda config: merged(config, changes))
        return Site(simulator, start_gateway(path, env=env))

    return start


@pytest.fixture(scope="module")
def shared_site(each_feed):
    with tempfile.TemporaryDirectory(prefix="ackline-") as root:
        with Simulator(Path(root) / "shared") as simulator:
            path = simulator.write_config(lambda config: config.update(feed=each_feed))
            with Gateway(path) as gateway:
                yield Site(simulator, gateway)


@pytest.fixture
def site(shared_site):
    """On each feed, with the default config. A module's tests share it, each with empty books."""
    yield shared_site
    print_logs(shared_site.simulator.directory.parent)
    shared_site.reset()


@pytest.fixture
def start_proxy(cleanup):
    return lambda target, kafka=False: cleanup.enter_context(Proxy(target, kafka))


@pytest.fixture(scope="session")
def shared_kafka():
    with tempfile.TemporaryDirectory(prefix="kafka-") as directory:
        try:
            broker = Kafka(Path(directory))
        except Unavailable as error:
            give_up = pytest.fail if os.environ.get("CI") else pytest.skip
            give_up(f"no real Kafka broker: {error}")
        with broker:
            yield broker


@pytest.fixture
def kafka(shared_kafka):
    """The session's real broker, running, with no events topic."""
    shared_kafka.start()
    shared_kafka.delete_topic()
    return shared_kafka


@pytest.fixture(scope="session")
def installed():
    """The prefix of an installed tree that has since been moved and made read-only."""
    skip_if_sanitized()
    with tempfile.TemporaryDirectory(prefix="ackline-") as directory:
        root = Path(directory)
        if BUNDLE:
            run("cp", "-a", BUNDLE, root / "first")
        else:
            run("cmake", "--install", BUILD_DIR, "--prefix", root / "first")
        prefix = (root / "first").rename(root / "moved")
        run("chmod", "-R", "a+rX,a-w", prefix)
        root.chmod(0o755)
        yield prefix
