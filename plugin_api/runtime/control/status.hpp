// A runtime's state as JSON. docs/control.md describes each key.
#pragma once

#include "control/parts.hpp"

namespace ackline::runtime {

// With each key that describe_parts fills, as it is when there is no such part.
boost::json::object blank_status(const Services& services, const Exporters& exporters,
                                 const ackline_health& health);
void describe_parts(const Parts& sources, boost::json::object& status);

}  // namespace ackline::runtime
