#include "orders/halts.hpp"

#include <ackline/sdk/config.hpp>
#include <boost/json/serialize.hpp>

namespace ackline::runtime {

std::string Halt::title() const {
  if (kind() == "all") return "all";
  const bool has_id = !account_id.empty() && account_id != account;
  return sdk::cat(kind(), ' ', symbol, has_id ? sdk::cat(account_id, " (", account, ')') : account);
}

void Halts::restore(std::string_view stored) {
  if (stored.empty()) return;
  sdk::Config keys(sdk::parse_object(stored, "the journal's halts"), "", "");
  for (sdk::Config& each : keys.sections("halts")) {
    Halt& halt = halts_.emplace_back();
    const std::string kind = each.choice("kind", {"all", "account", "symbol"});
    if (kind != "all") (kind == "account" ? halt.account : halt.symbol) = each.text("name");
    halt.account_id = each.text("id", "");
    halt.since_unix_ns = each.integer("since_unix_ns", 0, INT64_MIN, INT64_MAX);
  }
}

void Halts::add(const Halt& halt) {
  if (!has(halt)) halts_.push_back(halt);
}

void Halts::remove(const Halt& halt) {
  std::erase_if(halts_, [&](const Halt& each) { return each.has_target_of(halt); });
}

bool Halts::has(const Halt& halt) const noexcept {
  return std::ranges::any_of(halts_, [&](const Halt& each) { return each.has_target_of(halt); });
}

boost::json::array Halts::describe() const {
  boost::json::array list;
  for (const Halt& halt : halts_) {
    list.push_back(boost::json::object{{"kind", halt.kind()},
                                       {"name", halt.account + halt.symbol},
                                       {"id", halt.account_id},
                                       {"since_unix_ns", halt.since_unix_ns}});
  }
  return list;
}

std::string Halts::encode() const {
  return boost::json::serialize(boost::json::object{{"halts", describe()}});
}

}  // namespace ackline::runtime
