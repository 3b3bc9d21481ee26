"""A gRPC client of the simulator, and a plain reader of its bus."""

import functools
import logging
from typing import Any, Iterator, Optional, Sequence

import grpc
from confluent_kafka import OFFSET_BEGINNING, Consumer, KafkaException, TopicPartition
from google.protobuf import descriptor_pb2, descriptor_pool, message_factory

from support.kafka import TOPIC
from support.processes import DEADLINE_S, DESCRIPTOR_SET

PACKAGE = "connamara.ep3.v1beta1"


@functools.cache
def _factory() -> message_factory.MessageFactory:
    pool = descriptor_pool.DescriptorPool()
    for file in descriptor_pb2.FileDescriptorSet.FromString(DESCRIPTOR_SET.read_bytes()).file:
        pool.Add(file)
    return message_factory.MessageFactory(pool)


def class_from(factory: message_factory.MessageFactory, full_name: str) -> Any:
    # Debian's protobuf has only the second, and conda-forge's only the first.
    make = getattr(message_factory, "GetMessageClass", None) or factory.GetPrototype
    return make(factory.pool.FindMessageTypeByName(full_name))


def message_class(full_name: str) -> Any:
    return class_from(_factory(), full_name)


class Ep3Client:
    def __init__(
        self, target: str, root_pem: Optional[bytes] = None, authorization: Optional[str] = None
    ) -> None:
        options = [
            ("grpc.max_receive_message_length", 64 << 20),
            ("grpc.enable_http_proxy", 0),
            ("grpc.use_local_subchannel_pool", 1),
        ]
        if root_pem:
            credentials = grpc.ssl_channel_credentials(root_pem)
            self._channel = grpc.secure_channel(target, credentials, options)
        else:
            self._channel = grpc.insecure_channel(target, options)
        self._metadata = [("authorization", authorization)] if authorization else []

    def _start(self, kind: Any, path: str, timeout_s: float, fields: dict[str, Any]) -> Any:
        stem = f"{PACKAGE}.{path.split('/')[1]}"
        method = kind(f"/{PACKAGE}.{path}", None, message_class(stem + "Response").FromString)
        request = message_class(stem + "Request")(**fields).SerializeToString()
        return method(request, timeout=timeout_s, metadata=self._metadata)

    def call(self, path: str, timeout_s: float = DEADLINE_S, **fields: Any) -> Any:
        """`path` is like OrderEntryAPI/InsertOrder."""
        return self._start(self._channel.unary_unary, path, timeout_s, fields)

    def subscribe(self, **fields: Any) -> Iterator[Any]:
        path = "DropCopyAPI/CreateDropCopySubscription"
        return self._start(self._channel.unary_stream, path, DEADLINE_S, fields)

    def __enter__(self) -> "Ep3Client":
        return self

    def __exit__(self, *_: object) -> None:
        self._channel.close()


def read_bus(brokers: str, end_offsets: Sequence[int], **settings: Any) -> list[Any]:
    """Each partition's records, from its oldest up to its end offset."""
    quiet = logging.Logger("librdkafka", logging.CRITICAL)
    consumer = Consumer(
        {
            "bootstrap.servers": brokers,
            "group.id": "unused",
            "enable.auto.commit": False,
            "fetch.wait.max.ms": 1,
            "logger": quiet,
            **settings,
        }
    )
    unread = {partition for partition, end in enumerate(end_offsets) if end > 0}
    consumer.assign([TopicPartition(TOPIC, each, OFFSET_BEGINNING) for each in unread])
    records = []
    try:
        while unread:
            if (record := consumer.poll(DEADLINE_S)) is None:
                raise TimeoutError(f"partitions {unread} did not reach {end_offsets}")
            if record.error():
                # This client looks for its group, though records come without one.
                if record.error().name() == "GROUP_AUTHORIZATION_FAILED":
                    continue
                raise KafkaException(record.error())
            if record.partition() in unread:
                records.append(record)
                if record.offset() + 1 == end_offsets[record.partition()]:
                    unread.remove(record.partition())
    finally:
        consumer.close()
    return records
