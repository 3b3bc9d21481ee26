// Checks a config and its plugins, with no network and no journal.
#pragma once

#include <boost/json/object.hpp>

#include "services.hpp"
#include "settings.hpp"

namespace ackline::runtime {

// As ackline_runtime_check. Blocks.
boost::json::object check_config(const Settings& settings, const Services& services);

}  // namespace ackline::runtime
