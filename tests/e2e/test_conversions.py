"""Lean and native fields of different types. The bus is written by Python's protobuf."""

import itertools

import pytest

from support.processes import ACKLINE, run
from support.schemas import LEAN, NATIVE, Schema, bus_line, event, tail, write_json_lines

RANGES = {
    kind: (least, least + 2**bits - 1)
    for bits in (32, 64)
    for kinds, least in (("int sint sfixed", -(2 ** (bits - 1))), ("uint fixed", 0))
    for kind in (f"{each}{bits}" for each in kinds.split())
}
FILLS = "price_to_quantity_filled"


def test_every_kind_of_integer_converts_to_every_other_at_the_ends_of_their_range(tmp_path):
    schema, fields = Schema(), {}
    for lean, native in itertools.permutations(RANGES, 2):
        ends = [max(RANGES[lean][0], RANGES[native][0]), min(RANGES[lean][1], RANGES[native][1])]
        for name, value in (("least", ends[0] or 1), ("most", ends[1]), ("both", ends)):
            fields[f"{name}_{lean}_{native}"] = value
            for package, kind in ((LEAN, lean), (NATIVE, native)):
                schema.add_field(
                    f"{package}.Execution.{name}_{lean}_{native}", kind, name == "both"
                )
    got = tail(tmp_path, schema, {}, event(execution=fields))
    numbers = {
        name: list(map(int, got[name])) if name.startswith("both") else int(got[name])
        for name in fields
    }
    assert numbers == fields


@pytest.mark.parametrize(
    "lean, native, value, cause",
    [
        ("uint64", "int64", 2**63, f"{2**63} does not fit the int64"),
        ("uint64", "uint64", 2**63, f"last_px is {2**63}, which does not fit an int64"),
        ("int64", "int32", 2**31, f"{2**31} does not fit the int32"),
        ("sint32", "uint64", -1, "-1 does not fit the uint64"),
    ],
)
def test_an_integer_that_does_not_fit_is_data_loss(tmp_path, lean, native, value, cause):
    schema = Schema()
    schema.retype(f"{LEAN}.Execution.last_px", lean)
    schema.retype(f"{NATIVE}.Execution.last_px", native)
    error = tail(tmp_path, schema, {}, event(execution={"last_px": value}), 1)
    assert "DataLoss" in error and cause in error


def test_a_price_wider_than_the_schema_says_is_not_cut(tmp_path):
    envelope = Schema().envelope(
        [(f"{LEAN}.OrderEvent", event(execution={"last_px": 2**32 + 5}))]
    )
    schema = Schema()
    schema.retype(f"{LEAN}.Execution.last_px", "int32")
    bus = write_json_lines(tmp_path / "bus.jsonl", [bus_line(0, envelope)])
    error = run(ACKLINE, "tail", "--file", bus, *schema.write(tmp_path), status=1).stderr
    assert "last_px holds more than the 32 bits" in error


def test_an_integer_is_a_time_only_once_the_mapping_gives_its_unit(tmp_path):
    schema = Schema()
    times = {
        f"{LEAN}.OrderEvent.transact_time": "ns",
        f"{LEAN}.Order.insert_time": "ms",
        f"{LEAN}.OrderAttributes.good_till_time": "s",
        f"{NATIVE}.Order.create_time": "us",
    }
    for name in times:
        schema.retype(name, "int64")
    unmapped = tail(tmp_path, schema, {}, status=2)
    assert unmapped.count("under times") == 4

    order = {"insert_time": -1, "initial_order_receive_time": "1970-01-01T00:00:02.000003999Z"}
    fields = event(order, transact_time=1_788_962_400_000_000_005)
    native = tail(tmp_path, schema, {"times": times}, fields)
    assert native["transact_time"] == "2026-09-09T14:00:00.000000005Z"
    assert native["order"]["insert_time"] == "1969-12-31T23:59:59.999Z"
    assert native["order"]["create_time"] == "2000003"
    assert "good_till_time" not in native["order"]
    wrong_unit = times | {f"{LEAN}.OrderEvent.transact_time": "ms"}
    assert "is its unit under times right?" in tail(
        tmp_path, schema, {"times": wrong_unit}, fields, 1
    )


def test_an_enum_is_a_flag_only_by_the_mapping_and_an_unlisted_value_is_data_loss(tmp_path):
    mapping = {"flags": {f"{NATIVE}.To": {"true": ["REPLACE"], "false": ["CANCEL"]}}}
    for packages, cases in (
        ([LEAN], [("REPLACE", True), ("CANCEL", None)]),
        ([NATIVE], [(True, "REPLACE"), (False, "CANCEL")]),
        ([LEAN, NATIVE], [("CANCEL", "CANCEL")]),
    ):
        schema = Schema()
        kind = schema.add_enum(f"{NATIVE}.To", "NOTHING", "CANCEL", "REPLACE")
        for package in packages:
            schema.retype(f"{package}.CancelReject.is_replace", kind)
        assert "under flags" in tail(tmp_path, schema, {}, status=2)
        for lean, native in cases:
            fields = {"cancel_reject": {"is_replace": lean}}
            assert tail(tmp_path, schema, mapping, fields).get("is_replace") == native
        if LEAN in packages:
            error = tail(tmp_path, schema, mapping, {"cancel_reject": {"text": "x"}}, 1)
            assert "DataLoss" in error and "neither true nor false" in error


