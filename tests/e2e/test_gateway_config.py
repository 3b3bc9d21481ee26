"""`ackline check`, and how `ackline serve` refuses to start."""

import json
import socket

import pytest
from google.protobuf.descriptor_pb2 import FileDescriptorSet

from support.ep3 import Ep3Client
from support.gateway import terms
from support.processes import ACKLINE, DESCRIPTOR_SET, SOURCE_DIR, run
from support.simulator import write_certificate
from support.site import Site, merged

API = "connamara.ep3.v1beta1"


@pytest.fixture
def config(simulator):
    """A working config whose exchange is gone, so nothing can pass by using the network."""
    simulator.stop()
    return simulator


def test_check_lists_the_plugins_and_makes_no_journal(config):
    result = json.loads(run(ACKLINE, "check", "--config", config.config_path, "--json").stdout)
    assert {"feed_kafka", "feed_dropcopy", "chain_pipelined", "telemetry_prometheus"} == {
        plugin["name"] for plugin in result["plugins"]
    }
    assert result["gateway"]["accounts"] == 5
    assert not (config.directory / "journal.db").exists()


def test_a_config_as_people_save_it_gives_the_same_result(config):
    clean = run(ACKLINE, "check", "--config", config.config_path).stdout
    text = "// Ours.\n" + config.config_path.read_text().rstrip()[:-1] + ",}  // No newline."
    config.config_path.write_bytes(text.replace("\n", "\r\n\r\n").encode("utf-8-sig"))
    assert run(ACKLINE, "check", "--config", config.config_path).stdout == clean


def test_both_commands_name_the_key_at_fault(config):
    faults = [
        ({"gateway": {"limits": {"frame_byte": 1}}}, "gateway.limits.frame_byte"),
        ({"gateway": {"listen": "8080"}}, "gateway.listen"),
        ({"gateway": {"order_entry": {"token": {"env": "NOT_SET_HERE"}}}}, "NOT_SET_HERE"),
        ({"jurnal": {}}, "jurnal"),
        ({"feed": ""}, '"feed"'),
        ({"feed": []}, '"feed"'),
        ({"chain": None}, '"chain"'),
        ({"schema": None}, '"schema"'),
    ]
    for changes, named in faults:
        path = config.write_config(lambda config: merged(config, changes), "bad.json")
        for command in ("check", "serve"):
            result = run(ACKLINE, command, "--config", path, status=2)
            assert named in result.stderr and result.stdout == ""


def test_serve_says_when_its_port_is_taken(config):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        listen = f"127.0.0.1:{taken.getsockname()[1]}"
        path = config.write_config(lambda config: merged(config, {"gateway": {"listen": listen}}))
        assert (
            f"cannot listen on {listen}" in run(ACKLINE, "serve", "--config", path, status=1).stderr
        )


def test_order_entry_binds_to_a_schema_with_other_names(simulator, start_gateway):
    schema = FileDescriptorSet.FromString(DESCRIPTOR_SET.read_bytes())
    messages = {m.name: m for f in schema.file if f.package == API for m in f.message_type}
    renames = {"order_qty": "size", "post_only_instruction": "unrelated"}
    for field in messages["InsertOrderRequest"].field:
        field.name = renames.get(field.name, field.name)
    (simulator.directory / "own.binpb").write_bytes(schema.SerializeToString())
    path = simulator.write_config(lambda c: c.update(schema={"descriptor_set": "own.binpb"}))
    problems = run(ACKLINE, "check", "--config", path, status=2).stderr
    assert all(f"InsertOrderRequest has no field {name}" in problems for name in renames)

    fields = {f"{API}.InsertOrderRequest": {"order_qty": "size", "post_only_instruction": None}}
    (simulator.directory / "mapping.json").write_text(json.dumps({"fields": fields}))
    simulator.write_config(lambda config: config["schema"].update(mapping="mapping.json"))
    site = Site(simulator, start_gateway(path))
    session = site.session()
    session.rest(site.symbol, qty=7, po=True)
    assert [order["qty_scaled"] for order in simulator.orders()] == [7]
    error = session.ask("p", **terms(site.symbol, po=True, rb="bo"))["err"]
    assert error["code"] == 400 and "post_only_instruction" in error["msg"]


def test_a_username_and_a_password_from_the_environment(simulator, start_gateway):
    login = {"username": "ann", "password": {"env": "ANN_PASSWORD"}}
    path = simulator.write_config(lambda c: c["gateway"]["accounts"][0]["keys"].append(login))
    gateway = start_gateway(path, env={"ANN_PASSWORD": "pass word"})
    reply = gateway.http("/api/authenticate", {"username": "ann", "password": "pass word"})[1]
    assert gateway.http("/orders/open-orders", token=reply["token"])[0] == 200


def test_each_account_trades_as_its_own_participant(simulator, start_gateway):
    def edit(config):
        config["gateway"]["order_entry"]["participant_id"] = "firms/sim/users/desk"
        config["gateway"]["accounts"][1]["participant_id"] = "firms/sim/users/own"

    site = Site(simulator, start_gateway(simulator.write_config(edit)))
    for account in (0, 1):
        site.session(account).rest(site.symbol)
    with Ep3Client(simulator.grpc) as exchange:
        orders = exchange.call("ReportAPI/SearchOrders").order
    assert [order.participant for order in orders] == [
        "firms/sim/users/desk",
        "firms/sim/users/own",
    ]


def test_the_documented_redpanda_settings_pass_and_use_its_default_mechanism(simulator, tmp_path):
    example = (SOURCE_DIR / "docs/feeds.md").read_text().split("```json")[1].split("```")[0]
    settings = json.loads(example)["plugins"]["feed_kafka"]["librdkafka"]
    assert settings["sasl.mechanism"] == "SCRAM-SHA-256"
    settings["ssl.ca.location"] = str(write_certificate(tmp_path)[0])
    path = simulator.write_config(lambda c: c["plugins"]["feed_kafka"].update(librdkafka=settings))
    run(ACKLINE, "check", "--config", path, env={"KAFKA_PASSWORD": "a-password"})
