#include "orders/inherited_replaces.hpp"

#include <ackline/sdk/error.hpp>
#include <ackline/sdk/records.hpp>

namespace ackline::runtime {
namespace {

// Past this, the oldest go: they are of several takeovers ago.
constexpr std::size_t most_inherited_bytes = 8'192;

std::string between_nuls(ackline_str id) { return sdk::cat('\0', id, '\0'); }

}  // namespace

void InheritedReplaces::restore(const ackline_chain_record& record, std::string_view stored,
                                bool inherits) {
  std::string ids(stored.substr(stored.size() - std::min(stored.size(), most_inherited_bytes)));
  for (const ackline_version& version : sdk::versions(record)) {
    if (!inherits || version.status != ACKLINE_VERSION_IN_FLIGHT ||
        sdk::view(version.order_id) == sdk::view(record.chain_id)) {
      continue;
    }
    if (const std::string id = between_nuls(version.order_id); ids.find(id) == std::string::npos)
      ids += id;
  }
  if (ids.empty()) return;
  chains_[sdk::cat(record.chain_id)].ids = std::move(ids);
  follow(record);
}

std::string_view InheritedReplaces::follow(const ackline_chain_record& record) {
  const auto found = chains_.find(sdk::view(record.chain_id));
  if (found == chains_.end()) return {};
  if (sdk::has_ended(record.state)) {
    chains_.erase(found);
    return {};
  }
  std::set<std::string, std::less<>>& awaited = found->second.awaited;
  awaited.clear();
  for (const ackline_version& version : sdk::versions(record)) {
    if (version.status == ACKLINE_VERSION_LIVE) awaited.clear();
    if (version.status == ACKLINE_VERSION_IN_FLIGHT) awaited.emplace(sdk::view(version.order_id));
  }
  return found->second.ids;
}

void InheritedReplaces::forget(std::string_view chain_id) {
  if (const auto found = chains_.find(chain_id); found != chains_.end()) chains_.erase(found);
}

bool InheritedReplaces::shows_stale_replace(const ackline_event& event) const {
  if (event.type != ACKLINE_EVENT_REPLACED) return false;
  const auto found = chains_.find(sdk::view(event.order->chain_id));
  return found != chains_.end() &&
         found->second.ids.find(between_nuls(event.order->order_id)) != std::string::npos &&
         !found->second.awaited.contains(sdk::view(event.order->order_id));
}

}  // namespace ackline::runtime
