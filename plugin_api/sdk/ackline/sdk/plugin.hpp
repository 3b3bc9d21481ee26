// The entry point, and the making and unmaking of an instance, for every kind of plugin.
#pragma once

#include <ackline/sdk/config.hpp>
#include <ackline/sdk/host.hpp>

// Defines the plugin's one exported symbol. api is an object in static storage.
#define ACKLINE_DEFINE_PLUGIN(kind, name, version, example_config, api) \
  extern "C" const ackline_plugin* ackline_plugin_entry(void) {         \
    static const ackline_plugin plugin{                                 \
        sizeof plugin, ACKLINE_ABI_MAJOR, ACKLINE_ABI_MINOR, (kind),    \
        (name),        (version),         (example_config),  &(api)};   \
    return &plugin;                                                     \
  }

namespace ackline::sdk::detail {

template <class Plugin, class Handle>
Plugin& self(Handle* handle) noexcept {
  return *reinterpret_cast<Plugin*>(handle);
}

// Plugin's constructor reads its keys from the Config; any that it leaves is refused here.
template <class Plugin, class Handle, class... More>
void create(ackline_str json, const ackline_host* services, Handle** out, More&... more) {
  if (out == nullptr) fail(ACKLINE_INVALID_ARGUMENT, "create has nowhere to put the instance");
  const Host host(services);
  Config config = Config::parse(view(json), host.base_dir());
  auto plugin = std::make_unique<Plugin>(config, host, more...);
  config.finish();
  *out = reinterpret_cast<Handle*>(plugin.release());
}

template <class Plugin, class Handle>
void destroy(Handle* handle) noexcept {
  delete reinterpret_cast<Plugin*>(handle);
}

}  // namespace ackline::sdk::detail
