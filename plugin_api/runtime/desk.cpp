#include "desk.hpp"

#include <ackline/sdk/ghost.hpp>

#include "codec.hpp"

namespace ackline::runtime {
namespace {

using sdk::Refusal;
using sdk::str;
using sdk::view;

constexpr bool makes_version(std::int32_t request_kind) noexcept {
  return request_kind == ACKLINE_REQUEST_PLACE || request_kind == ACKLINE_REQUEST_REPLACE;
}

}  // namespace

Desk::Desk(Services& services, const OrderSettings& settings, Journal* journal, Counters& counters,
           std::unique_ptr<HostedChain> chain)
    : services_(services),
      settings_(settings),
      journal_(journal),
      counters_(counters),
      chain_(std::move(chain)) {
  if (services.callbacks().on_command == nullptr)
    sdk::fail(ACKLINE_INVALID_ARGUMENT, "a host with a chain needs on_command");
  const sdk::Host& host = services.host();
  std::size_t kind = ACKLINE_REQUEST_PLACE;
  for (const std::string_view request : {"place", "replace", "cancel", "cancel_all"}) {
    to_exchange_ms_[kind++] =
        host.metric(ACKLINE_METRIC_LATENCY, "og_ws_order_to_ep3_ms",
                    "From reading a request to calling the exchange", {{"request", request}});
  }
  const auto ack = [&host](std::string_view request, std::string_view result) {
    return host.metric(ACKLINE_METRIC_LATENCY, "og_ws_order_to_ep3_ack_ms",
                       "From reading a request to applying the execution that answers it",
                       {{"request", request}, {"result", result}});
  };
  place_accepted_ms_ = ack("place", "accepted");
  place_rejected_ms_ = ack("place", "rejected");
  replace_accepted_ms_ = ack("replace", "accepted");
  chain_->serve(this);
}

// Its executions would be filtered out, so it would never fill or end.
void Desk::check_account(const ackline_chain_record& record) const {
  if (sdk::has_ended(record.state) || settings_.accounts.contains(view(record.account))) return;
  sdk::fail(ACKLINE_FAILED_PRECONDITION, "order ", record.chain_id, " is open, but its account ",
            record.account, " is not among the configured accounts");
}

void Desk::restore(const std::vector<std::string>& stored_chains) {
  const std::int64_t now_unix_ns = services_.now().unix_ns;
  std::deque<DecodedChain> closed;
  for (const std::string& bytes : stored_chains) {
    DecodedChain& stored = closed.emplace_back(bytes);
    ackline_chain_record& record = stored.record;
    check_account(record);
    // Any RPC may have left just before the stop, so the wait for its answer starts again.
    for (ackline_version& version : stored.versions) {
      version.sent_unix_ns = now_unix_ns;
      if (version.status == ACKLINE_VERSION_IN_FLIGHT) version.presumed = 1;
    }
    const bool ended = sdk::has_ended(record.state);
    if (record.owner != 0 && (!ended || sdk::may_be_ghost(record))) record.cancel_wanted = 1;
    if (record.cancel_sent_unix_ns != 0)
      record.cancel_sent_unix_ns = record.cancel_wanted != 0 ? 0 : now_unix_ns;
    record.owner = 0;
    if (ended) continue;
    chain_->call(&ackline_chain_api::import_record, &record);
    closed.pop_back();
  }
  // The journal remembers for longer than the chain does, so late news of a forgotten order can
  // leave it there twice. The open one counts.
  for (const DecodedChain& stored : closed) {
    sdk::ErrorSlot error;
    const ackline_status status =
        chain_->api().import_record(chain_->get(), &stored.record, &error);
    if (status != ACKLINE_ALREADY_EXISTS) error.check(status);
  }
}

void Desk::seed(const ackline_chain_record& record) {
  check_account(record);
  chain_->call(&ackline_chain_api::import_record, &record);
  on_changed(record);
}

std::size_t Desk::hand_over(std::unique_ptr<HostedChain>& successor, bool dry_run) {
  std::size_t exported = 0;
  chain_->each(selecting(ACKLINE_SELECT_ALL), [&](const ackline_chain_record& record) {
    successor->call(&ackline_chain_api::import_record, &record);
    exported += sdk::has_ended(record.state) ? 0 : 1;
  });
  std::size_t imported = 0;
  successor->each(selecting(ACKLINE_SELECT_OPEN),
                  [&imported](const ackline_chain_record&) { ++imported; });
  if (imported != exported)
    sdk::fail(ACKLINE_DATA_LOSS, "it was given ", exported, " open chains, but holds ", imported);
  if (!dry_run) {
    chain_->serve(nullptr);
    chain_.swap(successor);
    chain_->serve(this);
  }
  return exported;
}

Refusal Desk::vet_price(ackline_str symbol, std::int64_t price_scaled) const {
  if (settings_.ticks_scaled.empty()) return {};
  const auto tick = settings_.ticks_scaled.find(view(symbol));
  if (tick == settings_.ticks_scaled.end())
    return {ACKLINE_INVALID_ARGUMENT, "unknown symbol", ACKLINE_REJECT_UNKNOWN_SYMBOL};
  if (price_scaled % tick->second == 0) return {};
  return {ACKLINE_INVALID_ARGUMENT, "the price is not a multiple of the tick",
          ACKLINE_REJECT_INVALID_PRICE_INCREMENT};
}

Refusal Desk::vet(const ackline_request& request) const {
  if (!settings_.accounts.contains(view(request.account)))
    return {ACKLINE_INVALID_ARGUMENT, "the account is not one of this host's"};
  // Cancels have room of their own. A cancel-all is bounded by the open orders.
  const std::size_t room = settings_.max_commands * (makes_version(request.kind) ? 1 : 2);
  if (outstanding_.size() >= room && request.kind != ACKLINE_REQUEST_CANCEL_ALL) {
    return {ACKLINE_RESOURCE_EXHAUSTED, "too many calls to the exchange are outstanding"};
  }
  if (request.kind == ACKLINE_REQUEST_PLACE) return vet_price(request.symbol, request.price_scaled);
  Refusal refusal;
  if (request.kind == ACKLINE_REQUEST_REPLACE && (request.set & ACKLINE_SET_PRICE) != 0) {
    ackline_chain_query target = selecting(ACKLINE_SELECT_ONE);
    target.account = request.account;
    target.order_id = request.target_id;
    target.cid = request.cid;
    target.has_cid = request.has_cid;
    chain_->each(target, [&](const ackline_chain_record& record) {
      if (!sdk::has_ended(record.state)) refusal = vet_price(record.symbol, request.price_scaled);
    });
  }
  return refusal;
}

ackline_status Desk::submit(const ackline_request& request, std::string_view not_ready,
                            ackline_error* error) {
  if (makes_version(request.kind) && !not_ready.empty())
    return sdk::report(error, ACKLINE_UNAVAILABLE, not_ready);
  sdk::ErrorSlot failure;
  Refusal refusal = vet(request);
  if (!refusal) {
    if (journal_ != nullptr && makes_version(request.kind))
      admission_ticket_ = journal_->expedite();
    refusal.status = chain_->api().submit(chain_->get(), &request, services_.now().unix_ns,
                                          &refusal.reject_reason, &failure);
    if (!refusal) return ACKLINE_OK;
    refusal.message = failure.message;
  }
  if (request.kind == ACKLINE_REQUEST_PLACE && refusal.reject_reason != 0 &&
      request.order_id.size != 0) {
    announce_refusal(request, refusal.reject_reason, refusal.message);
  }
  return sdk::report(error, refusal.status, refusal.message);
}

void Desk::announce_refusal(const ackline_request& place, std::int32_t reject_reason,
                            std::string_view text) {
  auto order = sdk::sized<ackline_order>();
  order.state = ACKLINE_STATE_REJECTED;
  order.order_id = order.chain_id = place.order_id;
  order.account = place.account;
  order.user = place.user;
  order.symbol = place.symbol;
  order.tag = place.tag;
  order.text = str(text);
  order.cid = place.cid;
  order.has_cid = place.has_cid;
  order.price_scaled = place.price_scaled;
  order.qty_scaled = place.qty_scaled;
  order.received_unix_ns = place.received_unix_ns;
  order.side = place.side;
  order.time_in_force = place.time_in_force;
  order.reprice = place.reprice;
  order.post_only = place.post_only;
  order.reject_reason = reject_reason;

  const std::string id = sdk::cat(place.order_id, ":rejected");
  auto event = sdk::sized<ackline_event>();
  event.type = ACKLINE_EVENT_REJECTED;
  event.id = str(id);
  event.order = &order;
  event.text = order.text;
  event.reject_reason = reject_reason;
  event.event_unix_ns = services_.now().unix_ns;
  event.stamp = place.stamp;
  on_event(event);
}

void Desk::complete(const ackline_completion& completion) {
  const auto entry = outstanding_.find(completion.command_id);
  if (entry == outstanding_.end())
    sdk::fail(ACKLINE_NOT_FOUND, "command ", completion.command_id, " is not outstanding");
  const Outstanding sent = std::move(entry->second);
  outstanding_.erase(entry);

  auto command = sdk::sized<ackline_command>();
  command.kind = sent.kind;
  command.chain_id = {sent.chain_id.data(), sent.chain_id.size()};
  command.clord_id = {sent.clord_id.data(), sent.clord_id.size()};
  auto reply = sdk::sized<ackline_reply>();
  reply.status = sdk::reply_status(completion);
  sdk::ErrorSlot error;
  const ackline_status status = chain_->api().complete(
      chain_->get(), &command, &completion, services_.now().unix_ns, &reply.status, &error);
  reply.request_id = sent.request_id;
  if (sent.kind != ACKLINE_COMMAND_CANCEL) reply.order_id = command.clord_id;
  if (reply.status != ACKLINE_OK) reply.message = completion.message;
  if (reply.request_id != 0) on_reply(reply);
  error.check(status);
}

void Desk::apply(const ackline_batch& batch, std::int64_t arrival_monotonic_ns) {
  const std::int64_t now_unix_ns = services_.now().unix_ns;
  const ackline_chain_api& api = chain_->api();
  sdk::ErrorSlot error;
  ackline_status failure = ACKLINE_OK;
  const auto note = [&failure](ackline_status status) {
    failure = status != ACKLINE_OK ? status : failure;
  };
  arrival_monotonic_ns_ = arrival_monotonic_ns;
  for (const ackline_execution& execution : sdk::executions(batch)) {
    if (settings_.accounts.contains(view(execution.account)))
      note(api.apply_execution(chain_->get(), &execution, now_unix_ns, &error));
  }
  for (const ackline_cancel_reject& reject : sdk::cancel_rejects(batch)) {
    note(api.apply_cancel_reject(chain_->get(), &reject, now_unix_ns, &error));
  }
  arrival_monotonic_ns_ = 0;
  error.check(failure);
}

void Desk::tick() { chain_->call(&ackline_chain_api::tick, services_.now().unix_ns); }

void Desk::on_event(const ackline_event& told) {
  sdk::whole(told.order, "an event's order");
  ackline_event event = told;
  event.struct_size = sizeof event;
  event.arrival_monotonic_ns = arrival_monotonic_ns_;
  event.sequence = ++counters_.sequence;
  restated_ = restated_ || event.type == ACKLINE_EVENT_RESTATED;
  if (event.stamp.session != 0 && arrival_monotonic_ns_ != 0) record_ack(event);
  if (journal_ != nullptr) journal_->put_event(event);
  const ackline_runtime_options& host = services_.callbacks();
  if (host.on_event != nullptr) host.on_event(host.context, &event);
}

void Desk::record_ack(const ackline_event& event) const {
  const double elapsed_ms = to_ms(services_.now().monotonic_ns - event.stamp.read_monotonic_ns);
  if (event.type == ACKLINE_EVENT_ACCEPTED) place_accepted_ms_.record(elapsed_ms);
  if (event.type == ACKLINE_EVENT_REJECTED) place_rejected_ms_.record(elapsed_ms);
  if (event.type == ACKLINE_EVENT_REPLACED) replace_accepted_ms_.record(elapsed_ms);
}

void Desk::on_command(const ackline_command& asked) {
  ackline_command command = asked;
  command.struct_size = sizeof command;
  command.command_id = ++counters_.command_id;
  const auto id_of = [](ackline_str text) { return Id(text.data, text.data + text.size); };
  outstanding_.emplace(command.command_id,
                       Outstanding{command.kind, command.request_id, id_of(command.chain_id),
                                   id_of(command.clord_id)});
  // A cancel adds no risk, so it waits for nothing. Every version is in the latest admission's
  // commit.
  if (command.kind == ACKLINE_COMMAND_CANCEL || journal_ == nullptr ||
      (gated_.empty() && journal_->committed(admission_ticket_))) {
    send(command);
  } else {
    gated_.push_back({admission_ticket_, Owned(command)});
  }
}

void Desk::release() {
  while (!gated_.empty() && (journal_->committed(gated_.front().ticket) || !journal_->healthy())) {
    const Gated gated = std::move(gated_.front());
    gated_.pop_front();
    if (journal_->committed(gated.ticket)) {
      send(*gated.command);
      continue;
    }
    auto refused = sdk::sized<ackline_completion>();
    refused.status = ACKLINE_UNAVAILABLE;
    refused.command_id = gated.command->command_id;
    refused.not_sent = 1;
    refused.message = str("the journal cannot write");
    complete(refused);
  }
}

void Desk::send(const ackline_command& command) {
  if (const auto kind = static_cast<std::size_t>(command.request_kind);
      command.stamp.session != 0 && kind < to_exchange_ms_.size()) {
    to_exchange_ms_[kind].record(
        to_ms(services_.now().monotonic_ns - command.stamp.read_monotonic_ns));
  }
  const ackline_runtime_options& host = services_.callbacks();
  host.on_command(host.context, &command);
}

void Desk::on_reply(const ackline_reply& reply) {
  const ackline_runtime_options& host = services_.callbacks();
  if (host.on_reply != nullptr) host.on_reply(host.context, &reply);
}

ackline_status Desk::on_exposure(const ackline_exposure& exposure) {
  const ackline_runtime_options& host = services_.callbacks();
  return host.on_exposure != nullptr ? host.on_exposure(host.context, &exposure) : ACKLINE_OK;
}

void Desk::on_changed(const ackline_chain_record& record) {
  if (sdk::has_ended(record.state) && record.exchange_order_id.size != 0 &&
      !sdk::may_be_ghost(record)) {
    ended_.note(view(record.exchange_order_id));
  }
  if (journal_ != nullptr) journal_->put_chain(record);
}

}  // namespace ackline::runtime
