// An HTTP response as the bytes to write.
#pragma once

#include "router.hpp"

namespace ackline::gateway {

[[nodiscard]] std::string http_text(const HttpResponse& response, bool keep_alive, bool with_body);
// The interim response to "Expect: 100-continue".
[[nodiscard]] std::string http_continue_text();

}  // namespace ackline::gateway
