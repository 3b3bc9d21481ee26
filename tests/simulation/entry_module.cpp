// An entry plugin whose behaviour the test program scripts.
#include <bit>

#include "scripted_entry.hpp"

namespace ackline::simulation {
namespace {

class Entry {
 public:
  Entry(sdk::Config& config, const sdk::Host& host) {
    auto* const source = std::bit_cast<EntrySource*>(config.integer("source", 0, 1, INT64_MAX));
    link_ = source->link_entry(config.rest());
    link_->host = host;
  }
  ~Entry() {
    link_->host = {};
    link_->on_destroy();
  }
  Entry(const Entry&) = delete;
  Entry& operator=(const Entry&) = delete;

  void start() {}
  void send(const ackline_command& command) { link_->send(command); }
  [[nodiscard]] bool connected() const { return link_->connected; }

  void poll(std::uint32_t max_completions, sdk::Deliver deliver) {
    if (link_->fails) sdk::fail(ACKLINE_INTERNAL, "a scripted failure");
    if (link_->hangs) return;
    for (; max_completions != 0 && !link_->returned.empty(); --max_completions) {
      deliver(link_->returned.front().completion);
      link_->returned.pop_front();
    }
    if (!link_->returned.empty()) link_->host.wake();
  }

 private:
  std::shared_ptr<EntryLink> link_;
};

}  // namespace
}  // namespace ackline::simulation

ACKLINE_DEFINE_PLUGIN(ACKLINE_KIND_ENTRY, "scripted", "0", nullptr,
                      ackline::sdk::entry_api<ackline::simulation::Entry>)
