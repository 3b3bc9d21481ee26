// What holds for every kind of plugin: its description, and how create takes and refuses input.
#include <ackline/sdk/config.hpp>
#include <boost/json/serialize.hpp>

#include "harness.hpp"

namespace ackline::validate {
namespace {

// Each table is a size, with a feed's flags, and then nothing but functions. Only ABI 1.0's must be
// set.
template <class Api>
void check_table(const void* table, std::string_view name) {
  const Api& api = sdk::whole(static_cast<const Api*>(table), name.data());
  for (std::size_t at = offsetof(Api, create); at < sdk::least_size<Api>; at += sizeof api.create) {
    void (*function)() = nullptr;
    std::memcpy(&function, static_cast<const char*>(table) + at, sizeof function);
    require(function != nullptr, "function ", at / sizeof function, " of ", name, " is null");
  }
}

template <class Api, class Handle, class... More>
ackline_status create_as(const Subject& subject, ackline_error* error, More... arguments) {
  const auto& api = *static_cast<const Api*>(subject.plugin.api);
  Handle* instance = nullptr;
  const ackline_status status = api.create(arguments..., &instance, error);
  if (status != ACKLINE_OK) return status;
  require(instance != nullptr, "create succeeded, but gave no instance");
  api.destroy(instance);
  return status;
}

// Creates an instance and destroys it.
Call creation(const Subject& subject, std::string_view config, const ackline_host* host) {
  return [&subject, text = page_guarded(config), host](ackline_error* error) {
    static const ackline_chain_sink sink = null_sink();
    switch (subject.plugin.kind) {
      case ACKLINE_KIND_FEED:
        return create_as<ackline_feed_api, ackline_feed>(subject, error, text, host);
      case ACKLINE_KIND_CHAIN:
        return create_as<ackline_chain_api, ackline_chain>(subject, error, text, host, &sink);
      case ACKLINE_KIND_ENTRY:
        return create_as<ackline_entry_api, ackline_entry>(subject, error, text, host);
      case ACKLINE_KIND_POLICY:
        return create_as<ackline_policy_api, ackline_policy>(subject, error, text, host);
      case ACKLINE_KIND_REPLICA:
        return create_as<ackline_replica_api, ackline_replica>(subject, error, text, host);
      default:
        return create_as<ackline_telemetry_api, ackline_telemetry>(subject, error, text, host);
    }
  };
}

void creates(const Subject& subject) {
  const ackline_host host = host_for(subject);
  for (int round = 0; round < 3; ++round) {
    require_ok("create", creation(subject, subject.config, &host));
  }
  require(creation(subject, subject.config, &host)(nullptr) == ACKLINE_OK,
          "create failed when given no ackline_error");
}

void refuses_bad_config(const Subject& subject) {
  const ackline_host host = host_for(subject);
  const std::pair<std::string_view, std::string> cases[] = {
      {"a config that is not JSON", "this is not JSON"},
      {"a config that is a list", "[]"},
      {"a config that is cut short", subject.config.substr(0, subject.config.size() - 1)},
      {"a config of binary junk", std::string("{\"\xFF\0\xFE\":1}", 9)},
      {"a config nested 100,000 deep", "{\"a\":" + std::string(100'000, '[')}};
  for (const auto& [what, config] : cases) {
    require_status(ACKLINE_INVALID_ARGUMENT, what, creation(subject, config, &host));
  }
  boost::json::object keys = sdk::parse_object(subject.config, "the config");
  keys["no_such_key"] = 1;
  const sdk::Error refusal = require_refused(
      "an unknown config key", creation(subject, boost::json::serialize(keys), &host));
  require(std::strstr(refusal.what(), "no_such_key") != nullptr,
          "the refusal of an unknown config key does not name it: ", refusal.what());
}

void keeps_within_errors(const Subject& subject) {
  const ackline_host host = host_for(subject);
  const Call failing = creation(subject, "this is not JSON", &host);
  require(failing(nullptr) != ACKLINE_OK, "a bad config was taken when given no ackline_error");
  constexpr std::size_t room = 8;
  ackline_error blank{};
  std::memset(blank.message, 'x', sizeof blank.message);
  ackline_error* small = shortened(blank, offsetof(ackline_error, message) + room);
  failing(small);
  require(std::memchr(small->message, '\0', room) != nullptr,
          "the message in a short ackline_error does not end with a NUL");
  Longer<ackline_error> large;
  failing(&large.value);
  require(large.value.struct_size == sizeof large, "a long ackline_error lost its struct_size");
}

void sizes_the_host(const Subject& subject) {
  require_refused("a short ackline_host",
                  creation(subject, subject.config, shortened(host_for(subject))));
  const Longer host(host_for(subject));
  require_ok("create with a long ackline_host", creation(subject, subject.config, &host.value));
}

}  // namespace

void check_description(const ackline_plugin* plugin) {
  require(plugin != nullptr, "ackline_plugin_entry returned null");
  require(plugin->abi_major == ACKLINE_ABI_MAJOR, "it is built for ABI ", plugin->abi_major,
          ", and this is ABI ", ACKLINE_ABI_MAJOR);
  sdk::whole(plugin, "ackline_plugin");
  require(plugin->name != nullptr && *plugin->name != '\0', "it has no name");
  require(plugin->version != nullptr && *plugin->version != '\0', "it has no version");
  switch (plugin->kind) {
    case ACKLINE_KIND_FEED: return check_table<ackline_feed_api>(plugin->api, "ackline_feed_api");
    case ACKLINE_KIND_CHAIN:
      return check_table<ackline_chain_api>(plugin->api, "ackline_chain_api");
    case ACKLINE_KIND_TELEMETRY:
      return check_table<ackline_telemetry_api>(plugin->api, "ackline_telemetry_api");
    case ACKLINE_KIND_ENTRY:
      return check_table<ackline_entry_api>(plugin->api, "ackline_entry_api");
    case ACKLINE_KIND_POLICY:
      return check_table<ackline_policy_api>(plugin->api, "ackline_policy_api");
    case ACKLINE_KIND_REPLICA:
      return check_table<ackline_replica_api>(plugin->api, "ackline_replica_api");
    default: require(false, "its kind, ", plugin->kind, ", is unknown");
  }
}

std::vector<Check> creation_checks() {
  return {{"create", creates},
          {"bad config", refuses_bad_config},
          {"error sizes", keeps_within_errors},
          {"host sizes", sizes_the_host}};
}

}  // namespace ackline::validate
