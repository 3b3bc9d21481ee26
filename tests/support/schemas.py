"""Variations on the stand-in schema, and captures written again to match them."""

import base64
import json
from pathlib import Path
from typing import Any, Callable, Iterable, Iterator, Optional

from google.protobuf import descriptor_pb2, descriptor_pool, json_format, message_factory

from support.ep3 import class_from
from support.processes import ACKLINE, DESCRIPTOR_SET, run

NATIVE = "connamara.ep3.v1beta1"
LEAN = "connamara.ep3.orders.v1beta1"
ENVELOPE = "connamara.ep3.wire.v1beta1.TransactionEvent"
Field = descriptor_pb2.FieldDescriptorProto
Json = dict[str, Any]
FILE_FEATURES = bytes([0x92, 0x03])  # The tag of FileOptions.features.


def set_type(field: Any, kind: str, repeated: bool = False) -> Any:
    keyword, _, type_name = kind.partition(" ")
    field.type = Field.Type.Value(f"TYPE_{keyword.upper()}")
    field.label = Field.LABEL_REPEATED if repeated else Field.LABEL_OPTIONAL
    field.ClearField("type_name")
    if type_name:
        field.type_name = f".{type_name}"
    return field


class Schema:
    """The stand-in, to be edited before the first message is made."""

    def __init__(self) -> None:
        self.set = descriptor_pb2.FileDescriptorSet.FromString(DESCRIPTOR_SET.read_bytes())
        self._factory: Optional[message_factory.MessageFactory] = None

    def _own_files(self) -> Iterator[Any]:
        return (file for file in self.set.file if file.package.startswith("connamara"))

    def file(self, package: str) -> Any:
        return next(file for file in self.set.file if file.package == package)

    def type(self, full_name: str) -> Any:
        (found,) = (
            each
            for file in self.set.file
            for each in (*file.message_type, *file.enum_type)
            if f"{file.package}.{each.name}" == full_name
        )
        return found

    def field(self, full_name: str) -> Any:
        message, name = full_name.rsplit(".", 1)
        return next(field for field in self.type(message).field if field.name == name)

    def add_field(self, full_name: str, kind: str, repeated: bool = False) -> Any:
        """`kind` is a keyword such as int64, or "message NAME" or "enum NAME"."""
        message, name = full_name.rsplit(".", 1)
        fields = self.type(message).field
        field = fields.add(name=name, number=max([each.number for each in fields], default=0) + 1)
        return set_type(field, kind, repeated)

    def retype(self, full_name: str, kind: str, repeated: bool = False) -> Any:
        field = self.field(full_name)
        entries = self.type(full_name.rsplit(".", 1)[0]).nested_type
        for entry in [each for each in entries if field.type_name.endswith(f".{each.name}")]:
            entries.remove(entry)
        return set_type(field, kind, repeated)

    def make_map(self, full_name: str, key: str, value: str) -> None:
        message, name = full_name.rsplit(".", 1)
        entry_name = name.title().replace("_", "") + "Entry"
        self.retype(full_name, f"message {message}.{entry_name}", repeated=True)
        entry = self.type(message).nested_type.add(name=entry_name)
        entry.options.map_entry = True
        set_type(entry.field.add(name="key", number=1), key)
        set_type(entry.field.add(name="value", number=2), value)

    def add_message(self, full_name: str, **kinds: str) -> str:
        """Like add_enum, it returns the kind of a field that holds one."""
        package, name = full_name.rsplit(".", 1)
        self.file(package).message_type.add(name=name)
        for field, kind in kinds.items():
            self.add_field(f"{full_name}.{field}", kind)
        return f"message {full_name}"

    def add_enum(self, full_name: str, *values: str) -> str:
        package, name = full_name.rsplit(".", 1)
        enum = self.file(package).enum_type.add(name=name)
        for number, value in enumerate(values):
            enum.value.add(name=value, number=number)
        return f"enum {full_name}"

    def nest(self, message: str, name: str, **kinds: str) -> Json:
        """Moves these fields into a new message, and returns the mapping of their names."""
        for field in kinds:
            self.remove_field(f"{message}.{field}")
        self.add_field(f"{message}.{name}", self.add_message(message + name.title(), **kinds))
        return {field: f"{name}.{field}" for field in kinds}

    def use_edition_2023(self, implicit_presence: bool = True) -> None:
        """This Python's protobuf predates editions, so it makes no message afterwards."""
        edition_2023 = bytes([14 << 3, 1000 & 0x7F | 0x80, 1000 >> 7])
        for file in self._own_files():
            file.syntax = "editions"
            file.MergeFromString(edition_2023)
            if implicit_presence:
                file.options.MergeFromString(FILE_FEATURES + bytes([2, 1 << 3, 2]))

    def remove_field(self, full_name: str) -> None:
        self.type(full_name.rsplit(".", 1)[0]).field.remove(self.field(full_name))

    def rename_field(self, full_name: str, name: str) -> None:
        field = self.field(full_name)
        field.name = name
        field.ClearField("json_name")

    def renumber(self) -> None:
        """Moves every field, to tags of one to five bytes, and every enum value but the zero."""
        for file in self._own_files():
            for message in file.message_type:
                count = len(message.field)
                for place, field in enumerate(message.field):
                    number = (60, 3_000, 300_000_000)[place % 3] + count - place
                    field.number = 15 if place == 1 and field.number != 15 else number
            for enum in file.enum_type:
                for place, value in enumerate(enum.value[1:]):
                    value.number = (30 - place, 1_000 + place, -1 - place)[place % 3]

    def message(self, full_name: str) -> Any:
        if not self._factory:
            pool = descriptor_pool.DescriptorPool()
            for file in self.set.file:
                pool.Add(file)
            self._factory = message_factory.MessageFactory(pool)
        return class_from(self._factory, full_name)()

    def encode(self, full_name: str, fields: Json) -> bytes:
        return json_format.ParseDict(fields, self.message(full_name)).SerializeToString()

    def decode(self, full_name: str, data: bytes) -> Json:
        message = self.message(full_name)
        message.ParseFromString(data)
        return json_format.MessageToDict(message, preserving_proto_field_name=True)

    def envelope(self, payloads: Iterable[tuple[str, Json]]) -> bytes:
        envelope = self.message(ENVELOPE)
        for name, fields in payloads:
            url = f"type.googleapis.com/{name}"
            envelope.payload.add(type_url=url, value=self.encode(name, fields))
        return envelope.SerializeToString()

    def payloads(self, data: bytes) -> list[tuple[str, Json]]:
        envelope = self.message(ENVELOPE)
        envelope.ParseFromString(data)
        named = [(each.type_url.split("/")[1], each.value) for each in envelope.payload]
        return [(name, self.decode(name, value)) for name, value in named]

    def write(self, directory: Path, mapping: Optional[Json] = None) -> list[Any]:
        """Returns the arguments that name the files."""
        (directory / "schema.binpb").write_bytes(self.set.SerializeToString())
        (directory / "mapping.json").write_text(json.dumps(mapping or {}))
        return ["--schema", directory / "schema.binpb", "--mapping", directory / "mapping.json"]


