"""ackline-sim as its users meet it: the command line, gRPC, the bus and the control socket."""

import base64
import signal
import socket
import struct
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import grpc
import pytest
from confluent_kafka import Consumer, Producer, TopicPartition

from support.ep3 import Ep3Client, message_class, read_bus
from support.kafka import TOPIC
from support.processes import ACKLINE_SIM, DEADLINE_S, run, wait_for
from support.simulator import (
    Refused,
    read_json_lines,
    scenario_names,
    write_capture,
    write_certificate,
)

FX, PRICE = "EURUSD-PERP", 108_500
ACCOUNT = "firms/sim/accounts/A1"
BUY, SELL, LIMIT, GOOD_TILL_CANCEL, GOOD_TILL_TIME, OPEN = 1, 2, 2, 2, 4, 1
NEW, PARTIAL_FILL, FILL, CANCELED, REPLACE = range(5)
Code = grpc.StatusCode


@pytest.fixture
def connect(cleanup):
    return lambda *arguments, **keys: cleanup.enter_context(Ep3Client(*arguments, **keys))


@pytest.fixture
def client(simulator, connect):
    return connect(simulator.grpc)


def place(client, clord_id, **fields):
    order = dict(symbol=FX, account=ACCOUNT, type=LIMIT, side=BUY, price=PRICE, order_qty=10)
    order |= dict(clord_id=clord_id, time_in_force=GOOD_TILL_CANCEL) | fields
    return client.call("OrderEntryAPI/InsertOrder", **order).order_id


def code_of(call, *arguments, **keys):
    try:
        call(*arguments, **keys)
    except grpc.RpcError as error:
        return error.code()
    return Code.OK


def subscribe(client, **fields):
    """Returns the stream, once it has started, and its starting token."""
    stream = client.subscribe(**fields)
    return stream, next(stream).resume_token


def read_executions(stream, count):
    executions = []
    while len(executions) < count:
        executions += next(stream).executions
    return executions


def assert_only_heartbeats(stream):
    for _ in range(2):
        assert not next(stream).executions


def end_offsets(simulator):
    simulator.flush()
    return simulator.control("status")["end_offsets"]


def payload_types(value):
    envelope = message_class("connamara.ep3.wire.v1beta1.TransactionEvent").FromString(value)
    return [payload.type_url.rsplit(".", 1)[1] for payload in envelope.payload]


def test_the_ready_line_keeps_the_contract_and_books_start_empty(simulator):
    assert {"api_key", "api_secret"} <= simulator.accounts[0].keys()
    assert {"symbol": FX, "price": "1.085", "tick": "0.0001"}.items() <= simulator.symbols[
        0
    ].items()
    config = simulator.config()
    assert (config["feed"], config["chain"]) == ("kafka", "pipelined")
    assert Path(config["schema"]["descriptor_set"]).is_file()
    assert simulator.orders() == []


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_ends_it_whatever_is_stuck(simulator, client, number):
    stream, _ = subscribe(client)
    simulator.control("broker", state="down")
    place(client, "unpublished")
    simulator.fault("insert", "hang")
    with ThreadPoolExecutor() as pool:
        pool.submit(place, client, "held")
        pool.submit(simulator.flush)
        wait_for(lambda: simulator.control("status")["held_calls"])
        assert simulator.process.stop(number) == 0
    assert {path.name for path in simulator.directory.iterdir()} == {"ackline.json", "sim.log"}


def test_a_folder_takes_one_simulator_at_a_time(simulator):
    assert "another simulator" in run(ACKLINE_SIM, "--dir", simulator.directory, status=1).stderr
    assert simulator.orders() == []


def test_an_order_lives_and_dies_over_grpc(simulator, client):
    stream, _ = subscribe(client)
    order_id = place(client, "O0")
    terms = dict(symbol=FX, price=PRICE + 10, order_qty=12, time_in_force=GOOD_TILL_CANCEL)
    client.call("OrderEntryAPI/CancelReplaceOrder", order_id=order_id, clord_id="R1", **terms)
    simulator.insert(FX, "sell", 5, PRICE)
    client.call("OrderEntryAPI/CancelOrder", order_id=order_id, clord_id="C1", symbol=FX)

    executions = read_executions(stream, 6)
    assert [each.id for each in executions] == [r["execution_id"] for r in simulator.reports()]
    assert [
        (each.type, each.order.clord_id, each.order.cum_qty, each.order.leaves_qty, each.last_px)
        for each in executions
        if each.order.id == order_id
    ] == [
        (NEW, "O0", 0, 10, 0),
        (REPLACE, "R1", 0, 12, 0),
        (PARTIAL_FILL, "R1", 5, 7, PRICE + 10),
        (CANCELED, "C1", 5, 0, 0),
    ]


