"""Schemas other than the stand-in, with no rebuild."""

import concurrent.futures
import json

import grpc
import pytest

from support import feed as codes
from support.feed import Feed
from support.processes import ACKLINE, run
from support.schemas import (
    LEAN,
    NATIVE,
    Schema,
    bus_line,
    event,
    rewrite_bus,
    tail,
    write_json_lines,
)
from support.simulator import read_json_lines, write_capture

RESPONSE = f"{NATIVE}.CreateDropCopySubscriptionResponse"


def test_parity_with_all_renumbered_one_field_renamed_and_one_added(tmp_path):
    capture = write_capture("all", tmp_path)
    # Chunks cannot be rewritten one by one, and the sweep would only take time.
    records = [
        each
        for each in read_json_lines(capture / "bus.jsonl")
        if "chunkedMessageId" not in each["headers"] and len(each["value"]) < 100_000
    ]
    records = records[:400]
    schema = Schema()
    schema.rename_field(f"{LEAN}.OrderAttributes.clord_id", "client_order_id")
    schema.add_field(f"{LEAN}.OrderAttributes.desk", "string")
    schema.add_field(f"{NATIVE}.Order.desk", "string")
    schema.renumber()
    seen = set()

    def edit(event):
        if "trade_id" not in event:  # A trade report only repeats executions.
            seen.update(each["id"] for each in event.get("executions", []))
        for order in event.get("orders", []):
            order["attributes"]["desk"] = f"desk of {order['id']}"
            if "clord_id" in order["attributes"]:
                order["attributes"]["client_order_id"] = order["attributes"].pop("clord_id")

    write_json_lines(capture / "bus.jsonl", rewrite_bus(records, schema, edit))
    native = read_json_lines(capture / "dropcopy.jsonl")
    for line in native:
        line["executions"] = [each for each in line["executions"] if each["id"] in seen]
        for execution in line["executions"]:
            execution["order"]["desk"] = f"desk of {execution['order']['id']}"
    write_json_lines(capture / "dropcopy.jsonl", native)

    unmapped = run(ACKLINE, "compare", capture, *schema.write(capture), status=2)
    assert f"{NATIVE}.Order.clord_id has no source" in unmapped.stderr
    mapping = {"fields": {f"{LEAN}.OrderAttributes": {"clord_id": "client_order_id"}}}
    result = run(ACKLINE, "compare", capture, "--json", *schema.write(capture, mapping))
    report = json.loads(result.stdout)
    assert report["executions_matched"] == len(seen) > 300
    assert report["fields_never_set"] == ["commission_spread_px"]
    # In the stand-in's numbers the same records are not even events.
    run(ACKLINE, "compare", capture, status=1)


def test_a_native_order_field_looks_in_the_status_then_the_attributes_then_the_order(tmp_path):
    schema = Schema()
    places = {"a": ("OrderStatus", "OrderAttributes", "Order"), "b": ("OrderAttributes", "Order")}
    for name, messages in places.items():
        schema.add_field(f"{NATIVE}.Order.{name}", "string")
        for message in messages:
            schema.add_field(f"{LEAN}.{message}.{name}", "string")
    order = {"a": "order", "b": "order", "status": {"a": "final"}}
    order["attributes"] = {"a": "attributes", "b": "attributes"}
    native = tail(tmp_path, schema, {}, event(order, {"order_status": {"a": "status"}}))["order"]
    assert (native["a"], native["b"]) == ("status", "attributes")
    assert "a" not in tail(tmp_path, schema, {}, event(order))["order"]


def test_a_field_of_any_type_is_carried(tmp_path):
    values = {
        "double": -2.5,
        "float": 0.5,
        "int32": -7,
        "uint32": 4_000_000_000,
        "sint32": -9,
        "fixed32": 11,
        "sfixed32": -12,
        "uint64": str(2**64 - 1),
        "sint64": str(-(2**63)),
        "fixed64": "15",
        "sfixed64": "-16",
        "bool": True,
        "string": "café",
        "bytes": "/wA=",
        f"enum {NATIVE}.Side": "SIDE_SELL",
        f"message {NATIVE}.Date": {"year": 2026},
    }
    schema, fields = Schema(), {}
    for place, (kind, value) in enumerate(values.items()):
        fields |= {f"one{place}": value, f"many{place}": [value, value], f"loose{place}": [value]}
        for package in (LEAN, NATIVE):
            schema.add_field(f"{package}.Execution.one{place}", kind)
            schema.add_field(f"{package}.Execution.many{place}", kind, repeated=True)
            loose = schema.add_field(f"{package}.Execution.loose{place}", kind, repeated=True)
            if package == LEAN:
                loose.options.packed = False
    native = tail(tmp_path, schema, {}, event(execution=fields))
    assert {name: native.get(name) for name in fields} == fields


