// The drop-copy feed's config.
#pragma once

#include "grpc_client/credentials.hpp"

#include <chrono>

namespace ackline::dropcopy {

class Settings {
 public:
  explicit Settings(sdk::Config& config);

  // Reads their files afresh, which is how a token or a certificate is renewed.
  [[nodiscard]] grpc_client::Credentials credentials() const;

  std::string target;
  std::vector<std::string> symbols;
  int max_message_bytes = 0;
  std::chrono::milliseconds start_timeout{}, stale_after{}, idle_timeout{};

 private:
  sdk::Config credential_keys_;
};

}  // namespace ackline::dropcopy
