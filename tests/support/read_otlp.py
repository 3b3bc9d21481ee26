"""Prints an OTLP request as JSON, read by OpenTelemetry's own schema. Runs in its own venv."""

import sys
from pathlib import Path

from google.protobuf.json_format import MessageToJson
from opentelemetry.proto.collector.metrics.v1.metrics_service_pb2 import (
    ExportMetricsServiceRequest,
)

request = ExportMetricsServiceRequest.FromString(Path(sys.argv[1]).read_bytes())
size = request.ByteSize()
request.DiscardUnknownFields()
assert request.ByteSize() == size, "the request has fields that the schema does not"
print(MessageToJson(request, preserving_proto_field_name=True))
