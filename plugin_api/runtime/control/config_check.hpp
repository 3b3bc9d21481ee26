// Checks a config and its plugins, with no network and no journal.
#pragma once

#include <boost/json/array.hpp>
#include <boost/json/object.hpp>

#include "services.hpp"
#include "settings.hpp"

namespace ackline::runtime {

// Makes an instance of each plugin that is selected or has a section, and lists them. It throws the
// first failure and logs the others, as one error has no room for several schemas' lists. Blocks.
boost::json::array check_plugins(const Loader& loader, const Selection& selection,
                                 const Services& services, const std::string& replica = {});

// As ackline_runtime_check. Blocks.
boost::json::object check_config(const Settings& settings, const Services& services);

}  // namespace ackline::runtime
