// The config keys with which a plugin identifies itself to EP3's gRPC servers.
#pragma once

#include <ackline/sdk/config.hpp>

#include <optional>
#include <string>

namespace ackline::grpc_client {

struct Tls {
  std::string ca_pem;  // Empty for the system's roots.
  std::string cert_pem;
  std::string key_pem;
  std::string server_name;
};

struct Credentials {
  std::optional<Tls> tls;
  std::string token;           // Empty for none.
  std::string token_file;      // Where the token came from, if from a file.
  bool bearer = true;          // Otherwise the token is sent bare.
  std::string participant_id;  // Empty for none.
};

// Reads "tls", "token", "token_scheme" and "participant_id", and the files that they name.
[[nodiscard]] Credentials read_credentials(sdk::Config& config);

// gRPC aborts the process on metadata that is anything but printable ASCII.
[[nodiscard]] bool is_valid_metadata(std::string_view text) noexcept;
// Empty if absent. Throws InvalidArgument if it is not valid metadata.
[[nodiscard]] std::string read_metadata(sdk::Config& config, std::string_view key);

}  // namespace ackline::grpc_client
