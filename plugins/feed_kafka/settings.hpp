// How to reach the brokers: the Kafka feed's keys that are not the bus's.
#pragma once

#include <ackline/sdk/config.hpp>

#include <chrono>
#include <map>

namespace ackline::kafka {

struct Settings {
  // Takes its own keys and leaves the rest. Refuses a property that would break a guarantee.
  static Settings read(sdk::Config& config, std::size_t max_message_bytes);

  std::string brokers;
  std::string topic;
  std::map<std::string, std::string> properties;  // librdkafka's, but for the brokers.
  std::chrono::milliseconds start_timeout{};
  std::chrono::milliseconds stale_after{};
  std::chrono::milliseconds heartbeat{};
};

}  // namespace ackline::kafka
