"""Debian's librdkafka aborts the process on some of these. The bundle's must not."""

import random
import re
import struct

import pytest

from support import feed as codes
from support.feed import Feed, feed_config

# The head of the batch at offset 0: that offset, its length, the leader's epoch and the format.
FIRST_BATCH = re.compile(rb"\0{10}(?!\0\0)(..)\0{4}\x02", re.S)


def false_heads():
    """After a bad CRC, librdkafka loses its place, and takes bytes of the batch for a head."""
    draw = random.Random(1)
    for version in (0, 1, 2, 3):
        for length in (-(2**31), -13, -12, -1, 0, 5, 9, 49, 60, 2**31 - 1):
            offset = draw.choice((0, 1, -1, draw.getrandbits(40)))
            yield struct.pack(">qiIbI", offset, length, draw.getrandbits(32), version, 0)


def damaged_with(head):
    def damage(response):
        if not (found := FIRST_BATCH.search(response)):
            return response
        # It goes as far into the response, past its 4-byte id, as the CRC covers of the batch.
        at = 4 + int.from_bytes(found[1], "big") - 9
        return response[:at] + head + response[at + len(head) :]

    return damage


@pytest.mark.parametrize("batches", [1, 3])
def test_a_bad_crc_stops_the_feed_and_skips_nothing(kafka, start_simulator, start_proxy, batches):
    simulator = start_simulator("--brokers", kafka.brokers)
    config = feed_config(simulator, "kafka", start_timeout_ms=30_000)
    with Feed("kafka", config) as feed:
        before = feed.start().token()
    listing = simulator.symbols[0]
    for _ in range(batches):
        simulator.insert(listing["symbol"], "buy", 1, listing["price_scaled"])
        simulator.flush()
    proxy = start_proxy(kafka.brokers, kafka=True)
    for head in false_heads():
        proxy.damage = damaged_with(head)
        with Feed("kafka", config | {"brokers": proxy.address}) as feed:
            failure = feed.start(before).poll_until_failure()
            assert failure.code == codes.DATA_LOSS and "CRC" in str(failure), head
            assert feed.executions == []
            proxy.damage = bytes
            feed.resume()
            feed.catch_up(simulator.reports())
