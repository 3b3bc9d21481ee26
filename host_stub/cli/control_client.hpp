// The client's end of a runtime's control socket.
#pragma once

#include <boost/json/object.hpp>

#include <functional>
#include <string>
#include <string_view>

namespace ackline::cli {

using OnProgress = std::function<void(std::string_view)>;

// Sends one request and blocks until its result, whose "ok" tells how it went. Never throws for a
// socket that cannot be reached or that closes early: those are failures of the same shape.
boost::json::object control(const std::string& socket_path, const boost::json::object& request,
                            const OnProgress& on_progress = {});

[[nodiscard]] bool succeeded(const boost::json::object& result);

// The "status" object. Throws sdk::Error if there is none to be had.
boost::json::object control_status(const std::string& socket_path);

// A failed result for an operator: what failed, its cause, its impact and the next step.
[[nodiscard]] std::string operator_error(const boost::json::object& failure);

// A string's text with no control character, another value's JSON, or nothing if absent or null.
[[nodiscard]] std::string shown(const boost::json::object& object, std::string_view key);
[[nodiscard]] std::string without_controls(std::string text);

}  // namespace ackline::cli
