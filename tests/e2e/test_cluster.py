"""A gateway on three brokers. `./run soak --cluster` has the long form."""

import os

import pytest

from support.cluster import Cluster
from support.cluster_trial import ClusterTrial
from support.feed import Feed, feed_config
from support.gateway import terms
from support.kafka import Unavailable
from support.processes import wait_for
from support.site import Site


@pytest.fixture
def trial(cleanup, tmp_path, start_simulator, start_gateway):
    try:
        cluster = cleanup.enter_context(Cluster(tmp_path, session_ms=7000))
    except Unavailable as error:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"no real Kafka broker: {error}")
    simulator = start_simulator("--brokers", cluster.brokers)
    return ClusterTrial(Site(simulator, start_gateway(simulator.config_path)), cluster)


def test_every_execution_is_heard_once_through_each_fault(trial, cleanup):
    site = trial.site
    session = site.session(1)
    config = feed_config(site.simulator, "kafka")
    bare = cleanup.enter_context(Feed("kafka", config, site.simulator.directory))
    token = bare.start().token()
    bare.stop()

    def only_its_own_partitions_suffer():
        bare.start(token)
        bare.poll_until(lambda: bare.health().troubled_partitions == [0, 3, 6, 9])

        def code(symbol):
            reply = session.ask("p", **terms(symbol, "B", -50, tif="IOC"))
            return reply.get("err", {}).get("code")

        on_it, elsewhere = trial.symbols
        wait_for(
            lambda: (code(on_it), code(elsewhere), site.gateway.is_ready(), code(on_it))
            == (503, None, True, 503),
            "one symbol to be refused while another trades",
        )

    def faults():
        trial.kill_leader(0, meanwhile=only_its_own_partitions_suffer)
        trial.hang_leader(1)
        trial.roll()
        trial.reassign([3, 2])

    assert trial.trade_through(faults) > 200
    # It resumed with a leader dead, and was left unpolled through the rest.
    bare.catch_up(site.simulator.reports(), retry=True)
