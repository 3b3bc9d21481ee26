// OTLP's metrics messages on the wire.
#pragma once

#include <ackline/telemetry.h>

#include "settings.hpp"

namespace ackline::otlp {

// An ExportMetricsServiceRequest, cumulative since the runtime started.
std::string encode_request(const ackline_snapshot& snapshot, const Pairs& resource);

// What an ExportMetricsServiceResponse complains of; empty if it took everything.
std::string partial_success_in(std::string_view response);

// The message of the google.rpc.Status that comes with a refusal; empty if there is none.
std::string status_message_in(std::string_view response);

}  // namespace ackline::otlp
