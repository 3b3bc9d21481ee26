// A runtime's status as text for a terminal.
#pragma once

#include <boost/json/object.hpp>

#include <string>

namespace ackline::cli {

// A key that is absent is left out, so this reads the status of other releases too.
[[nodiscard]] std::string status_text(const boost::json::object& status);

// Of the status's "parity" object alone.
[[nodiscard]] std::string parity_text(const boost::json::object& parity);

}  // namespace ackline::cli
