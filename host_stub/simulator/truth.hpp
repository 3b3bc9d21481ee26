// The exchange's orders and reports as the control socket shows them.
#pragma once

#include <boost/json/object.hpp>

#include "simulator/history.hpp"

namespace ackline::sim {

boost::json::object order_json(const Execution& last);
boost::json::object report_json(const Report& report);

}  // namespace ackline::sim
