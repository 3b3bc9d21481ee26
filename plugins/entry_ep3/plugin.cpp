// entry_ep3: carries out the runtime's commands through EP3's gRPC order entry and searches.
#include <ackline/sdk/entry_plugin.hpp>

#include "entry_ep3/client.hpp"

#include <ackline/sdk/condition.hpp>
#include <deque>
#include <mutex>
#include <thread>

namespace ackline::entry_ep3 {
namespace {

constexpr std::chrono::seconds maintenance_period(1);

class Ep3Entry {
 public:
  Ep3Entry(sdk::Config& config, const sdk::Host& host)
      : Ep3Entry(ep3::Schema::load(config), config, host) {}

  void start() {
    if (client_) sdk::fail(ACKLINE_FAILED_PRECONDITION, "order entry is already started");
    client_.emplace(settings_, codec_, host_, std::bind_front(&Ep3Entry::push, this),
                    std::bind_front(&Ep3Entry::fail, this));
    maintenance_ = std::jthread(std::bind_front(&Ep3Entry::maintain, this));
  }

  void send(const ackline_command& command) {
    if (!client_) sdk::fail(ACKLINE_FAILED_PRECONDITION, "order entry is not started");
    client_->send(command);
  }

  void poll(std::uint32_t max_completions, sdk::Deliver deliver) {
    for (std::uint32_t count = 0; count < max_completions; ++count) {
      const std::unique_ptr<CallResult> result = pop();
      if (!result) return;
      deliver(result->completion);
    }
    const std::lock_guard lock(mutex_);
    if (!results_.empty() || failure_) host_.wake();
  }

  bool connected() { return client_ && client_->connected(); }

 private:
  // The schema comes first, as the settings take every key that is left.
  Ep3Entry(ep3::Schema schema, sdk::Config& config, const sdk::Host& host)
      : host_(host),
        settings_(read_settings(config, host.base_dir())),
        codec_(std::move(schema), settings_.accounts) {
    if (!codec_.why_no_repair().empty()) host_.log(ACKLINE_LOG_WARN, codec_.why_no_repair());
  }

  void push(std::unique_ptr<CallResult> result) {
    {
      const std::lock_guard lock(mutex_);
      results_.push_back(std::move(result));
    }
    host_.wake();
  }

  void fail(const ackline_error& error) {
    {
      const std::lock_guard lock(mutex_);
      failure_ = error;
    }
    host_.wake();
  }

  // Null when none is ready. A failure is thrown once the results have been delivered.
  std::unique_ptr<CallResult> pop() {
    const std::lock_guard lock(mutex_);
    if (results_.empty()) {
      if (failure_) sdk::fail(failure_->code, "a call's result was lost: ", failure_->message);
      return nullptr;
    }
    std::unique_ptr<CallResult> result = std::move(results_.front());
    results_.pop_front();
    return result;
  }

  // On a thread of its own, so that a slow disk under the token's file delays no call.
  void maintain(const std::stop_token& stop) {
    std::mutex mutex;
    sdk::Condition sleeper;
    const std::stop_callback wake(stop, [&] {
      const std::lock_guard lock(mutex);
      sleeper.notify_all();
    });
    std::unique_lock lock(mutex);
    while (!sleeper.wait_for(lock, maintenance_period, [&] { return stop.stop_requested(); })) {
      sdk::guard(nullptr, [this] {
        std::ignore = client_->connected();  // Reconnects an idle channel.
        client_->renew_token();
      });
    }
  }

  const sdk::Host host_;
  const Settings settings_;
  Codec codec_;
  std::mutex mutex_;  // Guards the next two.
  // One for each command, and the runtime bounds the commands that are outstanding.
  std::deque<std::unique_ptr<CallResult>> results_;
  std::optional<ackline_error> failure_;
  std::optional<Client> client_;
  std::jthread maintenance_;
};

}  // namespace
}  // namespace ackline::entry_ep3

ACKLINE_DEFINE_PLUGIN(
    ACKLINE_KIND_ENTRY, "ep3", ACKLINE_VERSION,
    R"({"target":"127.0.0.1:0","accounts":["firms/F/accounts/A"],"schema":{"stand_in":true}})",
    ackline::sdk::entry_api<ackline::entry_ep3::Ep3Entry>)
