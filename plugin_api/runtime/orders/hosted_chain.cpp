#include "orders/hosted_chain.hpp"

#include <ackline/sdk/restart.hpp>
#include <utility>

namespace ackline::runtime {

template <class Value, void (HostedChain::Listener::*method)(const Value&)>
void HostedChain::relay(void* context, const Value* value) noexcept {
  Listener* const listener = static_cast<HostedChain*>(context)->listener_;
  if (listener == nullptr) return;
  sdk::ErrorSlot error;
  const ackline_status status =
      sdk::guard(&error, [&] { (listener->*method)(sdk::whole(value, "the chain's output")); });
  if (status != ACKLINE_OK) listener->latch(error.message);
}

ackline_status HostedChain::relay_exposure(void* context,
                                           const ackline_exposure* exposure) noexcept {
  HostedChain& self = *static_cast<HostedChain*>(context);
  ackline_status answer = ACKLINE_OK;
  sdk::ErrorSlot error;
  const ackline_status status = sdk::guard(&error, [&] {
    const ackline_exposure& checked = sdk::whole(exposure, "ackline_exposure");
    if (self.listener_ != nullptr) {
      answer = self.listener_->on_exposure(checked);
    } else {
      self.withheld_.emplace_back(checked);
    }
  });
  if (status == ACKLINE_OK) return answer;
  if (self.listener_ != nullptr) self.listener_->latch(error.message);
  self.lost_exposure_ = true;
  return status;
}

HostedChain::HostedChain(const Loader& loader, const std::string& name)
    : sink_{sizeof sink_,
            this,
            relay<ackline_event, &Listener::on_event>,
            relay<ackline_command, &Listener::on_command>,
            relay<ackline_reply, &Listener::on_reply>,
            relay_exposure,
            relay<ackline_chain_record, &Listener::on_changed>},
      instance_(loader.chain(name, sink_)),
      api_(instance_.table()) {}

void HostedChain::serve(Listener* listener) {
  listener_ = listener;
  if (listener == nullptr) return;
  for (const Owned<ackline_exposure>& exposure : std::exchange(withheld_, {}))
    listener->on_exposure(*exposure);
}

// ABI 1.0 gave INTERNAL no such meaning.
bool HostedChain::reports_broken_invariant(ackline_status status) const noexcept {
  return status == ACKLINE_INTERNAL && module().plugin->abi_minor != 0 && listener_ != nullptr;
}

template <class Function, class... Arguments>
ackline_status HostedChain::call(bool must_not_fail, sdk::ErrorSlot& error, Function function,
                                 Arguments... arguments) {
  in_call_ = true;
  const ackline_status status = function(instance_.get(), arguments..., &error);
  in_call_ = false;
  if (listener_ == nullptr) return status;
  if (must_not_fail ? status != ACKLINE_OK : reports_broken_invariant(status))
    listener_->latch(error.message);
  listener_->on_call_end();
  return status;
}

sdk::Refusal HostedChain::submit(const ackline_request& request, std::int64_t now_unix_ns,
                                 sdk::ErrorSlot& error) {
  sdk::Refusal refusal;
  refusal.status = call(false, error, api_.submit, &request, now_unix_ns, &refusal.reject_reason);
  if (refusal) refusal.message = error.message;
  return refusal;
}

// Nothing repeats a completion, so any failure here loses it.
ackline_status HostedChain::complete(const ackline_command& command,
                                     const ackline_completion& completion,
                                     std::int64_t now_unix_ns) {
  ackline_status reply_status = sdk::reply_status(completion);
  sdk::ErrorSlot error;
  call(true, error, api_.complete, &command, &completion, now_unix_ns, &reply_status);
  return reply_status;
}

void HostedChain::apply(const ackline_execution& execution, std::int64_t now_unix_ns) {
  sdk::ErrorSlot error;
  error.check(call(false, error, api_.apply_execution, &execution, now_unix_ns));
}

void HostedChain::apply(const ackline_cancel_reject& reject, std::int64_t now_unix_ns) {
  sdk::ErrorSlot error;
  error.check(call(false, error, api_.apply_cancel_reject, &reject, now_unix_ns));
}

bool HostedChain::reconcile(const ackline_finding& finding, std::int64_t now_unix_ns) {
  std::uint8_t differs = 0;
  sdk::ErrorSlot error;
  error.check(call(false, error, api_.reconcile, &finding, now_unix_ns, &differs));
  return differs != 0;
}

void HostedChain::tick(std::int64_t now_unix_ns) {
  sdk::ErrorSlot error;
  const ackline_status status = call(false, error, api_.tick, now_unix_ns);
  if (!reports_broken_invariant(status)) error.check(status);
}

ackline_status HostedChain::import_record(const ackline_chain_record& record,
                                          sdk::ErrorSlot& error) {
  return api_.import_record(instance_.get(), &record, &error);
}

ackline_status HostedChain::restore_record(const ackline_chain_record& stored,
                                           std::int64_t now_unix_ns, sdk::ErrorSlot& error) {
  if (api_.restore_record != nullptr)
    return api_.restore_record(instance_.get(), &stored, now_unix_ns, &error);
  // A chain of ABI 1.0 expects this done for it.
  return import_record(sdk::RestartedRecord(stored, now_unix_ns).get(), error);
}

void HostedChain::drop_record(std::string_view chain_id) {
  sdk::ErrorSlot error;
  error.check(api_.drop_record(instance_.get(), sdk::str(chain_id), &error));
}

std::string HostedChain::awaiting_exchange_id(std::string_view clord_id) const {
  std::string chain_id;
  for (const std::string_view id :
       {clord_id, clord_id.substr(0, clord_id.rfind(sdk::cancel_infix))}) {
    with(id, [&chain_id](const ackline_chain_record& record) {
      if (record.exchange_order_id.size == 0) chain_id = sdk::view(record.chain_id);
    });
    if (!chain_id.empty()) break;
  }
  return chain_id;
}

}  // namespace ackline::runtime
