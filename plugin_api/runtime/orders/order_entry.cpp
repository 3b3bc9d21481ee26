#include "orders/order_entry.hpp"

#include <ackline/sdk/visitor.hpp>
#include <algorithm>

#include "support/invariant.hpp"
#include "support/signals.hpp"

namespace ackline::runtime {

HostedEntry::HostedEntry(const Loader& loader, const std::string& name)
    : instance(loader.entry(name)), accounts(loader.settings().entry_accounts) {
  const SignalsBlocked blocked;
  sdk::ErrorSlot error;
  const ackline_status status = instance.api->start(instance.get(), &error);
  if (status != ACKLINE_OK)
    sdk::fail(status, instance.module.stem, " failed to start: ", error.message);
}

bool HostedEntry::connected() const {
  auto health = sdk::sized<ackline_entry_health>();
  return instance.api->health(instance.get(), &health) == ACKLINE_OK && health.connected != 0;
}

OrderEntry::OrderEntry(Services& services, std::unique_ptr<HostedEntry> plugin)
    : services_(services) {
  if (plugin) {
    switch_to(std::move(plugin));
  } else if (services.callbacks().on_command == nullptr) {
    sdk::fail(ACKLINE_INVALID_ARGUMENT,
              "a host with a chain needs on_command, or an \"entry\" plugin in its config");
  }
}

void OrderEntry::send(const ackline_command& command) {
  if (!has_plugin()) {
    const ackline_runtime_options& host = services_.callbacks();
    return host.on_command(host.context, &command);
  }
  if (!serving_) return fail_call({command.command_id, true, "never sent: order entry is latched"});
  serving_->outstanding.insert(command.command_id);
  sdk::ErrorSlot error;
  if (serving_->instance.api->send(serving_->instance.get(), &command, &error) == ACKLINE_OK)
    return;
  // It may have failed after the call left, so the order must not be reported as dead.
  serving_->outstanding.erase(command.command_id);
  services_.host().log(ACKLINE_LOG_ERROR, module_.stem, " failed to send a call: ", error.message);
  fail_call({command.command_id, false, error.message});
}

void OrderEntry::fail_call(FailedCall call) {
  failed_calls_.push_back(std::move(call));
  services_.wake();
}

void OrderEntry::poll(std::uint32_t max_completions, const Complete& complete) {
  if (retiring_ && take_completions(*retiring_, max_completions, complete)) retire();
  if (serving_) latch_ = take_completions(*serving_, max_completions, complete);
  if (serving_ && latch_) {
    services_.host().log(ACKLINE_LOG_ERROR,
                         "no order or cancel can leave until an operator runs: ackline ctl swap "
                         "entry ",
                         module_.name);
    drop(std::move(serving_), "the entry plugin failed during the call");
  }
  for (const FailedCall& call : std::exchange(failed_calls_, {})) {
    auto completion = sdk::sized<ackline_completion>();
    completion.status = ACKLINE_UNAVAILABLE;
    completion.command_id = call.command_id;
    completion.not_sent = call.not_sent;
    completion.message = sdk::str(call.message);
    complete(completion);
  }
}

std::optional<Latch> OrderEntry::take_completions(HostedEntry& plugin, std::uint32_t most,
                                                  const Complete& complete) {
  const EntryInstance& instance = plugin.instance;
  sdk::ErrorSlot error;
  const ackline_status status = sdk::guard(&error, [&] {
    sdk::visit_each<ackline_completion>(
        [&](auto visitor, void* context, ackline_error* failure) {
          return instance.api->poll(instance.get(), most, visitor, context, failure);
        },
        [&](const ackline_completion& completion) {
          if (plugin.outstanding.erase(completion.command_id) == 0) {
            sdk::fail(ACKLINE_INTERNAL, "it completed command ", completion.command_id,
                      ", which is not outstanding");
          }
          complete(completion);
        });
  });
  if (status == ACKLINE_OK) return std::nullopt;
  services_.host().log(ACKLINE_LOG_ERROR, instance.module.stem, " has failed: ", error.message);
  return Latch{status, error.message, {}};
}

void OrderEntry::switch_to(std::unique_ptr<HostedEntry> successor) {
  require(!retiring_, "one entry plugin retires at a time");
  module_ = successor->instance.module;
  accounts_ = successor->accounts;
  retiring_ = std::exchange(serving_, std::move(successor));
  latch_.reset();
}

void OrderEntry::retire() {
  if (retiring_) drop(std::move(retiring_), "the entry plugin was swapped during the call");
}

// Its calls may have reached the exchange. The feed or a lookup settles them, as after a timeout.
void OrderEntry::drop(std::unique_ptr<HostedEntry> plugin, std::string_view why) {
  std::vector<std::uint64_t> command_ids(plugin->outstanding.begin(), plugin->outstanding.end());
  std::ranges::sort(command_ids);
  for (const std::uint64_t command_id : command_ids)
    fail_call({command_id, false, std::string(why)});
  services_.discard(std::move(plugin));
}

}  // namespace ackline::runtime
