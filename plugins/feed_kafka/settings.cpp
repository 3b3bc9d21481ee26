// librdkafka's properties: those we fix, those we only suggest, and the operator's.
#include "feed_kafka/settings.hpp"

#include <librdkafka/rdkafka.h>
#include <openssl/x509.h>
#include <strings.h>

#include <ackline/sdk/ca_certificates.hpp>

namespace ackline::kafka {
namespace {

struct Fixed {
  std::string_view name;
  std::string_view value;  // Empty if it may not be set at all.
  std::string_view reason;
};

constexpr std::string_view own_position = "the feed keeps its own position, with no consumer group";
constexpr std::string_view own_brokers = R"(the brokers are named by the "brokers" key)";
constexpr std::array fixed_properties{
    Fixed{"auto.offset.reset", "error", "lost history would be skipped silently"},
    Fixed{"enable.auto.commit", "false", own_position},
    Fixed{"auto.commit.enable", "", own_position},
    Fixed{"enable.auto.offset.store", "false", own_position},
    Fixed{"offset.store.method", "", own_position},
    Fixed{"offset.store.path", "", own_position},
    Fixed{"group.id", "", own_position},
    Fixed{"group.instance.id", "", own_position},
    Fixed{"allow.auto.create.topics", "false", "the feed only reads"},
    Fixed{"transactional.id", "", "the feed only reads"},
    Fixed{"check.crcs", "true", "a corrupt record would be delivered"},
    Fixed{"isolation.level", "read_committed", "aborted records would be delivered"},
    Fixed{"enable.partition.eof", "true", "the feed could not tell when it has caught up"},
    Fixed{"api.version.request", "true", "an old protocol would drop the record headers"},
    Fixed{"bootstrap.servers", "", own_brokers},
    Fixed{"metadata.broker.list", "", own_brokers},
    Fixed{"test.mock.num.brokers", "", own_brokers},
    Fixed{"topic.blacklist", "", "the topic could be hidden from the feed"},
    Fixed{"log.queue", "", "logs go to the host"},
    Fixed{"plugin.library.paths", "", "an interceptor could change or drop records"}};

constexpr std::array<std::pair<std::string_view, std::string_view>, 15> suggested_properties{{
    {"client.id", "ackline"},
    {"fetch.min.bytes", "1"},
    // A broker answers as soon as there is data. This only sets how often an idle one
    // responds, and how long a partition that has just been started waits for the fetch in flight.
    {"fetch.wait.max.ms", "50"},
    // librdkafka unpacks a whole response before it looks at its queue's limit, and zstd can pack
    // 32,768 bytes into one. A batch that is larger than this still comes, alone.
    {"fetch.max.bytes", "16384"},
    {"fetch.error.backoff.ms", "10"},
    {"topic.metadata.refresh.fast.interval.ms", "20"},
    // For this long a current librdkafka hides that a topic has gone, and would read on in a new
    // one of the same name. The feed confirms a missing topic itself.
    {"topic.metadata.propagation.max.ms", "0"},
    // A full queue stops fetching for a second, so it is bounded by bytes alone.
    {"queued.min.messages", "1000000"},
    {"queued.max.messages.kbytes", "262144"},
    {"socket.nagle.disable", "true"},
    {"socket.keepalive.enable", "true"},
    {"socket.timeout.ms", "5000"},
    {"socket.connection.setup.timeout.ms", "3000"},
    {"reconnect.backoff.ms", "20"},
    {"reconnect.backoff.max.ms", "500"},
}};

std::string read_property(sdk::Config& keys, const std::string& name,
                          const boost::json::value& raw) {
  if (raw.is_bool()) return keys.flag(name, false) ? "true" : "false";
  if (raw.is_number()) return std::to_string(keys.integer(name, 0, INT32_MIN, INT32_MAX));
  const bool is_path =
      name.ends_with(".location") && raw.is_string() && raw.get_string() != "probe";
  return is_path ? keys.path(name) : keys.secret(name);
}

void check_not_fixed(const sdk::Config& keys, const std::string& name, std::string_view value) {
  for (const Fixed& fixed : fixed_properties) {
    // librdkafka also takes a topic's property with this prefix.
    if (name != fixed.name && name != sdk::cat("topic.", fixed.name)) continue;
    if (!fixed.value.empty() && value == fixed.value) return;
    keys.refuse(name, sdk::cat("cannot be changed: ", fixed.reason));
  }
}

bool is_set_to(const Properties& properties, const std::string& name, const char* value) {
  const auto found = properties.find(name);
  return found != properties.end() && strcasecmp(found->second.c_str(), value) == 0;
}

// For the brokers, and for an OIDC server, whose settings came with librdkafka 2.11.
void default_to_system_roots(Properties& properties) {
  const auto roots = sdk::system_ca_file_unless(X509_get_default_cert_dir());
  if (!roots) return;
  if (!properties.contains("ssl.ca.pem")) properties.emplace("ssl.ca.location", *roots);
  if (rd_kafka_version() >= 0x020b0000 && !properties.contains("https.ca.pem")) {
    properties.emplace("https.ca.location", *roots);
  }
}

// With no source of tokens, librdkafka would wait for one for ever.
std::string read_oauth_token_file(sdk::Config& config, const Properties& properties) {
  const bool bearer = is_set_to(properties, "sasl.mechanism", "OAUTHBEARER") ||
                      is_set_to(properties, "sasl.mechanisms", "OAUTHBEARER");
  const bool librdkafkas_own =
      is_set_to(properties, "sasl.oauthbearer.method", "oidc") ||
      is_set_to(properties, "enable.sasl.oauthbearer.unsecure.jwt", "true");
  const bool needed = bearer && !librdkafkas_own;
  if (config.has("oauth_token_file") != needed) {
    config.refuse("oauth_token_file",
                  needed
                      ? "is missing, and sasl.mechanism OAUTHBEARER has no other source of tokens"
                      : "is only for sasl.mechanism OAUTHBEARER with no other source of tokens");
  }
  if (!needed) return {};
  std::string path = config.path("oauth_token_file");
  if (sdk::ErrorSlot error; sdk::guard(&error, [&] { read_oauth_token(path); }) != ACKLINE_OK) {
    config.refuse("oauth_token_file", sdk::cat("is of no use: ", error.message));
  }
  return path;
}

}  // namespace

Settings Settings::read(sdk::Config& config, std::size_t max_message_bytes) {
  using std::chrono::milliseconds;
  Settings settings;
  settings.brokers = config.text("brokers");
  if (settings.brokers.find_first_not_of(", ") == std::string::npos) {
    config.refuse("brokers", "must be HOST:PORT, or several with commas between");
  }
  settings.topic = config.text("topic", "events");
  if (settings.topic.empty() || settings.topic.size() > 249) {
    config.refuse("topic", "must be 1 to 249 characters long");
  }
  settings.start_timeout = milliseconds(config.integer("start_timeout_ms", 3000, 100, 60'000));
  settings.stale_after = milliseconds(config.integer("stale_after_ms", 2000, 500, 600'000));
  settings.heartbeat = milliseconds(config.integer("heartbeat_ms", 1000, 100, 600'000));

  auto& properties = settings.properties;
  for (const auto& [name, value] : suggested_properties) properties.emplace(name, value);
  // Room for a batch with one record of any size. It is also the most that zstd may unpack to.
  properties["receive.message.max.bytes"] = std::to_string(max_message_bytes + (64U << 20));
  for (const Fixed& fixed : fixed_properties) {
    if (!fixed.value.empty()) properties.emplace(fixed.name, fixed.value);
  }
  sdk::Config keys = config.section("librdkafka");
  for (const auto& entry : sdk::Config(keys).rest()) {
    if (entry.value().is_null()) continue;
    const std::string name(entry.key());
    std::string value = read_property(keys, name, entry.value());
    check_not_fixed(keys, name, value);
    properties[name] = std::move(value);
  }
  default_to_system_roots(properties);
  // A consumer uses it only as the least that fetch.max.bytes may be.
  properties["message.max.bytes"] = "1000";
  const std::string& wait = properties["fetch.wait.max.ms"];
  settings.fetch_wait = milliseconds(std::strtol(wait.c_str(), nullptr, 0));  // As librdkafka does.
  settings.oauth_token_file = read_oauth_token_file(config, properties);
  return settings;
}

std::string read_oauth_token(const std::string& path) {
  constexpr std::string_view spaces = " \t\n\v\f\r";
  std::string token;
  sdk::guard(nullptr, [&] { token = sdk::Config::read_secret_file(path); });
  token.erase(0, token.find_first_not_of(spaces));
  if (token.empty() || token.find_first_of(spaces) != std::string::npos) {
    sdk::fail(ACKLINE_INVALID_ARGUMENT, "cannot read one token from ", path);
  }
  return token;
}

}  // namespace ackline::kafka
