"""`ackline-sim --schema`."""

import base64
import json

import pytest

from support.processes import ACKLINE, ACKLINE_SIM, run, wait_for
from support.schemas import LEAN, NATIVE, Schema, foreign_schema
from support.simulator import read_json_lines, write_capture


def test_every_scenario_has_parity_in_a_foreign_schema(tmp_path):
    schema, mapping = foreign_schema()
    capture = write_capture("all", tmp_path / "capture", *schema.write(tmp_path, mapping))
    report = json.loads(run(ACKLINE, "compare", capture, "--json").stdout)
    assert report["executions_matched"] > 6000 and report["cancel_rejects_matched"] > 0
    assert report["fields_never_set"] == ["commission_spread_px"]


def test_pythons_protobuf_reads_the_bus_in_that_schema(tmp_path):
    schema, mapping = foreign_schema()
    capture = write_capture("fill", tmp_path / "capture", *schema.write(tmp_path, mapping))
    plain = read_json_lines(write_capture("fill", tmp_path / "plain") / "dropcopy.jsonl")
    expected = next(each for line in plain for each in line["executions"] if "last_px" in each)
    trade = next(
        fields
        for line in read_json_lines(capture / "bus.jsonl")
        for name, fields in schema.payloads(base64.b64decode(line["value"]))
        if name.endswith("BookEvent")
    )
    execution = next(each for each in trade["executions"] if each["id"] == expected["id"])
    fill = {"px": expected["last_px"], "quantity": expected["last_shares"]}
    assert execution["order_status"]["price_to_quantity_filled"] == [fill]
    assert execution["transact_trade_date"] == expected["transact_trade_date"]
    attributes = trade["orders"][execution["order_id"]]["attributes"]
    assert attributes["owner"] == {"account": expected["order"]["account"]}
    assert int(trade["transact_time"]) // 10**9 == 1_788_962_400


def test_a_gateway_finds_open_orders_by_a_search_in_that_schema(
    tmp_path, start_simulator, start_gateway
):
    schema, mapping = foreign_schema()
    simulator = start_simulator(*schema.write(tmp_path, mapping))
    account = simulator.accounts[0]["exchange_account"]
    simulator.insert("XAU-PERP", "buy", 1, 265_000, account=account, count=3)
    simulator.flush()
    client = start_gateway(simulator.config_path).client(simulator.accounts[0])
    assert [float(each["p"]) for each in client.get("open-orders")[1]["orders"]] == [2650] * 3


def test_a_schema_that_it_cannot_speak_is_refused_with_every_cause(tmp_path):
    schema = Schema()
    schema.remove_field(f"{NATIVE}.InsertOrderRequest.price")
    schema.retype(f"{LEAN}.OrderEvent.transact_time", "int64")
    schema.retype(f"{LEAN}.OrderAttributes.order_qty", "double")
    schema.type(f"{NATIVE}.Side").value[1].name = "BID"
    mapping = {"methods": {"CancelOrder": "a.B/C"}, "fields": {f"{LEAN}.Order": {"x": "y"}}}
    arguments = ("--dir", tmp_path / "exchange", *schema.write(tmp_path, mapping))
    assert run(ACKLINE_SIM, *arguments, status=2).stderr.splitlines()[1:] == [
        f"  {LEAN}.OrderAttributes.order_qty is double, and not something like int64",
        f"  {LEAN}.OrderEvent.transact_time is int64, and not a Timestamp, or an integer whose "
        "unit is under times",
        f"  {NATIVE}.InsertOrderRequest has no field price",
        f"  {NATIVE}.Side has no value SIDE_BUY",
        f"  the mapping names the missing field {LEAN}.Order.y",
        "  there is no method a.B/C",
    ]


@pytest.mark.parametrize(
    "name, text, cause",
    [
        ("schema.binpb", "syntax = 3", "not a FileDescriptorSet"),
        ("mapping.json", "{", "valid JSON"),
        ("mapping.json", '{"fields": {"a.B": {"c": ""}}}', "is empty"),
    ],
)
def test_a_file_of_another_kind_is_refused(tmp_path, name, text, cause):
    arguments = Schema().write(tmp_path)
    (tmp_path / name).write_text(text)
    assert cause in run(ACKLINE_SIM, "--dir", tmp_path / "exchange", *arguments, status=2).stderr


def test_a_value_that_the_schema_cannot_hold_stops_the_simulator(tmp_path, start_simulator):
    schema = Schema()
    schema.retype(f"{LEAN}.OrderAttributes.order_qty", "int32")
    simulator = start_simulator(*schema.write(tmp_path))
    simulator.insert("XAU-PERP", "buy", 2**31, 265_000)
    wait_for(lambda: f"{2**31} does not fit the int32" in simulator.process.log())
    assert simulator.stop() == 1
