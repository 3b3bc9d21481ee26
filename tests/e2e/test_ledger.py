"""The check behind the soak and the failovers must fail when something is lost."""

import copy

import pytest

from support.failovers import Clients


def first(events, kind):
    return next(event for event in events if event["t"] == kind)


def repeat_fill(events):
    events.append(copy.deepcopy(first(events, "p")) | {"seq": events[-1]["seq"] + 1})


def reject_open_order(events):
    events.append({"t": "j", "eid": "made up", "o": first(events, "n")["o"]})


@pytest.mark.parametrize(
    "damage, problem",
    [
        (lambda events: None, None),
        (lambda events: events.remove(first(events, "p")), "never received"),
        (repeat_fill, "repeated within an epoch"),
        (lambda events: first(events, "p")["o"].pop("cid"), "wrong cid"),
        (lambda events: first(events, "p")["xs"].update(q=2), "wrong trade"),
        (lambda events: events.reverse(), "out of order"),
        (reject_open_order, "open, but reported rejected"),
    ],
)
def test_the_ledger_sees_what_a_client_was_told_wrongly(start_one_site, damage, problem):
    site = start_one_site()
    clients = Clients(site.simulator, site.gateway)
    session = clients.staying.session
    clients.place(site.symbol, 0)
    session.wait(lambda: session.events)
    clients.hit(site.symbol)
    session.wait(lambda: len(session.events) == 2)
    damage(session.events)
    problems = clients.ledgers[0].check(**({"timeout_s": 0} if problem else {}))
    assert any(problem in each for each in problems) if problem else not problems


def test_the_ledger_sees_a_cancel_that_the_bus_omits(start_one_site):
    site = start_one_site()
    clients = Clients(site.simulator, site.gateway)
    clients.place(site.symbol, 0)
    assert clients.ledgers[0].check() == []
    site.simulator.control("poison", damage="omitted")
    site.simulator.control("cancel")
    problems = clients.ledgers[0].check(timeout_s=0)
    assert [each.split(":")[0] for each in problems] == [
        "never received",
        "open only at the gateway",
    ]
