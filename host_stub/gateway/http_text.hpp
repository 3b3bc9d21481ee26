// An HTTP response as the bytes to write.
#pragma once

#include "router.hpp"

namespace ackline::gateway {

[[nodiscard]] std::string http_text(const HttpResponse& response, bool keep_alive, bool with_body);

}  // namespace ackline::gateway