def foreign_schema() -> tuple[Schema, Json]:
    """Renumbered, renamed, nested and retyped, on the bus and in every call; and its mapping."""
    schema, book = Schema(), "connamara.ep3.books.v1beta1.BookEvent"
    insert, replace = f"{NATIVE}.InsertOrderRequest", f"{NATIVE}.CancelReplaceOrderRequest"
    times = {
        f"{book}.transact_time": "ns",
        f"{LEAN}.OrderEvent.transact_time": "ns",
        f"{LEAN}.Order.initial_order_receive_time": "ns",
        f"{LEAN}.OrderStatus.last_transact_time": "us",
        f"{NATIVE}.Order.insert_time": "ms",
        f"{NATIVE}.SearchOrdersRequest.start_time": "ms",
        f"{NATIVE}.SearchExecutionsRequest.end_time": "us",
    }
    answer = schema.add_enum(f"{NATIVE}.Answers", "TO_NOTHING", "TO_CANCEL", "TO_REPLACE")
    style = schema.add_enum(f"{NATIVE}.Style", "STYLE_UNSET", "STYLE_ANY", "STYLE_PASSIVE")
    kinds = {name: "int64" for name in times} | {
        f"{LEAN}.OrderAttributes.order_qty": "uint64",
        f"{LEAN}.OrderStatus.cum_qty": "uint32",
        f"{LEAN}.Execution.last_px": "sint64",
        f"{LEAN}.Execution.trade_id": "bytes",
        f"{LEAN}.Execution.transact_trade_date": schema.add_message(
            f"{LEAN}.Day", day="uint32", month="uint32", year="sint32"
        ),
        f"{LEAN}.CancelReject.is_replace": answer,
        f"{NATIVE}.Execution.last_shares": "fixed64",
        f"{NATIVE}.Order.leaves_qty": "int32",
        f"{NATIVE}.Execution.commission_notional_collected": "sint64",
        f"{NATIVE}.Order.participate_dont_initiate": style,
        f"{NATIVE}.CreateDropCopySubscriptionResponse.batch_count": "sint32",
        f"{insert}.participate_dont_initiate": style,
        f"{replace}.price": "sfixed64",
    }
    for name, kind in kinds.items():
        schema.retype(name, kind)
    fill = schema.add_message(f"{LEAN}.Fill", px="sint64", quantity="uint64")
    schema.retype(f"{LEAN}.OrderStatus.price_to_quantity_filled", fill, repeated=True)
    charge = schema.add_message(f"{LEAN}.Charge", rule="string", amount="sint64")
    schema.retype(f"{LEAN}.Execution.commission_notional_calculated", charge, repeated=True)
    schema.make_map(f"{book}.orders", "string", f"message {LEAN}.Order")
    schema.make_map(f"{NATIVE}.SearchOrdersResponse.order", "string", f"message {NATIVE}.Order")

    fields = {
        f"{LEAN}.Fill": {"price": "px"},
        f"{LEAN}.OrderAttributes": schema.nest(
            f"{LEAN}.OrderAttributes", "owner", account="string"
        ),
        f"{NATIVE}.Order": schema.nest(
            f"{NATIVE}.Order", "terms", price="sint64", order_qty="int64", avg_px="int64"
        ),
        insert: schema.nest(insert, "terms", price="sint64", order_qty="uint32"),
    }
    # Where a lean order keeps a field is the schema's own choice.
    schema.remove_field(f"{LEAN}.Order.price_scale")
    schema.add_field(f"{LEAN}.OrderAttributes.price_scale", "int32")
    for message in (f"{LEAN}.OrderAttributes", f"{NATIVE}.Order", insert):
        schema.rename_field(f"{message}.clord_id", "client_order_id")
    for message in (f"{NATIVE}.Order", insert):
        fields[message]["clord_id"] = "client_order_id"
    schema.type(f"{LEAN}.OrderEvent").name = "Update"
    times[f"{LEAN}.Update.transact_time"] = times.pop(f"{LEAN}.OrderEvent.transact_time")
    states = schema.type(f"{NATIVE}.OrderState").value
    states[3].name, states[0].name = "ORDER_STATE_CANCELLED", "ORDER_STATE_UNSET"
    states.add(name="ORDER_STATE_NEW", number=len(states))
    service = next(
        each for file in schema.set.file for each in file.service if "Entry" in each.name
    )
    service.method[0].name = "Place"
    schema.renumber()
    return schema, {
        "messages": {"OrderEvent": f"{LEAN}.Update"},
        "methods": {"InsertOrder": f"{NATIVE}.OrderEntryAPI/Place"},
        "fields": fields,
        "values": {f"{NATIVE}.OrderState": {"ORDER_STATE_CANCELED": "ORDER_STATE_CANCELLED"}},
        "times": times,
        "flags": {
            f"{NATIVE}.Answers": {"true": ["TO_REPLACE"], "false": ["TO_CANCEL"]},
            f"{NATIVE}.Style": {"true": ["STYLE_PASSIVE"], "false": ["STYLE_ANY"]},
        },
    }