def test_a_oneof_keeps_only_its_last_member_and_an_explicit_default(tmp_path):
    schema = Schema()
    schema.type(f"{LEAN}.Execution").oneof_decl.add(name="either")
    schema.type(f"{NATIVE}.Execution").oneof_decl.add(name="either")
    schema.add_field(f"{LEAN}.Execution.number", "int64").oneof_index = 0
    schema.add_field(f"{LEAN}.Execution.unused", "string").oneof_index = 0
    schema.add_field(f"{NATIVE}.Execution.number", "int64").oneof_index = 0
    assert tail(tmp_path, schema, {}, event(execution={"number": "0"}))["number"] == "0"

    execution = schema.encode(
        f"{LEAN}.Execution", event(execution={"number": "5"})["executions"][0]
    )
    execution += schema.encode(f"{LEAN}.Execution", {"unused": "later"})
    tag = schema.field(f"{LEAN}.OrderEvent.executions").number << 3 | 2
    envelope = schema.message("connamara.ep3.wire.v1beta1.TransactionEvent")
    value = schema.encode(f"{LEAN}.OrderEvent", {"orders": [{"id": "O1"}]})
    value += bytes([tag, len(execution)]) + execution
    envelope.payload.add(type_url=f"/{LEAN}.OrderEvent", value=value)
    bus = write_json_lines(tmp_path / "bus.jsonl", [bus_line(0, envelope.SerializeToString())])
    line = json.loads(run(ACKLINE, "tail", "--file", bus, *schema.write(tmp_path)).stdout)
    assert "number" not in line["executions"][0]


def test_the_mapping_covers_nested_paths_inputs_and_message_names(tmp_path):
    schema = Schema()
    schema.file(LEAN).message_type.add(name="Metadata")
    schema.add_field(f"{LEAN}.Metadata.received", "message google.protobuf.Timestamp")
    schema.add_field(f"{LEAN}.Order.metadata", f"message {LEAN}.Metadata")
    schema.rename_field(f"{LEAN}.OrderStatus.price_to_quantity_filled", "fills")
    schema.type(f"{LEAN}.OrderStatus").nested_type[0].name = "FillsEntry"
    schema.field(f"{LEAN}.OrderStatus.fills").type_name = f".{LEAN}.OrderStatus.FillsEntry"
    schema.rename_field(f"{LEAN}.CommissionRule.basis_points", "bps")
    schema.rename_field(f"{NATIVE}.Order.avg_px", "average")
    schema.add_field(f"{NATIVE}.Order.context", "string")
    schema.remove_field(f"{LEAN}.CommissionRule.expression")
    schema.type(f"{LEAN}.OrderEvent").name = "Update"
    mapping = {
        "messages": {"OrderEvent": f"{LEAN}.Update"},
        "fields": {
            f"{LEAN}.Order": {"initial_order_receive_time": "metadata.received"},
            f"{LEAN}.OrderStatus": {"price_to_quantity_filled": "fills"},
            f"{LEAN}.CommissionRule": {"basis_points": "bps", "expression": None},
            f"{NATIVE}.Order": {"avg_px": "average"},
        },
        "never_set": [f"{NATIVE}.Order.context"],
    }
    order = {
        "metadata": {"received": "2026-09-10T00:00:00Z"},
        "commission_rules": [{"bps": "2.50"}],
    }
    fields = event(order, {"order_status": {"fills": {"10": "1", "11": "1"}}})
    assert tail(tmp_path, schema, mapping, fields, name=f"{LEAN}.Update")["order"] == {
        "id": "O1",
        "average": "11",
        "create_time": "2026-09-10T00:00:00Z",
        "price_to_quantity_filled": {"10": "1", "11": "1"},
        "commissions_basis_points": "2.5",
        "maker_commissions_basis_points": "2.5",
    }


