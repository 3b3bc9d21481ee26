"""Sessions that connect with `after`."""

import random
import time

import pytest
import websocket

from support.gateway import Follower, await_live, terms
from support.load import Load
from support.processes import wait_for


def test_a_client_that_drops_at_random_has_the_events_of_one_that_stayed(start_site):
    site = start_site()
    draw = random.Random(5)
    dropping, staying = Follower(site.client()), Follower(site.client())
    heard_live = []
    for life in range(3):
        with Load(site) as load:
            for _ in range(15):
                # The gateway refuses this one itself, and the runtime the next.
                load.session.send("p", **terms(site.symbol, s="UNLISTED"))
                load.session.send("p", **terms(site.symbol, qty=0))
                time.sleep(draw.choice([0, 0.002, 0.1]))
                dropping.drop()
                time.sleep(draw.choice([0, 0.05]))
                dropping.resume()
            if life < 2:
                dropping.drop()
                load.await_events(30)
                site.gateway.kill()
        if life < 2:
            heard_live += load.session.events
            staying.drop()
            site.house("sell", -5, qty=50)  # While nobody is there to hear of it.
            site.gateway.start()
            staying.resume()
            dropping.resume()

    reports = site.simulator.reports(accounts=[load.account])
    fills = {each["execution_id"] for each in reports if each.get("last_qty_scaled")}
    wait_for(lambda: fills <= {event.get("eid") for event in staying.events()}, "every fill")
    last = site.session().rest(site.symbol)
    # More can follow: a place that a kill caught unsent is rejected only once it is overdue.
    ends = [follower.session.event("n", last) for follower in (staying, dropping)]
    events = staying.events()[: staying.events().index(ends[0]) + 1]
    assert dropping.events()[: len(events)] == events
    sequences = [event["seq"] for event in events]
    assert sequences == sorted(set(sequences))
    ids = [event["eid"] for event in events if "eid" in event]
    assert len(ids) == len(set(ids))
    by_sequence = dict(zip(sequences, events))
    assert all(by_sequence[event["seq"]] == event for event in heard_live)
    assert {"n", "p", "r", "c", "j"} <= {event["t"] for event in heard_live}


def test_a_long_replay_keeps_to_a_small_backlog_and_joins_the_live_events(start_one_site):
    site = start_one_site()
    live = site.session()
    site.rest_many(live, 2_500)
    site.reload(lambda config: config["gateway"]["limits"].update(backlog_bytes=4096))
    with Load(site) as load:
        load.await_events(20)
        resumed = site.session(after=0)
        await_live(resumed)
        load.await_events(20)
    last = live.rest(site.symbol)
    resumed.event("n", last)
    end = live.events.index(live.event("n", last))
    assert resumed.events[: end + 1] == live.events[: end + 1]
    assert site.gateway.metrics().total("og_ws_replayed_events_total") > 2_500


def test_a_position_that_cannot_be_served_is_refused_loudly(start_one_site):
    site = start_one_site()
    session = site.session(after=10**12)
    assert session.wait_closed() == 1008
    assert session.messages[-1]["err"]["code"] == 410
    with pytest.raises(websocket.WebSocketBadStatusException, match="400"):
        site.session(after="-1")

    site.gateway.stop()
    site.simulator.write_config(lambda config: config.pop("journal"))
    site.gateway.start()
    session = site.session(after=0)
    assert session.wait_closed() == 1008 and session.messages[-1]["err"]["code"] == 501
