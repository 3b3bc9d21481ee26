// A runtime's state as JSON. docs/control.md describes each key.
#pragma once

#include <boost/json/object.hpp>

#include "control/parts.hpp"

namespace ackline::runtime {

boost::json::object describe_status(const Parts& sources, const ackline_health& health);

}  // namespace ackline::runtime
