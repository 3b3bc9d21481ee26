// What the conformance checks share: the plugin under test, a host for it, and guard pages.
#pragma once

#include <ackline/chain.h>
#include <ackline/entry.h>
#include <ackline/policy.h>
#include <ackline/telemetry.h>
#include <ackline/sdk/error.hpp>

#include <cstdint>
#include <cstring>
#include <functional>
#include <vector>

namespace ackline::validate {

struct Subject {
  const ackline_plugin& plugin;
  std::string config;  // One that it must accept.
  std::string base_dir;
  bool has_closed_port = false;  // The config names a server that refuses every connection.
};

// Throws to fail. Each runs in a process of its own, so it may leak, crash or hang.
struct Check {
  std::string_view name;
  void (*run)(const Subject&);
};

void check_description(const ackline_plugin* plugin);
std::vector<Check> creation_checks();
std::vector<Check> feed_checks();
std::vector<Check> chain_checks();
std::vector<Check> telemetry_checks();
std::vector<Check> entry_checks();
std::vector<Check> policy_checks();
std::vector<Check> replica_checks();

template <class... Parts>
void require(bool holds, const Parts&... otherwise) {
  if (!holds) sdk::fail(ACKLINE_FAILED_PRECONDITION, otherwise...);
}

// call takes an ackline_error* and returns a status.
using Call = std::function<ackline_status(ackline_error*)>;
void require_ok(std::string_view what, const Call& call);
// Returns the failure, having checked that the error repeats its code and has a message.
sdk::Error require_refused(std::string_view what, const Call& call);
void require_status(ackline_status wanted, std::string_view what, const Call& call);

// A copy that ends where an unmapped page begins, so that reading or writing past it crashes.
void* page_guarded(const void* bytes, std::size_t size);
inline ackline_str page_guarded(std::string_view text) {
  return {static_cast<const char*>(page_guarded(text.data(), text.size())), text.size()};
}

// As a caller would pass it who is older than ABI 1.0, or wrong.
template <class Struct>
Struct* shortened(Struct value, std::uint32_t size = sdk::least_size<Struct> - 8) {
  value.struct_size = size;
  return static_cast<Struct*>(page_guarded(&value, size));
}

// As a later minor version would pass it.
template <class Struct>
struct Longer {
  static constexpr std::uint64_t pattern = 0xA5A5'A5A5'A5A5'A5A5;
  Struct value;
  std::array<std::uint64_t, 4> tail{pattern, pattern, pattern, pattern};

  explicit Longer(const Struct& known = {}) : value(known) { value.struct_size = sizeof(Longer); }
  [[nodiscard]] bool intact() const {
    return value.struct_size == sizeof(Longer) && tail == Longer().tail;
  }
};

// Its snapshots hold a counter, a gauge and a latency. Those of a later release have longer structs
// and also a kind of series that this one does not know.
ackline_host host_for(const Subject& subject, bool later_release = false);
inline constexpr std::string_view unknown_kind_series = "validate_unknown_kind";

// Takes everything and keeps nothing.
ackline_chain_sink null_sink();

}  // namespace ackline::validate