def test_two_enums_are_matched_by_their_values_names(tmp_path):
    schema = Schema()
    side = schema.file(LEAN).enum_type.add(name="Side")
    for number, name in enumerate(["SIDE_UNDEFINED", "ASK", "SIDE_BUY", "CROSS"]):
        side.value.add(name=name, number=number)
    schema.field(f"{LEAN}.OrderAttributes.side").type_name = f".{LEAN}.Side"
    assert f"{NATIVE}.Side has no value ASK" in tail(tmp_path, schema, {}, status=2)

    mapping = {"values": {f"{LEAN}.Side": {"SIDE_SELL": "ASK"}, f"{NATIVE}.Side": {"CROSS": None}}}
    for lean, native in (("ASK", "SIDE_SELL"), ("SIDE_BUY", "SIDE_BUY")):
        fields = event({"attributes": {"side": lean}})
        assert tail(tmp_path, schema, mapping, fields)["order"]["side"] == native
    fields = event({"attributes": {"side": "CROSS"}})
    assert "side is 3, which has no native value" in tail(tmp_path, schema, mapping, fields, 1)


def test_one_message_lists_every_field_that_does_not_bind(tmp_path):
    schema = Schema()
    schema.add_field(f"{NATIVE}.Order.context", "string")
    schema.add_field(f"{NATIVE}.Execution.venue", "string")
    schema.add_field(f"{NATIVE}.CancelReject.reason_code", "int32")
    schema.field(f"{LEAN}.OrderAttributes.stop_price").type = schema.field(f"{LEAN}.Order.id").type
    schema.remove_field(f"{LEAN}.Order.initial_order_receive_time")
    schema.type(f"{NATIVE}.OrderState").value[3].name = "ORDER_STATE_CANCELLED"
    assert sorted(tail(tmp_path, schema, {}, status=2).splitlines()[1:]) == [
        f"  {NATIVE}.CancelReject.reason_code has no source",
        f"  {NATIVE}.Execution.venue has no source",
        f"  {NATIVE}.Order.context has no source",
        f"  {NATIVE}.Order.create_time has no source: there is no initial_order_receive_time",
        f"  {NATIVE}.Order.stop_price is int64, but its source "
        f"{LEAN}.OrderAttributes.stop_price is string",
        f"  {NATIVE}.OrderState has no value ORDER_STATE_CANCELED",
    ]


@pytest.mark.parametrize(
    "mapping, cause",
    [
        ({"field": {}}, 'unknown config key "mapping.field"'),
        ({"messages": {"Book": "a.B"}}, "mapping.messages.Book"),
        ({"messages": {"BookEvent": "a.B"}}, "there is no message a.B"),
        ({"fields": {"Order": {"a": "b"}}}, "there is no message Order"),
        ({"fields": {f"{LEAN}.Order": {"price": "attributes.px"}}}, "has no field attributes.px"),
        ({"fields": {f"{LEAN}.Order": {"cum_qty": "status.cum_qty"}}}, "final status"),
        ({"fields": {f"{LEAN}.Execution": {"order_status": None}}}, "has no field order_status"),
        ({"fields": {f"{LEAN}.CommissionRule": {"expression": ""}}}, "is empty"),
        ({"values": {f"{NATIVE}.Side": {"SIDE_BUY": "BID"}}}, "has no value BID"),
        ({"never_set": [f"{NATIVE}.Order.absent"]}, "there is no field"),
        ({"times": {f"{NATIVE}.Order.price": "minutes"}}, "must be one of: ns, us, ms, s"),
        ({"times": {f"{NATIVE}.Order.create_time": "ns"}}, "there is no integer field"),
        ({"times": {f"{NATIVE}.Order.price": "ns"}}, "an integer that is not under times"),
        ({"flags": {f"{NATIVE}.Side": {"true": ["SIDE_BUY"]}}}, "must list at least one"),
        ({"flags": {f"{NATIVE}.Side": {"true": ["BID"], "false": ["SIDE_BUY"]}}}, "no value BID"),
        ({"flags": {f"{NATIVE}.Side": {"true": ["SIDE_BUY"], "false": ["SIDE_BUY"]}}}, "both"),
    ],
)
def test_a_wrong_mapping_is_refused_with_its_cause(tmp_path, mapping, cause):
    assert cause in tail(tmp_path, Schema(), mapping, status=2)


