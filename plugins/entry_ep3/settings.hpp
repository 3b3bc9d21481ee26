// The entry plugin's config, apart from its schema.
#pragma once

#include "grpc_client/credentials.hpp"

#include <cstdint>
#include <map>
#include <vector>

namespace ackline::entry_ep3 {

struct Settings {
  std::string target;
  grpc_client::Credentials credentials;
  std::vector<std::string> accounts;
  std::map<std::string, std::string, std::less<>> participant_ids;  // By account.
  std::int64_t deadline_ms = 5000;
  std::int64_t search_deadline_ms = 30'000;
  std::int64_t ping_ms = 60'000;

  // The account's own, or else the common one.
  [[nodiscard]] const std::string& participant_id(std::string_view account) const;
};

// Reads every key that is left in config. Throws InvalidArgument.
[[nodiscard]] Settings read_settings(sdk::Config& config, std::string_view base_dir);

}  // namespace ackline::entry_ep3
