// Reads the drop-copy feed's keys, and the files that they name.
#include "feed_dropcopy/settings.hpp"

#include "ep3/subscription.hpp"

namespace ackline::dropcopy {
namespace {

// gRPC aborts the process on metadata that is anything else.
std::string as_metadata(const sdk::Config& config, std::string_view key, std::string text) {
  if (std::ranges::any_of(text, [](char byte) { return byte < ' ' || byte > '~'; })) {
    config.refuse(key, "must be one line of printable ASCII");
  }
  return text;
}

std::string read_pem(sdk::Config& tls, std::string_view key) {
  const std::string path = tls.path(key);
  if (path.empty()) return {};
  std::string pem(sdk::without_byte_order_mark(sdk::read_file(path)));
  if (pem.find("-----BEGIN") == std::string::npos) tls.refuse(key, "does not name a PEM file");
  return pem;
}

Credentials read_credentials(sdk::Config& config) {
  Credentials credentials;
  const bool has_tls = config.has("tls");
  sdk::Config tls = config.section("tls");
  if (has_tls) {
    credentials.tls = {read_pem(tls, "ca_file"), read_pem(tls, "cert_file"),
                       read_pem(tls, "key_file"), tls.text("server_name", "")};
    tls.finish();
    if (credentials.tls->cert_pem.empty() != credentials.tls->key_pem.empty()) {
      config.refuse("tls", R"(needs both of "cert_file" and "key_file", or neither)");
    }
  }
  const std::string token = as_metadata(config, "token", config.secret("token"));
  const bool bearer = config.choice("token_scheme", {"bearer", "bare"}) == "bearer";
  if (!token.empty()) credentials.authorization = (bearer ? "Bearer " : "") + token;
  credentials.participant_id =
      as_metadata(config, "participant_id", config.text("participant_id", ""));
  return credentials;
}

}  // namespace

Settings::Settings(sdk::Config& config) : credential_keys_(config) {
  using std::chrono::milliseconds;
  target = config.text("target");
  if (target.empty()) config.refuse("target", "must be HOST:PORT");
  symbols = ep3::read_symbol_filter(config);
  max_message_bytes = static_cast<int>(config.integer("max_message_bytes", 64 << 20, 1, 1 << 30));
  start_timeout = milliseconds(config.integer("start_timeout_ms", 3000, 100, 600'000));
  stale_after = milliseconds(config.integer("stale_after_ms", 2000, 100, 600'000));
  idle_timeout = milliseconds(
      config.integer("idle_timeout_ms", 5 * stale_after.count(), stale_after.count(), 3'600'000));
  read_credentials(config);
}

Credentials Settings::credentials() const {
  sdk::Config keys = credential_keys_;
  return read_credentials(keys);
}

}  // namespace ackline::dropcopy
