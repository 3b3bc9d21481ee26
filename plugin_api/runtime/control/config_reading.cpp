#include "control/config_reading.hpp"

#include <ackline/sdk/changes.hpp>

namespace ackline::runtime {
namespace {

using sdk::cat;

struct Collected {
  std::string text;
  std::vector<std::string> changes;
  std::vector<std::string> needs_restart;
};

Collected ask_host(const ackline_runtime_options& host) {
  Collected collected;
  const ackline_config_sink sink{
      sizeof sink, &collected,
      [](void* context, ackline_str piece) {
        static_cast<Collected*>(context)->text += sdk::view(piece);
      },
      [](void* context, ackline_str what, std::uint8_t needs_restart) {
        Collected& self = *static_cast<Collected*>(context);
        (needs_restart != 0 ? self.needs_restart : self.changes).push_back(cat(what));
      }};
  sdk::ErrorSlot error;
  error.check(host.read_config(host.context, &sink, &error));
  return collected;
}

template <class Map, class Same>
void compare_members(std::string_view kind, const Map& before, const Map& after, Same same,
                     std::vector<std::string>& changes) {
  for (const auto& [name, member] : after) {
    const auto old = before.find(name);
    if (old == before.end() || !same(old->second, member))
      changes.push_back(cat(kind, ' ', name, old == before.end() ? " added" : " changed"));
  }
  for (const auto& [name, member] : before) {
    if (!after.contains(name)) changes.push_back(cat(kind, ' ', name, " removed"));
  }
}

// Writing a default out is no change, so it goes by what was read.
bool needs_restart(std::string_view key, const Settings& before, const Settings& after) {
  if (key.starts_with("journal")) return before.journal != after.journal;
  if (key.starts_with("replica")) return before.replica != after.replica;
  if (key.starts_with("plugins.replica_")) return !before.replica.plugin.empty();
  if (key == "control_socket") return before.control_socket != after.control_socket;
  if (key == "plugin_dir") return before.plugins.directory != after.plugins.directory;
  if (key == "threads") return before.threaded != after.threaded;
  if (key == "feeds.window_ids") return before.feeds.window_ids != after.feeds.window_ids;
  if (key == "feeds.max_held") return before.feeds.max_held != after.feeds.max_held;
  if (key == "chain") return before.selection.chain.empty() != after.selection.chain.empty();
  if (key == "entry") return before.selection.entry.empty() != after.selection.entry.empty();
  return false;
}

}  // namespace

ConfigReading read_config_again(const Services& services, const Settings& running) {
  Collected host = ask_host(services.callbacks());
  ConfigReading reading{
      read_settings(host.text, services.host().base_dir()), {}, std::move(host.needs_restart)};
  const Settings& read = reading.settings;
  compare_members(
      "account", running.orders.listed, read.orders.listed,
      [](const auto& old, const auto& now) { return old.id == now.id; }, reading.changes);
  compare_members("symbol", running.orders.symbols, read.orders.symbols, std::equal_to(),
                  reading.changes);
  std::ranges::move(host.changes, std::back_inserter(reading.changes));
  for (const std::string& key : sdk::changed_keys(running.keys, read.keys)) {
    if (needs_restart(key, running, read)) {
      reading.needs_restart.push_back(key);
    } else if (!key.starts_with("orders.account") && key != "orders.symbols") {
      reading.changes.push_back(key + " changed");
    }
  }
  return reading;
}

std::string first_few(const std::vector<std::string>& items) {
  constexpr std::size_t most = 20;
  std::string text;
  for (std::size_t at = 0; at < std::min(items.size(), most); ++at)
    text += cat(at == 0 ? "" : ", ", items[at]);
  return items.size() > most ? cat(text, " and ", items.size() - most, " more") : text;
}

}  // namespace ackline::runtime