def test_a_good_till_time_order_expires_unprompted(simulator, client):
    good_till_time = {"seconds": int(time.time()) + 1}
    place(client, "O0", time_in_force=GOOD_TILL_TIME, good_till_time=good_till_time)
    wait_for(lambda: simulator.orders()[0]["state"] == "expired")


def test_each_product_group_has_a_partition_and_records_have_an_id_and_no_key(simulator):
    before = end_offsets(simulator)
    for symbol in simulator.symbols:
        simulator.insert(symbol["symbol"], "buy", 1, symbol["price_scaled"])
    after = end_offsets(simulator)
    assert [a - b for a, b in zip(after, before)] == [2, 0, 0, 0, 2, 0, 0, 1, 0, 0, 0, 1]
    records = read_bus(simulator.brokers, after)
    ids = {dict(record.headers())["id"] for record in records}
    assert len(ids) == len(records) and {len(each) for each in ids} == {8}
    assert {record.key() for record in records} == {None}


def test_a_redelivery_repeats_on_the_bus_but_not_on_the_drop_copy(simulator, client):
    stream, _ = subscribe(client)
    place(client, "O0")
    simulator.control("redeliver")
    place(client, "O1")
    _, first, again, _ = read_bus(simulator.brokers, end_offsets(simulator))
    assert (again.headers(), again.value()) == (first.headers(), first.value())
    assert [each.order.clord_id for each in read_executions(stream, 2)] == ["O0", "O1"]


def test_a_poison_record_is_damaged_on_the_bus_alone(simulator, client):
    stream, _ = subscribe(client)
    simulator.control("poison", damage="omitted")
    place(client, "O0")
    place(client, "O1")
    records = read_bus(simulator.brokers, end_offsets(simulator))[1:]
    assert [payload_types(record.value()) for record in records] == [[], ["OrderEvent"]]
    assert len(read_executions(stream, 2)) == 2


@pytest.mark.parametrize("state", ["down", "black_hole"])
def test_the_drop_copy_is_never_ahead_of_the_broker(simulator, client, state):
    stream, _ = subscribe(client)
    simulator.control("broker", state=state)
    order_id = place(client, "O0")
    assert simulator.orders()[0]["order_id"] == order_id
    assert_only_heartbeats(stream)
    simulator.control("broker", state="up")
    assert read_executions(stream, 1)[0].order.id == order_id


def test_the_drop_copy_streams_a_record_only_after_fetching_it(
    kafka, start_simulator, start_proxy, connect
):
    proxy = start_proxy(kafka.brokers, kafka=True)
    simulator = start_simulator("--brokers", proxy.address)
    client = connect(simulator.grpc)
    fetches = proxy.requests["Fetch"]
    place(client, "unwatched")
    simulator.flush()
    assert proxy.requests["Fetch"] == fetches

    stream, _ = subscribe(client)
    proxy.hold_fetches()
    wait_for(lambda: proxy.held_fetches)
    place(client, "O0")
    simulator.flush()
    assert_only_heartbeats(stream)
    proxy.restore()
    assert read_executions(stream, 1)[0].order.clord_id == "O0"


def test_the_drop_copy_resumes_past_records_that_the_broker_has_dropped(simulator, client):
    _, token = subscribe(client)
    place(client, "dropped")
    for _ in range(4):
        simulator.control("sweep", symbol=FX, makers=1, padding_bytes=2 << 20)
    place(client, "kept")
    simulator.flush()
    consumer = Consumer({"bootstrap.servers": simulator.brokers, "group.id": "unused"})
    assert consumer.get_watermark_offsets(TopicPartition(TOPIC, 0), DEADLINE_S)[0] > 1
    expected = [report["execution_id"] for report in simulator.reports()]
    stream, _ = subscribe(client, resume_token=token)
    assert [each.id for each in read_executions(stream, len(expected))] == expected


