// The drop-copy feed's config.
#pragma once

#include <ackline/sdk/config.hpp>

#include <chrono>
#include <optional>

namespace ackline::dropcopy {

struct Credentials {
  struct Tls {
    std::string ca_pem, cert_pem, key_pem, server_name;
  };
  std::optional<Tls> tls;
  std::string authorization, participant_id;  // Metadata; empty for none.
};

class Settings {
 public:
  explicit Settings(sdk::Config& config);

  // Reads their files afresh, which is how a token or a certificate is renewed.
  [[nodiscard]] Credentials credentials() const;

  std::string target;
  std::vector<std::string> symbols;
  int max_message_bytes = 0;
  std::chrono::milliseconds start_timeout{}, stale_after{}, idle_timeout{};

 private:
  sdk::Config credential_keys_;
};

}  // namespace ackline::dropcopy
