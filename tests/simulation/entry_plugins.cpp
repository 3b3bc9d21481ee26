#include "entry_plugins.hpp"

namespace ackline::simulation {

std::shared_ptr<EntryLink> EntryPlugins::link_entry(const boost::json::object& config) {
  auto link = std::make_shared<EntryLink>();
  const std::weak_ptr weak(link);
  // The kinds of its calls that have not returned, by command id.
  const auto calls = std::make_shared<std::map<std::uint64_t, std::int32_t>>();
  const auto end_call = [this, calls, life = crashes_](std::uint64_t command_id) {
    const auto call = calls->extract(command_id);
    if (call && life == crashes_) ledger_.on_return(call.mapped(), command_id);
    return !call.empty();
  };

  link->connected = false;
  timeline_.after(timeline_.chance(fault_percent) ? 1'500 * ms : timeline_.draw(0, 20) * ms,
                  [weak] {
                    if (const auto alive = weak.lock()) alive->connected = true;
                  });
  link->send = [this, weak, calls, end_call,
                accounts = config.at("accounts").as_array()](const ackline_command& command) {
    if (!survives_()) return;
    const boost::json::value account(sdk::view(command.account));
    const bool adds_or_finds =
        command.kind == ACKLINE_COMMAND_INSERT || command.kind == ACKLINE_COMMAND_SNAPSHOT;
    if (adds_or_finds && command.account.size != 0 && std::ranges::count(accounts, account) == 0)
      ledger_.violate("order entry got a call for ", command.account, ", which it was not told of");
    serving_ = weak;
    ledger_.on_command(command);
    calls->emplace(command.command_id, command.kind);
    exchange_.call(command, [weak, end_call](const ackline_completion& completion) {
      const auto alive = weak.lock();
      if (alive && end_call(completion.command_id)) alive->complete(completion);
    });
    if (fault_percent == 0 || !timeline_.chance(1)) return;
    timeline_.count("send that failed after its call left", command.clord_id);
    end_call(command.command_id);
    sdk::fail(ACKLINE_INTERNAL, "a scripted failure");
  };
  link->on_destroy = [calls, end_call] {
    while (!calls->empty()) end_call(calls->begin()->first);
  };
  return link;
}

void EntryPlugins::break_serving() {
  const auto link = serving_.lock();
  if (!link) return;
  const bool hangs = timeline_.chance(50);
  timeline_.count(hangs ? "hung entry plugin" : "failed entry plugin");
  (hangs ? link->hangs : link->fails) = true;
}

bool EntryPlugins::is_hung() const {
  const auto link = serving_.lock();
  return link && link->hangs;
}

}  // namespace ackline::simulation
