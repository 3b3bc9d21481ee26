// Reads the TLS and token keys, and the files that they name.
#include "grpc_client/credentials.hpp"

#include <algorithm>

namespace ackline::grpc_client {
namespace {

using sdk::Config;

std::string as_metadata(const Config& config, std::string_view key, std::string text) {
  if (!is_valid_metadata(text)) config.refuse(key, "must be one line of printable ASCII");
  return text;
}

std::string read_pem(Config& tls, std::string_view key) {
  const std::string path = tls.path(key);
  if (path.empty()) return {};
  const std::string pem = Config::read_secret_file(path);
  if (pem.find("-----BEGIN ") == std::string::npos) {
    tls.refuse(key, sdk::cat("names ", path, ", which is not a PEM file"));
  }
  return pem + '\n';
}

Tls read_tls(Config config) {
  Tls tls{read_pem(config, "ca_file"), read_pem(config, "cert_file"), read_pem(config, "key_file"),
          config.text("server_name", "")};
  config.finish();
  if (tls.cert_pem.empty() != tls.key_pem.empty()) {
    config.refuse("cert_file", "and \"key_file\" must be given together");
  }
  return tls;
}

// The path in {"token": {"file": PATH}}, read from a copy so that secret() still sees the key.
std::string token_file_of(const Config& config) {
  if (!Config(config).take("token").is_object()) return {};
  return Config(config).section("token").path("file");
}

}  // namespace

Credentials read_credentials(Config& config) {
  Credentials credentials;
  if (config.has("tls")) credentials.tls = read_tls(config.section("tls"));
  config.take("tls");  // It may be null.
  credentials.token_file = token_file_of(config);
  credentials.token = as_metadata(config, "token", config.secret("token"));
  credentials.bearer = config.choice("token_scheme", {"bearer", "bare"}) == "bearer";
  credentials.participant_id = read_metadata(config, "participant_id");
  return credentials;
}

bool is_valid_metadata(std::string_view text) noexcept {
  return std::ranges::all_of(text, [](char byte) { return byte >= ' ' && byte <= '~'; });
}

std::string read_metadata(Config& config, std::string_view key) {
  return as_metadata(config, key, config.text(key, ""));
}

}  // namespace ackline::grpc_client
