// Maps plugins from the plugin folder, and makes instances of them.
#pragma once

#include <ackline/chain.h>
#include <ackline/entry.h>
#include <ackline/policy.h>
#include <ackline/replica.h>
#include <ackline/telemetry.h>

#include <ackline/sdk/error.hpp>
#include <map>
#include <memory>
#include <set>

namespace ackline::runtime {

// Each value is a JSON object, as text.
struct PluginSettings {
  std::string directory;
  std::string shipped_directory;
  std::map<std::string, std::string> by_module;
  std::string every_feed;
  std::string every_chain;
  std::string every_entry;
  std::string every_policy;
  std::set<std::string, std::less<>> entry_accounts;  // Those that every_entry lists.
};

struct Module {
  std::string name;  // As the user gave it, such as "kafka".
  std::string stem;  // Its file's, such as "feed_kafka".
  const ackline_plugin* plugin = nullptr;
  std::string fingerprint{};  // Of what its instance was made from; see Loader::fingerprint.
};

template <class Api, class Handle>
struct Instance {
  Module module;
  const Api* api = nullptr;
  std::unique_ptr<Handle, void (*)(Handle*)> handle{nullptr, nullptr};

  [[nodiscard]] Handle* get() const noexcept { return handle.get(); }
  [[nodiscard]] Api table() const noexcept { return sdk::table_of<Api>(*module.plugin); }
};

using FeedInstance = Instance<ackline_feed_api, ackline_feed>;
using ChainInstance = Instance<ackline_chain_api, ackline_chain>;
using EntryInstance = Instance<ackline_entry_api, ackline_entry>;
using PolicyInstance = Instance<ackline_policy_api, ackline_policy>;
using ReplicaInstance = Instance<ackline_replica_api, ackline_replica>;
using ExporterInstance = Instance<ackline_telemetry_api, ackline_telemetry>;

[[nodiscard]] std::string_view kind_name(std::int32_t kind) noexcept;

// Thread: any. Every method blocks.
class Loader {
 public:
  static constexpr std::int32_t any_kind = 0;

  Loader(PluginSettings settings, const ackline_host& host)
      : settings_(std::move(settings)), host_(host) {}

  // Reads the file afresh, so a new build of a running plugin is a new module.
  [[nodiscard]] Module load(std::int32_t kind, const std::string& name) const;

  [[nodiscard]] FeedInstance feed(const std::string& name) const;
  [[nodiscard]] ChainInstance chain(const std::string& name, const ackline_chain_sink& sink) const;
  [[nodiscard]] EntryInstance entry(const std::string& name) const;
  [[nodiscard]] PolicyInstance policy(const std::string& name) const;
  [[nodiscard]] ReplicaInstance replica(const std::string& name) const;
  [[nodiscard]] ExporterInstance exporter(const std::string& name) const;

  // Of the config that an instance would get now, and of the files that it names.
  [[nodiscard]] std::string fingerprint(std::int32_t kind, const std::string& name) const;
  [[nodiscard]] const PluginSettings& settings() const noexcept { return settings_; }

 private:
  [[nodiscard]] std::string path_of(const std::string& stem) const;
  [[nodiscard]] std::string stem_of(std::int32_t kind, const std::string& name) const;
  [[nodiscard]] std::string config_of(std::int32_t kind, const std::string& stem) const;
  template <class Api, class Handle, class... More>
  Instance<Api, Handle> create(std::int32_t kind, const std::string& name, More... more) const;

  PluginSettings settings_;
  const ackline_host& host_;
};

}  // namespace ackline::runtime