def test_parity_still_checks_a_field_that_is_said_never_to_be_set(tmp_path):
    capture = write_capture("fill", tmp_path)
    arguments = Schema().write(tmp_path, {"never_set": [f"{NATIVE}.Order.price_scale"]})
    result = run(ACKLINE, "compare", capture, *arguments, status=1)
    assert "differing in order.price_scale" in result.stdout


@pytest.mark.parametrize("implicit_presence", [True, False])
def test_files_of_edition_2023_work_in_every_command(tmp_path, start_simulator, implicit_presence):
    schema = Schema()
    schema.use_edition_2023(implicit_presence)
    arguments = schema.write(tmp_path)
    capture = write_capture("fill", tmp_path / "written")
    assert "the feeds are equal" in run(ACKLINE, "compare", capture, *arguments).stdout
    tail_file = (ACKLINE, "tail", "--file", capture / "bus.jsonl")
    assert run(*tail_file, *arguments).stdout == run(*tail_file).stdout

    simulator = start_simulator(*arguments)
    live = ("--write", tmp_path / "live", "--seconds", 1, "--margin-ms", 0)
    run(ACKLINE, "capture", "--config", simulator.config_path, *live)
    assert read_json_lines(tmp_path / "live/capture.json")[0]["feed"]["schema"]["mapping"]


@pytest.mark.parametrize("implicit_presence", [True, False])
def test_an_edition_says_whether_an_explicit_zero_is_a_value(tmp_path, implicit_presence):
    writer = Schema()
    writer.type(f"{LEAN}.Execution").oneof_decl.add(name="written_though_zero")
    writer.field(f"{LEAN}.Execution.commission_spread_px").oneof_index = 0
    zero = writer.envelope([(f"{LEAN}.OrderEvent", event(execution={"commission_spread_px": 0}))])
    bus = write_json_lines(tmp_path / "bus.jsonl", [bus_line(0, zero)])
    schema = Schema()
    schema.use_edition_2023(implicit_presence)
    line = json.loads(run(ACKLINE, "tail", "--file", bus, *schema.write(tmp_path)).stdout)
    assert ("commission_spread_px" in line["executions"][0]) != implicit_presence


def test_check_lists_the_faults_of_both_feeds_and_of_order_entry(tmp_path, simulator):
    schema = Schema()
    missing = [
        f"{LEAN}.Execution.order_id",
        f"{RESPONSE}.batch_count",
        f"{NATIVE}.InsertOrderRequest.side",
    ]
    for name in missing:
        schema.remove_field(name)
    files = {"descriptor_set": str(schema.write(tmp_path)[1])}
    path = simulator.write_config(lambda config: config.update(schema=files))
    problems = run(ACKLINE, "check", "--config", path, status=2).stderr
    for name in missing:
        assert problems.count("%s has no field %s" % tuple(name.rsplit(".", 1))) == 1


def test_a_schema_without_search_executions_serves_with_a_warning(
    tmp_path, start_simulator, start_gateway
):
    schema = Schema()
    reports = next(
        each for file in schema.set.file for each in file.service if "Report" in each.name
    )
    del reports.method[1]
    simulator = start_simulator(*schema.write(tmp_path))
    assert "SearchExecutions is not served" in simulator.process.log()
    warning = "gaps cannot be repaired, as SearchExecutions does not bind: there is no method"
    assert warning in run(ACKLINE, "check", "--config", simulator.config_path).stderr
    assert warning in start_gateway(simulator.config_path).process.log()


@pytest.fixture
def scripted_drop_copy(cleanup, tmp_path):
    """Starts a feed on a server that answers each subscription with these responses."""

    def start(schema, responses, mapping=None, service=f"{NATIVE}.DropCopyAPI"):
        encoded = [schema.encode(RESPONSE, each) for each in responses]
        handler = grpc.unary_stream_rpc_method_handler(lambda request, context: iter(encoded))
        methods = grpc.method_handlers_generic_handler(
            service, {"CreateDropCopySubscription": handler}
        )
        server = grpc.server(concurrent.futures.ThreadPoolExecutor(1), [methods])
        target = f"127.0.0.1:{server.add_insecure_port('127.0.0.1:0')}"
        server.start()
        cleanup.callback(server.stop, None)
        schema.write(tmp_path, mapping)
        files = {"descriptor_set": "schema.binpb", "mapping": "mapping.json"}
        config = {
            "target": target,
            "schema": files,
            "start_timeout_ms": 60_000,
            "stale_after_ms": 60_000,
        }
        return cleanup.enter_context(Feed("dropcopy", config, tmp_path)).start()

    return start