def test_the_token_is_twelve_offsets_that_resume_and_clamp_silently(simulator, client):
    stream, token = subscribe(client)
    assert list(struct.iter_unpack(">iq", token)) == list(enumerate(end_offsets(simulator)))
    assert len(token) == 12 * 12
    place(client, "O0")
    assert read_executions(subscribe(client, resume_token=token)[0], 1)[0].order.clord_id == "O0"

    simulator.control("trim_dropcopy")
    place(client, "O1")
    assert read_executions(subscribe(client, resume_token=token)[0], 1)[0].order.clord_id == "O1"
    assert code_of(subscribe, client, resume_token=b"junk") == Code.INVALID_ARGUMENT


def test_the_symbol_filter_lets_cancel_rejects_through(simulator, client):
    stream, _ = subscribe(client, symbols=["XAU-PERP"])
    place(client, "O0")
    client.call("OrderEntryAPI/CancelOrder", order_id="nothing", clord_id="C1", symbol=FX)
    batch = next(each for each in stream if each.executions or each.cancel_rejects)
    assert (len(batch.executions), batch.cancel_rejects[0].clord_id) == (0, "C1")


def test_a_large_batch_comes_in_parts_and_can_be_cut_between_them(simulator, client):
    simulator.insert(FX, "sell", 1, PRICE, count=2)
    simulator.flush()
    simulator.control("dropcopy", part_executions=2)
    simulator.control("cut_dropcopy", mid_batch=True)
    stream, token = subscribe(client)
    simulator.insert(FX, "buy", 2, PRICE)
    assert next(each for each in stream if each.executions).resume_token == b""
    assert code_of(next, stream) == Code.UNAVAILABLE

    stream, _ = subscribe(client, resume_token=token)
    assert [
        (part.batch_index, part.batch_count, len(part.executions), len(part.resume_token))
        for part in (next(stream), next(stream), next(stream))
    ] == [(0, 3, 2, 0), (1, 3, 2, 0), (2, 3, 1, 144)]


def test_a_stalled_drop_copy_holds_executions_and_a_downed_one_ends(simulator, client):
    stream, _ = subscribe(client)
    simulator.control("dropcopy", state="stall")
    place(client, "O0")
    simulator.flush()
    assert_only_heartbeats(stream)
    simulator.control("dropcopy", state="up")
    assert len(read_executions(stream, 1)) == 1
    simulator.control("dropcopy", state="down")
    assert code_of(list, stream) == code_of(subscribe, client) == Code.UNAVAILABLE


def test_the_production_delay_is_labelled_as_modelled_and_delays(start_simulator, connect):
    simulator = start_simulator("--dropcopy-delay", "production")
    assert "modelled" in simulator.process.log()
    client = connect(simulator.grpc)
    stream, _ = subscribe(client)
    with ThreadPoolExecutor() as pool:
        for number in range(20):
            arrival = pool.submit(lambda: (read_executions(stream, 1)[0], time.time_ns()))
            place(client, f"O{number}")
            execution, arrived_ns = arrival.result()
            assert arrived_ns - execution.transact_time.ToNanoseconds() >= 1_700_000


def test_searches_are_paged_and_rate_limited(start_simulator, connect):
    simulator = start_simulator("--searches-per-minute", 3)
    client = connect(simulator.grpc)
    order_ids = simulator.insert(FX, "buy", 1, PRICE, count=251)
    simulator.control("cancel", order_id=order_ids.pop(120))
    found, token = [], ""
    for size in (100, 100, 50):
        page = client.call("ReportAPI/SearchOrders", order_state_filter=OPEN, page_token=token)
        assert len(page.order) == size
        found += [order.id for order in page.order]
        token = page.next_page_token
    assert (found, token) == (order_ids, "")
    assert code_of(client.call, "ReportAPI/SearchExecutions") == Code.RESOURCE_EXHAUSTED


def test_a_search_of_executions_is_paged_counted_and_can_fail(simulator, client):
    order_ids = simulator.insert(FX, "buy", 1, PRICE, count=3)
    simulator.control("fault", method="search_executions", action="fail")
    assert code_of(client.call, "ReportAPI/SearchExecutions") == Code.UNAVAILABLE
    first = client.call("ReportAPI/SearchExecutions", page_size=2)
    last = client.call("ReportAPI/SearchExecutions", page_token=first.next_page_token)
    assert [each.order.id for each in (*first.executions, *last.executions)] == order_ids
    assert (first.eof, last.eof) == (False, True)
    assert simulator.control("status")["calls"]["search_executions"] == 3


