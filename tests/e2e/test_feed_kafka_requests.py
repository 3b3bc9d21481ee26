"""What a gateway on the Kafka feed asks of the exchange's own broker, counted on the wire."""

import time

from support.load import Load
from support.site import Site

MINUTE_S = 60


def test_a_minute_of_fetches_and_little_else(
    kafka, start_simulator, start_gateway, start_proxy, cleanup
):
    # The idle gateway has a topic of its own, so that both are counted in the same minute.
    kafka.delete_topic("idle")
    kafka.create_topic("idle")
    proxies, sites = {}, {}
    for name, topic, broker in (
        ("busy", "events", ["--brokers", kafka.brokers]),
        ("idle", "idle", []),
    ):
        simulator = start_simulator(*broker)
        proxies[name] = start_proxy(kafka.brokers, kafka=True)
        keys = {"brokers": proxies[name].address, "topic": topic}
        path = simulator.write_config(lambda config: config["plugins"].update(feed_kafka=keys))
        sites[name] = Site(simulator, start_gateway(path))
    load = cleanup.enter_context(Load(sites["busy"], requests_per_second=100))
    load.await_events(100)

    before = {name: proxy.requests.copy() for name, proxy in proxies.items()}
    time.sleep(MINUTE_S)
    counts = {name: proxy.requests - before[name] for name, proxy in proxies.items()}
    print(counts)

    assert load.check() > 100
    for name, requests in counts.items():
        assert before[name]["ListOffsets"] > 0, "the start's were not counted"
        assert sites[name].gateway.is_ready()
        assert requests["Fetch"] > 100, name
        assert requests["ListOffsets"] <= 1, name
        # 12 are routine. A stall of this machine looks like the broker's, and adds a few.
        assert requests["Metadata"] + requests["other"] <= 30, name