def bus_line(offset: int, value: bytes, partition: int = 0) -> Json:
    record_id = (partition << 32 | offset).to_bytes(8, "big")
    headers = {"id": base64.b64encode(record_id).decode()}
    text = base64.b64encode(value).decode()
    return {"partition": partition, "offset": offset, "headers": headers, "value": text}


def write_json_lines(path: Path, lines: Iterable[Json]) -> Path:
    path.write_text("".join(json.dumps(line) + "\n" for line in lines))
    return path


def rewrite_bus(lines: list[Json], target: Schema, edit: Callable[[Json], Any]) -> Iterator[Json]:
    """Takes whole records in the stand-in's numbers to the target's, editing each payload."""
    source = Schema()
    for line in lines:
        payloads = source.payloads(base64.b64decode(line["value"]))
        for _, fields in payloads:
            edit(fields)
        yield line | {"value": base64.b64encode(target.envelope(payloads)).decode()}


def event(order=None, execution=None, **fields):
    return {
        "orders": [{"id": "O1", **(order or {})}],
        "executions": [{"id": "E1", "order_id": "O1", "order_status": {}, **(execution or {})}],
        **fields,
    }


def tail(directory, schema, mapping, fields=None, status=0, name=f"{LEAN}.OrderEvent"):
    """The event's first native execution or cancel reject; or the error, for another status."""
    arguments = schema.write(directory, mapping)
    lines = [bus_line(0, schema.envelope([(name, fields)]))] if fields else []
    bus = write_json_lines(directory / "bus.jsonl", lines)
    result = run(ACKLINE, "tail", "--file", bus, *arguments, status=status)
    if status:
        return result.stderr
    batch = json.loads(result.stdout)
    return (batch["executions"] + batch["cancel_rejects"])[0]
