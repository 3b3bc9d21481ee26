// Where commands leave the runtime: for an entry plugin, or without one for the host's on_command.
#pragma once

#include <boost/unordered/unordered_flat_set.hpp>

#include "feeds/latch.hpp"
#include "services.hpp"
#include "support/loader.hpp"

namespace ackline::runtime {

// An entry plugin's instance, started.
struct HostedEntry {
  // Blocks.
  HostedEntry(const Loader& loader, const std::string& name);

  [[nodiscard]] bool connected() const;

  EntryInstance instance;
  std::set<std::string, std::less<>> accounts;           // Those that it was told of.
  boost::unordered_flat_set<std::uint64_t> outstanding;  // Command ids.
};

class OrderEntry {
 public:
  using Complete = std::function<void(const ackline_completion&)>;

  // plugin is null if the host makes the calls.
  OrderEntry(Services& services, std::unique_ptr<HostedEntry> plugin);

  // With a plugin, poll gives exactly one completion for it, whatever becomes of the plugin.
  void send(const ackline_command& command);
  // complete must not throw or send.
  void poll(std::uint32_t max_completions, const Complete& complete);

  // New calls go to the successor. Its predecessor stays until retire, to finish its own.
  void switch_to(std::unique_ptr<HostedEntry> successor);
  // Ends the predecessor's remaining calls as unknown.
  void retire();

  [[nodiscard]] bool has_plugin() const noexcept { return module_.plugin != nullptr; }
  [[nodiscard]] const Module& module() const noexcept { return module_; }
  // Always true of the host's own client, which is the host's to watch.
  [[nodiscard]] bool connected() const {
    return !has_plugin() || (serving_ && serving_->connected());
  }
  [[nodiscard]] bool serves(std::string_view account) const {
    return !has_plugin() || accounts_.contains(account);
  }
  // Set from the plugin's failure until a swap. No call leaves meanwhile.
  [[nodiscard]] const std::optional<Latch>& latch() const noexcept { return latch_; }
  [[nodiscard]] std::size_t calls_retiring() const noexcept {
    return retiring_ ? retiring_->outstanding.size() : 0;
  }
  [[nodiscard]] std::size_t calls_outstanding() const noexcept {
    return calls_retiring() + (serving_ ? serving_->outstanding.size() : 0);
  }

 private:
  // A call that no plugin will complete.
  struct FailedCall {
    std::uint64_t command_id;
    bool not_sent;
    std::string message;
  };

  // Returns the plugin's failure, if it has failed.
  std::optional<Latch> take_completions(HostedEntry& plugin, std::uint32_t most,
                                        const Complete& complete);
  void drop(std::unique_ptr<HostedEntry> plugin, std::string_view why);
  void fail_call(FailedCall call);

  Services& services_;
  Module module_;
  std::set<std::string, std::less<>> accounts_;
  std::unique_ptr<HostedEntry> serving_;
  std::unique_ptr<HostedEntry> retiring_;
  std::optional<Latch> latch_;
  std::vector<FailedCall> failed_calls_;  // Each keeps its place in a window of dispatch.
};

}  // namespace ackline::runtime
