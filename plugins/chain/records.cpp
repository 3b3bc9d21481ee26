// Chains as records: queries, export and import.
#include "core.hpp"

namespace ackline::chain {
namespace {

using sdk::view;

constexpr std::size_t max_versions = 1024;

// Each of these returns what is wrong, or nothing.
std::string_view flaw_in(const ackline_version& version) {
  if (version.struct_size < sizeof version) return "a version's struct_size is too small";
  if (version.order_id.size == 0) return "a version has no order id";
  if (version.status < ACKLINE_VERSION_IN_FLIGHT || version.status > ACKLINE_VERSION_TERMINAL)
    return "a version's status is unknown";
  if (version.send_state < ACKLINE_SEND_DONE || version.send_state > ACKLINE_SEND_OUTSTANDING)
    return "a version's send state is unknown";
  if (version.qty_scaled < 0) return "a version's quantity is negative";
  return {};
}

std::string_view flaw_in_versions(const ackline_chain_record& record) {
  const auto versions = sdk::versions(record);
  for (std::size_t index = 0; index < versions.size(); ++index) {
    if (const std::string_view flaw = flaw_in(versions[index]); !flaw.empty()) return flaw;
    for (std::size_t earlier = 0; earlier < index; ++earlier) {
      if (view(versions[earlier].order_id) == view(versions[index].order_id))
        return "two versions share an id";
    }
  }
  return {};
}

std::string_view flaw_in(const ackline_chain_record& record) {
  if (record.chain_id.size == 0 || record.account.size == 0) return "it has no id or no account";
  if (record.state < ACKLINE_STATE_PENDING || record.state > ACKLINE_STATE_DONE_FOR_DAY ||
      record.state == ACKLINE_STATE_REPLACED)
    return "its state is unknown";
  if (record.version_count == 0 || record.version_count > max_versions)
    return "it needs 1 to 1024 versions";
  if (!sdk::versions(record).well_formed()) return "its versions' pointer or stride is wrong";
  if (const std::string_view flaw = flaw_in_versions(record); !flaw.empty()) return flaw;
  return contradiction_in(record);
}

bool clashes(const Store& store, const ackline_chain_record& record) {
  for (const ackline_version& version : sdk::versions(record)) {
    if (view(version.order_id) != view(record.chain_id) &&
        store.by_order_id(view(version.order_id)) != nullptr)
      return true;
  }
  const bool holds_cid = record.has_cid != 0 && !sdk::has_ended(record.state);
  return store.by_order_id(view(record.chain_id)) != nullptr ||
         store.by_exchange_id(view(record.exchange_order_id)) != nullptr ||
         (holds_cid && store.by_cid(view(record.account), record.cid) != nullptr);
}

}  // namespace

void Core::import_record(const ackline_chain_record& record) {
  if (const std::string_view flaw = flaw_in(record); !flaw.empty()) {
    sdk::fail(ACKLINE_INVALID_ARGUMENT, "cannot import chain \"", record.chain_id, "\": ", flaw);
  }
  if (clashes(store_, record)) {
    sdk::fail(ACKLINE_ALREADY_EXISTS, "cannot import chain \"", record.chain_id,
              "\": another chain has one of its ids");
  }
  cancels_wanted_ = cancels_wanted_ || record.cancel_wanted != 0;
  update_exposure(store_.add(record));
}

void Core::drop_record(std::string_view chain_id) {
  Chain* const chain = store_.by_order_id(chain_id);
  if (chain != nullptr && chain->id() == chain_id) store_.drop(*chain);
}

Chain* Core::select_one(const ackline_chain_query& query) const {
  if (query.order_id.size != 0) return store_.by_order_id(view(query.order_id));
  if (query.exchange_order_id.size != 0)
    return store_.by_exchange_id(view(query.exchange_order_id));
  return query.has_cid != 0 ? store_.by_cid(view(query.account), query.cid) : nullptr;
}

void Core::visit(const ackline_chain_query& query, ackline_record_visitor visit,
                 void* context) const {
  const std::string_view account = view(query.account);
  const auto offer = [&](const Chain& chain) {
    return (!account.empty() && view(chain.account) != account) || visit(context, &chain) == 0;
  };
  switch (query.select) {
    case ACKLINE_SELECT_ONE:
      if (const Chain* const chain = select_one(query)) offer(*chain);
      return;
    case ACKLINE_SELECT_OVERDUE:
      for (const Chain* const chain : store_.unsettled()) {
        if (chain->overdue(query.before_unix_ns) && !offer(*chain)) return;
      }
      return;
    case ACKLINE_SELECT_ALL:
      if (!Store::each_of(store_.closed(),
                          [&](const Chain& chain) { return chain.forgotten || offer(chain); })) {
        return;
      }
      [[fallthrough]];
    case ACKLINE_SELECT_OPEN:
      account.empty() ? store_.each_open(offer) : Store::each_of(store_.open_of(account), offer);
      return;
    default: sdk::fail(ACKLINE_UNIMPLEMENTED, "unknown selection ", query.select);
  }
}

}  // namespace ackline::chain
