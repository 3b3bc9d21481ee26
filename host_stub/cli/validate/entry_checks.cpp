// An entry plugin's completions, wake-ups and health. Its server need not be reachable. The config
// may name a real exchange, so no check ever sends a place, a replace or a cancel.
#include <ackline/entry.h>
#include <ackline/sdk/clock.hpp>
#include <ackline/sdk/visitor.hpp>

#include <atomic>
#include <cstdint>
#include <map>
#include <set>
#include <thread>

#include "harness.hpp"

namespace ackline::validate {
namespace {

constexpr std::int32_t unknown_command_kind = 99;
// Long enough for a plugin's threads to do what they should not.
constexpr std::chrono::milliseconds settling_time(200);

// Whether the condition came true in time.
bool eventually(std::int64_t timeout_ns, const std::function<bool()>& condition) {
  for (const std::int64_t end_ns = sdk::monotonic_ns() + timeout_ns; !condition();) {
    if (sdk::monotonic_ns() > end_ns) return false;
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
  }
  return true;
}

ackline_command command_of(std::int32_t kind, std::uint64_t command_id) {
  auto command = sdk::sized<ackline_command>();
  command.kind = kind;
  command.command_id = command_id;
  command.clord_id = page_guarded("ackline-validate");
  return command;
}

// One started instance, and the completions that it has delivered.
struct Entry {
  struct Outcome {
    ackline_status status;
    bool not_sent;
  };

  explicit Entry(const Subject& subject)
      : api(*static_cast<const ackline_entry_api*>(subject.plugin.api)), host(host_for(subject)) {
    host.context = this;
    host.wake = [](void* self) { static_cast<Entry*>(self)->woken = true; };
    require_ok("create", [&](ackline_error* error) {
      return api.create(page_guarded(subject.config), &host, &handle, error);
    });
    require_ok("start", [&](ackline_error* error) { return api.start(handle, error); });
  }
  ~Entry() { destroy(); }
  Entry(const Entry&) = delete;
  Entry& operator=(const Entry&) = delete;

  void destroy() {
    if (handle != nullptr) api.destroy(std::exchange(handle, nullptr));
  }

  [[nodiscard]] Call sending(const ackline_command* command) const {
    return [this, command](ackline_error* error) { return api.send(handle, command, error); };
  }

  void send(std::int32_t kind, std::uint64_t command_id) {
    const ackline_command command = command_of(kind, command_id);
    require_ok("send", sending(&command));
    outstanding.insert(command_id);
  }

  void poll(std::uint32_t max_completions) {
    std::uint32_t count = 0;
    sdk::visit_each<ackline_completion>(
        [&](auto visitor, void* context, ackline_error*) {
          require_ok("poll", [&](ackline_error* error) {
            return api.poll(handle, max_completions, visitor, context, error);
          });
          return ACKLINE_OK;
        },
        [&](const ackline_completion& completion) {
          require(++count <= max_completions, "poll gave more than max_completions");
          require(outstanding.erase(completion.command_id) == 1, "command ", completion.command_id,
                  " was completed twice, or was never sent");
          outcomes[completion.command_id] = {completion.status, completion.not_sent != 0};
        });
  }

  // Polls only after a wake, as the runtime may. Then it looks for completions that are not due.
  void await_completions(std::int64_t timeout_ns, std::uint32_t max_completions = 16) {
    const bool in_time = eventually(timeout_ns, [&] {
      if (woken.exchange(false)) poll(max_completions);
      return outstanding.empty();
    });
    const std::size_t unannounced = outstanding.size();
    std::this_thread::sleep_for(settling_time);
    poll(max_completions);
    require(outstanding.size() == unannounced, "a completion was ready, but wake was not called");
    require(in_time, "a command was never completed");
  }

  [[nodiscard]] bool connected() const {
    auto health = sdk::sized<ackline_entry_health>();
    require(api.health(handle, &health) == ACKLINE_OK, "health failed");
    return health.connected != 0;
  }

  const ackline_entry_api& api;
  ackline_host host;
  ackline_entry* handle = nullptr;
  std::atomic<bool> woken = false;
  std::set<std::uint64_t> outstanding;
  std::map<std::uint64_t, Outcome> outcomes;
};

// For a command that needs no network.
constexpr std::int64_t local_timeout_ns = 2 * sdk::second_ns;

void entry_lifecycle(const Subject& subject) {
  Entry entry(subject);
  entry.poll(16);
  require(!entry.connected() || !subject.has_closed_port,
          "health says connected, though its server is a closed port");
  entry.send(ACKLINE_COMMAND_LOOKUP, 1);
  entry.await_completions(sdk::day_ns);  // Its deadline is not known, so --timeout is the limit.
  require(!subject.has_closed_port || entry.outcomes[1].status != ACKLINE_OK,
          "a lookup succeeded, though its server is a closed port");

  entry.send(ACKLINE_COMMAND_LOOKUP, 2);
  entry.destroy();
  entry.woken = false;
  std::this_thread::sleep_for(settling_time);
  require(!entry.woken, "wake was called after destroy");
}

void unknown_command(const Subject& subject) {
  Entry entry(subject);
  entry.send(unknown_command_kind, 1);
  entry.await_completions(local_timeout_ns);
  const Entry::Outcome outcome = entry.outcomes[1];
  require(outcome.status == ACKLINE_UNIMPLEMENTED, "an unknown kind of command gave ",
          sdk::status_name(outcome.status), ", not Unimplemented");
  require(outcome.not_sent, "the completion of an unknown kind of command lacks not_sent");
}

void poll_budget(const Subject& subject) {
  Entry entry(subject);
  for (std::uint64_t id = 1; id <= 10; ++id) entry.send(unknown_command_kind, id);
  std::this_thread::sleep_for(settling_time);
  entry.await_completions(local_timeout_ns, 3);
}

void entry_struct_sizes(const Subject& subject) {
  Entry entry(subject);
  require_refused("a short ackline_command",
                  entry.sending(shortened(command_of(unknown_command_kind, 1))));
  const Longer command(command_of(unknown_command_kind, 2));
  require_ok("send with a long ackline_command", entry.sending(&command.value));
  entry.outstanding.insert(2);
  entry.await_completions(local_timeout_ns);

  constexpr std::uint32_t size_alone = sizeof(std::uint32_t);
  require(
      entry.api.health(entry.handle, shortened(ackline_entry_health{}, size_alone)) != ACKLINE_OK,
      "a short ackline_entry_health was not refused");
  Longer<ackline_entry_health> health;
  require(entry.api.health(entry.handle, &health.value) == ACKLINE_OK && health.intact(),
          "a long ackline_entry_health was refused, or its size or tail changed");
}

}  // namespace

std::vector<Check> entry_checks() {
  return {{"lifecycle", entry_lifecycle},
          {"unknown command", unknown_command},
          {"poll budget", poll_budget},
          {"struct sizes", entry_struct_sizes}};
}

}  // namespace ackline::validate
