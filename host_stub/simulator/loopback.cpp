// Which broker addresses count as loopback.
#include "simulator/loopback.hpp"

#include <arpa/inet.h>

#include <stdexcept>

namespace ackline::sim {

bool is_loopback_host(const std::string& host) {
  in_addr address{};
  if (inet_pton(AF_INET, host.c_str(), &address) == 1) {
    return ntohl(address.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
  }
  return host == "localhost" || host == "::1" || host == "[::1]";
}

void require_loopback_brokers(std::string_view brokers) {
  const std::size_t comma = brokers.find(',');
  const std::string broker(brokers.substr(0, comma));
  const std::size_t colon = broker.rfind(':');
  if (colon == std::string::npos || colon + 1 == broker.size() ||
      broker.find_first_not_of("0123456789", colon + 1) != std::string::npos) {
    throw std::invalid_argument("broker '" + broker + "' is not HOST:PORT");
  }
  if (!is_loopback_host(broker.substr(0, colon))) {
    throw std::invalid_argument("broker '" + broker +
                                "' is not on loopback; the simulator produces records, so it takes "
                                "only 127.x.x.x, [::1] or localhost");
  }
  if (comma != std::string_view::npos) require_loopback_brokers(brokers.substr(comma + 1));
}

}  // namespace ackline::sim