def test_history_is_bounded_but_keeps_open_orders(start_simulator):
    simulator = start_simulator("--history", 10)
    [resting] = simulator.insert(FX, "buy", 1, PRICE)
    simulator.insert(FX, "buy", 1, PRICE, time_in_force="ioc", count=100)
    orders = simulator.orders()
    assert (len(orders), orders[0]["order_id"]) == (11, resting)
    assert simulator.control("reports")["forgotten"] == 191


@pytest.mark.parametrize(
    "action, code, applied",
    [
        ("fail", Code.UNAVAILABLE, False),
        ("apply_then_fail", Code.UNAVAILABLE, True),
        ("hang", Code.DEADLINE_EXCEEDED, False),
        ("apply_then_hang", Code.DEADLINE_EXCEEDED, True),
        ("delay", Code.OK, True),
        ("apply_then_delay", Code.OK, True),
    ],
)
def test_a_fault_befalls_one_call(simulator, client, action, code, applied):
    simulator.fault("insert", action, skip=1)
    place(client, "before")
    timeout_s = 2 if "hang" in action else DEADLINE_S
    assert code_of(place, client, "faulty", timeout_s=timeout_s) == code
    wait_for(lambda: simulator.control("status")["calls"]["insert"] == 2)
    place(client, "after")
    expected = ["before", "faulty", "after"] if applied else ["before", "after"]
    assert [order["clord_id"] for order in simulator.orders()] == expected


def test_a_held_call_holds_up_no_other(simulator, client):
    simulator.fault("insert", "hang", count=40)
    with ThreadPoolExecutor(40) as pool:
        held = [pool.submit(code_of, place, client, f"H{number}") for number in range(40)]
        wait_for(lambda: simulator.control("status")["held_calls"] == 40)
        place(client, "free")
        simulator.control("clear_faults")
    assert {each.result() for each in held} == {Code.UNAVAILABLE}
    assert [order["clord_id"] for order in simulator.orders()] == ["free"]


def test_a_reply_can_come_before_the_request_is_matched(simulator, client):
    simulator.fault("insert", "reply_then_apply", ms=3_600_000)
    simulator.fault("insert", "reply_then_apply", ms=1)
    place(client, "overtaken")
    place(client, "soon")
    assert [order["clord_id"] for order in wait_for(simulator.orders)] == ["soon"]


def test_an_exchange_restart_keeps_the_port_and_the_book(simulator, client, connect):
    order_id = place(client, "O0")
    simulator.control("grpc", state="down")
    assert code_of(place, client, "O1") == Code.UNAVAILABLE
    simulator.control("grpc", state="up")
    page = connect(simulator.grpc).call("ReportAPI/SearchOrders")
    assert [order.id for order in page.order] == [order_id]


@pytest.mark.parametrize("scheme, prefix", [("bearer", "Bearer "), ("bare", "")])
def test_tls_and_a_token_that_is_renewed(start_simulator, connect, tmp_path, scheme, prefix):
    certificate, key = write_certificate(tmp_path)
    simulator = start_simulator(
        "--tls-cert", certificate, "--tls-key", key, "--token", "first", "--token-scheme", scheme
    )
    pem = certificate.read_bytes()
    assert code_of(place, connect(simulator.grpc), "plaintext") == Code.UNAVAILABLE
    assert code_of(place, connect(simulator.grpc, pem), "anonymous") == Code.UNAUTHENTICATED
    client = connect(simulator.grpc, pem, prefix + "first")
    assert code_of(place, client, "O0") == Code.OK

    simulator.control("token", value="second")
    assert code_of(place, client, "O1") == Code.UNAUTHENTICATED
    token = Path(simulator.config()["gateway"]["order_entry"]["token"]["file"]).read_text().strip()
    assert code_of(place, connect(simulator.grpc, pem, prefix + token), "O1") == Code.OK


def test_a_bad_control_request_names_its_fault_and_changes_nothing(simulator):
    with pytest.raises(Refused, match="unknown op 'halt'"):
        simulator.control("halt")
    with pytest.raises(Refused, match="acount"):
        simulator.insert(FX, "buy", 1, PRICE, acount=ACCOUNT)
    assert simulator.orders() == []


def test_a_proxy_keeps_a_kafka_client_behind_it(simulator, start_proxy):
    proxy = start_proxy(simulator.brokers, kafka=True)
    brokers = Producer({"bootstrap.servers": proxy.address}).list_topics(timeout=DEADLINE_S).brokers
    assert [f"{each.host}:{each.port}" for each in brokers.values()] == [proxy.address]
    assert len(read_bus(proxy.address, end_offsets(simulator))) == 1


