// Names the keys at which two configs differ. It gives no value, as any of them can be a secret.
#pragma once

#include <ackline/sdk/error.hpp>
#include <boost/json/value.hpp>

#include <set>
#include <vector>

namespace ackline::sdk {

// Each is a path such as "orders.dispatch.deadline_ms". A null counts as absent, and a list as one
// value.
inline std::vector<std::string> changed_keys(const boost::json::value& before,
                                             const boost::json::value& after,
                                             const std::string& path = "") {
  if (before == after) return {};
  const auto has_keys = [](const auto& side) { return side.is_object() || side.is_null(); };
  if (!has_keys(before) || !has_keys(after)) return {path};
  std::set<std::string_view> keys;
  for (const boost::json::object* side : {before.if_object(), after.if_object()}) {
    if (side == nullptr) continue;
    for (const auto& entry : *side) keys.insert(entry.key());
  }
  std::vector<std::string> paths;
  for (const std::string_view key : keys) {
    const auto child = [key](const boost::json::value& side) {
      const auto* const found = side.is_object() ? side.get_object().if_contains(key) : nullptr;
      return found != nullptr ? *found : boost::json::value();
    };
    for (std::string& each :
         changed_keys(child(before), child(after), cat(path, path.empty() ? "" : ".", key)))
      paths.push_back(std::move(each));
  }
  return paths;
}

}  // namespace ackline::sdk