def test_fills_may_be_a_list_on_either_side(tmp_path):
    schema = Schema()
    kind = schema.add_message(f"{NATIVE}.Fill", quantity="uint32", price="sint64")
    schema.retype(f"{LEAN}.OrderStatus.{FILLS}", kind, repeated=True)
    fills = [
        {"price": 12, "quantity": 1},
        {"price": -3, "quantity": 2},
        {"price": 12, "quantity": 3},
    ]
    order = tail(tmp_path, schema, {}, event(execution={"order_status": {FILLS: fills}}))["order"]
    assert (order[FILLS], order["avg_px"]) == ({"12": "4", "-3": "2"}, "7")

    schema = Schema()
    kind = schema.add_message(f"{NATIVE}.Fill", px="int64", qty="int32")
    schema.retype(f"{NATIVE}.Order.{FILLS}", kind, repeated=True)
    assert f"{NATIVE}.Fill has no field price" in tail(tmp_path, schema, {}, status=2)
    mapping = {"fields": {f"{NATIVE}.Fill": {"price": "px", "quantity": "qty"}}}
    fields = event(execution={"order_status": {FILLS: {"12": 4, "-3": 2}}})
    order = tail(tmp_path, schema, mapping, fields)["order"]
    assert order[FILLS] == [{"px": "-3", "qty": 2}, {"px": "12", "qty": 4}]


def test_charges_may_be_a_list_and_a_map_may_hold_other_integers(tmp_path):
    schema = Schema()
    kind = schema.add_message(f"{LEAN}.Charge", amount="sint32")
    schema.retype(f"{LEAN}.Execution.commission_notional_calculated", kind, repeated=True)
    schema.make_map(f"{LEAN}.OrderStatus.{FILLS}", "sint32", "fixed64")
    charges = [{"amount": 5}, {"amount": 5}, {"amount": -3}]
    execution = {"commission_notional_calculated": charges, "order_status": {FILLS: {"-8": 2}}}
    native = tail(tmp_path, schema, {}, event(execution=execution))
    assert native["commission_notional_collected"] == "7"
    assert (native["order"][FILLS], native["order"]["avg_px"]) == ({"-8": "2"}, "-8")


def test_orders_may_be_a_map_but_executions_may_not(tmp_path):
    schema = Schema()
    schema.make_map(f"{LEAN}.OrderEvent.orders", "string", f"message {LEAN}.Order")
    orders = {each: {"id": each, "attributes": {"symbol": f"of {each}"}} for each in ("O0", "O1")}
    assert tail(tmp_path, schema, {}, event() | {"orders": orders})["order"]["symbol"] == "of O1"
    schema.make_map(f"{LEAN}.OrderEvent.executions", "string", f"message {LEAN}.Execution")
    assert "ExecutionsEntry has no field id" in tail(tmp_path, schema, {}, status=2)


def test_another_message_is_converted_field_by_field(tmp_path):
    schema = Schema()
    day = schema.add_message(f"{LEAN}.Day", day="uint32", month="uint64", yr="sint32")
    schema.retype(f"{LEAN}.Execution.transact_trade_date", day)
    instant = schema.add_message(f"{LEAN}.Instant", nanos="uint32", seconds="fixed64")
    schema.retype(f"{LEAN}.OrderEvent.transact_time", instant)
    assert f"{NATIVE}.Date.year has no source in {LEAN}.Day" in tail(tmp_path, schema, {}, status=2)
    date = {"transact_trade_date": {"yr": 2026, "month": 9, "day": 10}}
    fields = event(execution=date, transact_time={"seconds": 60, "nanos": 1})
    native = tail(tmp_path, schema, {"fields": {f"{LEAN}.Day": {"year": "yr"}}}, fields)
    assert native["transact_trade_date"] == {"year": 2026, "month": 9, "day": 10}
    assert native["transact_time"] == "1970-01-01T00:01:00.000000001Z"


def test_bytes_become_a_string_only_if_they_are_utf8(tmp_path):
    schema = Schema()
    schema.retype(f"{LEAN}.Execution.trade_id", "bytes")
    assert tail(tmp_path, schema, {}, event(execution={"trade_id": "VDE="}))["trade_id"] == "T1"
    assert "not UTF-8" in tail(tmp_path, schema, {}, event(execution={"trade_id": "/w=="}), 1)


def test_a_nested_native_message_is_gathered_from_lean_and_derived_fields(tmp_path):
    schema = Schema()
    names = schema.nest(f"{NATIVE}.Order", "terms", price="sint64", avg_px="int64")
    fields = event({"attributes": {"price": 5}}, {"order_status": {FILLS: {"4": 1}}})
    order = tail(tmp_path, schema, {"fields": {f"{NATIVE}.Order": names}}, fields)["order"]
    assert order["terms"] == {"price": "5", "avg_px": "4"}


def test_types_that_hold_themselves_are_refused_and_do_not_hang_the_load(tmp_path):
    schema = Schema()
    for package in (LEAN, NATIVE):
        tree = f"message {package}.Tree"
        schema.add_message(f"{package}.Tree", left=tree, right=tree)
        schema.add_field(f"{package}.Execution.tree", tree)
    assert f"{NATIVE}.Tree.left is {NATIVE}.Tree, but" in tail(tmp_path, schema, {}, status=2)