def test_a_proxy_cuts_and_black_holes_one_link(simulator, client, connect, start_proxy):
    proxy = start_proxy(simulator.grpc)
    proxied = connect(proxy.address)
    place(proxied, "O0")
    proxy.black_hole()
    assert code_of(place, proxied, "O1", timeout_s=0.3) == Code.DEADLINE_EXCEEDED
    proxy.cut()
    proxy.restore()
    wait_for(lambda: code_of(proxied.call, "ReportAPI/SearchOrders") == Code.OK)
    place(client, "O2")
    assert proxy.connections == 2
    assert [order["clord_id"] for order in simulator.orders()] == ["O0", "O2"]


def test_a_capture_is_the_same_each_time_and_has_every_payload_type(tmp_path):
    first, second = (write_capture("all", tmp_path / name) for name in "ab")
    for name in ("bus.jsonl", "dropcopy.jsonl"):
        assert (first / name).read_bytes() == (second / name).read_bytes()
    assert {
        name
        for record in read_json_lines(first / "bus.jsonl")
        if "chunkedMessageId" not in record["headers"]
        for name in payload_types(base64.b64decode(record["value"]))
    } == {
        "BookEvent",
        "OrderEvent",
        "TradeCaptureReport",
        "FindAndCancelOrdersRequest",
        "FirmsNotification",
    }
    assert read_json_lines(first / "dropcopy.jsonl")[0].keys() == {
        "executions",
        "cancel_rejects",
        "token",
    }


def test_scenarios_are_listed_and_an_unknown_one_is_bad_usage(tmp_path):
    assert "sweep" in scenario_names() and "commission_spread" in scenario_names(must_fail=True)
    result = run(ACKLINE_SIM, "--scenario", "swoop", "--write", tmp_path / "capture", status=2)
    assert "swoop" in result.stderr and not (tmp_path / "capture").exists()


def test_one_bad_broker_in_the_list_is_refused_before_any_is_contacted(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        brokers = f"127.0.0.1:{listener.getsockname()[1]},localhost:kafka"
        result = run(ACKLINE_SIM, "--dir", tmp_path, "--brokers", brokers, status=2)
        assert "localhost:kafka" in result.stderr
        listener.setblocking(False)
        with pytest.raises(BlockingIOError):
            listener.accept()


def test_a_real_topic_is_used_again_until_it_holds_a_foreign_record(
    kafka, start_simulator, tmp_path
):
    for runs in (1, 2):
        simulator = start_simulator("--brokers", kafka.brokers)
        simulator.insert("XAU-PERP", "buy", 1, 265_000)
        assert end_offsets(simulator)[4] == runs
        assert simulator.stop() == 0

    producer = Producer({"bootstrap.servers": kafka.brokers})
    producer.produce(TOPIC, b"someone else's", partition=4)
    assert producer.flush(DEADLINE_S) == 0
    result = run(ACKLINE_SIM, "--dir", tmp_path, "--brokers", kafka.brokers, status=2)
    assert "did not write, at partition 4 offset 2" in result.stderr


def test_nothing_is_lost_across_a_real_brokers_restart(kafka, start_simulator, connect):
    simulator = start_simulator("--brokers", kafka.brokers)
    client = connect(simulator.grpc)
    stream, token = subscribe(client)
    kafka.stop()
    order_ids = simulator.insert(FX, "buy", 1, PRICE, count=50)
    assert_only_heartbeats(stream)
    kafka.start()
    assert len(read_bus(kafka.brokers, end_offsets(simulator))) == 51
    stream, _ = subscribe(client, resume_token=token)
    assert [each.order.id for each in read_executions(stream, 50)] == order_ids


def test_the_real_brokers_read_only_user_cannot_write(kafka, start_simulator):
    simulator = start_simulator("--brokers", kafka.brokers)
    simulator.insert(FX, "buy", 1, PRICE, count=3)
    ends = end_offsets(simulator)
    kafka.delete_records({0: 2})
    user = kafka.read_only_user()
    assert [record.offset() for record in read_bus(kafka.sasl_brokers, ends, **user)] == [2, 3]

    errors = []
    producer = Producer({"bootstrap.servers": kafka.sasl_brokers, **user})
    producer.produce(TOPIC, b"", partition=0, on_delivery=lambda error, _: errors.append(error))
    producer.flush(DEADLINE_S)
    assert [error.name() for error in errors] == ["TOPIC_AUTHORIZATION_FAILED"]
