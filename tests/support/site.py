"""A simulator with a gateway in front of it, as most gateway tests want."""

from typing import Any, Callable

from support.gateway import Client, Gateway, Json, Session, terms
from support.processes import wait_for
from support.simulator import Simulator

FILL_EVENT = 2  # ACKLINE_EVENT_FILL, as order_log has it.


def merged(config: Json, changes: Json) -> Json:
    """Changes config in place. Objects merge, and anything else is replaced."""
    for key, value in changes.items():
        both = isinstance(value, dict) and isinstance(config.get(key), dict)
        config[key] = merged(config[key], value) if both else value
    return config


class Site:
    def __init__(self, simulator: Simulator, gateway: Gateway) -> None:
        self.simulator = simulator
        self.gateway = gateway
        self.symbol = self.symbol_named("XAU-PERP")

    def symbol_named(self, name: str) -> Json:
        return next(symbol for symbol in self.simulator.symbols if symbol["symbol"] == name)

    def client(self, account: int = 0) -> Client:
        return self.gateway.client(self.simulator.accounts[account])

    def session(self, account: int = 0, **query: Any) -> Session:
        return self.client(account).session(**query)

    def house(self, side: str, ticks: int = 0, qty: int = 1, **keys: Any) -> list[str]:
        """Places an order at the exchange itself, behind the gateway's back."""
        price = self.symbol["price_scaled"] + ticks * self.symbol["tick_scaled"]
        return self.simulator.insert(self.symbol["symbol"], side, qty, price, **keys)

    def open_at_exchange(self) -> set[str]:
        return {order["clord_id"] for order in self.simulator.orders(open=True)}

    def calls(self, method: str) -> int:
        return self.simulator.control("status")["calls"][method]

    def await_held_call(self) -> None:
        wait_for(lambda: self.simulator.control("status")["held_calls"], "a call to be held")

    def rest_many(self, session: Session, count: int) -> None:
        """Places that many, a few hundred at a time, and waits for their acks."""
        heard = len(session.events)
        for start in range(0, count, 250):
            batch = min(250, count - start)
            for _ in range(batch):
                session.send("p", **terms(self.symbol))
            session.wait(lambda: len(session.events) >= heard + start + batch)

    def reload(self, edit: Callable[[Json], Any], status: int = 0) -> Json:
        """Edits the config file in place, and returns the result of `ctl reload`."""
        self.simulator.write_config(edit)
        return self.gateway.ctl("reload", status=status)

    def hold_events(self, hold: bool = True) -> None:
        self.simulator.control("publishing", hold=hold)

    def reset(self) -> None:
        """Leaves no fault, session or open order for the next test."""
        self.simulator.control("clear_faults")
        self.hold_events(False)
        while self.gateway.sessions:
            self.gateway.sessions.pop().close()
        self.simulator.control("cancel")
        clients = [self.client(account) for account in range(len(self.simulator.accounts))]
        wait_for(lambda: not any(c.get("open-orders")[1]["orders"] for c in clients), "no orders")