def test_the_drop_copy_binds_to_a_renumbered_and_renamed_schema(scripted_drop_copy):
    schema = Schema()
    schema.rename_field(f"{NATIVE}.Order.clord_id", "client_order_id")
    schema.renumber()
    next(
        each for file in schema.set.file for each in file.service if "DropCopy" in each.name
    ).name = "Admin"
    mapping = {
        "methods": {"CreateDropCopySubscription": f"{NATIVE}.Admin/CreateDropCopySubscription"},
        "fields": {f"{NATIVE}.Order": {"clord_id": "client_order_id"}},
    }
    order = {"client_order_id": "C1", "state": "ORDER_STATE_FILLED", "side": "SIDE_SELL"}
    execution = {"id": "E1", "type": "EXECUTION_TYPE_CANCELED", "last_px": "-5", "order": order}
    response = {"resume_token": "b3BhcXVl", "executions": [execution]}
    feed = scripted_drop_copy(schema, [response], mapping, f"{NATIVE}.Admin")
    assert feed.poll_until_failure().code == codes.UNAVAILABLE
    (flat,) = feed.executions
    expected = {"clord_id": "C1", "order_state": 4, "side": 2, "type": 4, "last_price_scaled": -5}
    assert {name: flat[name] for name in expected} == expected
    assert feed.token().endswith(b"opaque")
    feed.resume()


def test_the_drop_copy_converts_what_fits_and_stops_at_what_does_not(scripted_drop_copy):
    schema = Schema()
    schema.retype(f"{NATIVE}.Execution.last_px", "sint32")
    schema.retype(f"{NATIVE}.Execution.last_shares", "uint64")
    schema.retype(f"{NATIVE}.Execution.transact_time", "fixed64")
    schema.retype(f"{RESPONSE}.batch_count", "sint32")
    execution = {"id": "E1", "order": {}, "last_px": -5, "last_shares": 7, "transact_time": 9}
    executions = (execution, execution | {"last_shares": str(2**63)})
    responses = [{"executions": [each], "batch_count": 1} for each in executions]
    feed = scripted_drop_copy(
        schema, responses, {"times": {f"{NATIVE}.Execution.transact_time": "us"}}
    )
    failure = feed.poll_until_failure()
    assert failure.code == codes.DATA_LOSS and f"last_shares is {2**63}" in str(failure)
    (flat,) = feed.executions
    names = ("last_price_scaled", "last_qty_scaled", "transact_ns")
    assert [flat[name] for name in names] == [-5, 7, 9_000]


def test_the_drop_copy_takes_a_message_of_64_mb(scripted_drop_copy):
    execution = {"id": "E1", "order": {}, "text": "x" * 64_000_000}
    feed = scripted_drop_copy(Schema(), [{}, {"executions": [execution]}])
    feed.poll_until(lambda: feed.executions)
    assert len(feed.executions[0]["text"]) == 64_000_000


@pytest.mark.parametrize(
    "parts, cause",
    [
        ([(3, 0), (3, 2)], "batch_index 2 of batch_count 3 where 1 of 3 was due"),
        ([(2, 0), (1, 0)], "batch_index 0 of batch_count 1 where 1 of 2 was due"),
        ([(2, 1)], "batch_index 1 of batch_count 2 where 0 of 2 was due"),
    ],
)
def test_a_missing_part_of_a_batch_is_data_loss(scripted_drop_copy, parts, cause):
    part = {"executions": [{"id": "E1", "order": {}}], "resume_token": "bGF0ZQ=="}
    responses = [part | {"batch_count": count, "batch_index": index} for count, index in parts]
    feed = scripted_drop_copy(Schema(), [{"resume_token": "ZWFybHk="}, *responses])
    failure = feed.poll_until_failure()
    assert failure.code == codes.DATA_LOSS and cause in str(failure)
    assert not feed.executions and feed.token().endswith(b"early")
