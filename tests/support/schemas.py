"""Variations on the stand-in schema, and captures written again to match them."""

import base64
import json
from pathlib import Path
from typing import Any, Callable, Iterable, Iterator, Optional

from google.protobuf import descriptor_pb2, descriptor_pool, json_format, message_factory

from support.processes import DESCRIPTOR_SET

NATIVE = "connamara.ep3.v1beta1"
LEAN = "connamara.ep3.orders.v1beta1"
ENVELOPE = "connamara.ep3.wire.v1beta1.TransactionEvent"
Field = descriptor_pb2.FieldDescriptorProto
Json = dict[str, Any]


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
        keyword, _, type_name = kind.partition(" ")
        return fields.add(
            name=name,
            number=max([field.number for field in fields], default=0) + 1,
            type=Field.Type.Value(f"TYPE_{keyword.upper()}"),
            type_name=f".{type_name}" if type_name else None,
            label=Field.LABEL_REPEATED if repeated else Field.LABEL_OPTIONAL,
        )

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
        return self._factory.GetPrototype(self._factory.pool.FindMessageTypeByName(full_name))()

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
