// How to reach the brokers: the Kafka feed's keys that are not the bus's.
#pragma once

#include <ackline/sdk/config.hpp>

#include <chrono>
#include <map>

namespace ackline::kafka {

using Properties = std::map<std::string, std::string>;

struct Settings {
  // Takes its own keys and leaves the rest. Refuses a property that would break a guarantee.
  static Settings read(sdk::Config& config, std::size_t max_message_bytes);

  std::string brokers;
  std::string topic;
  Properties properties;  // librdkafka's, but for the brokers.
  std::chrono::milliseconds start_timeout{};
  std::chrono::milliseconds stale_after{};
  std::chrono::milliseconds heartbeat{};
  std::chrono::milliseconds fetch_wait{};  // librdkafka's fetch.wait.max.ms.
  std::string oauth_token_file;            // Empty for none.
};

// Throws InvalidArgument, which never quotes the file.
std::string read_oauth_token(const std::string& path);

}  // namespace ackline::kafka
