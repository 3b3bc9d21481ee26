// Each execution is received once, in order and exactly; each version is answered once.
#include "checker.hpp"

#include <ackline/sdk/error.hpp>

#include <map>
#include <set>
#include <unordered_map>

namespace ackline::rig {
namespace {

constexpr std::size_t max_problems = 20;

bool answers_a_version(const Report& report) {
  return report.type == "n" || report.type == "j" || report.type == "r" ||
         (report.type == "e" && !report.order_id.empty());
}

bool agree(const Report& execution, const Report& event) {
  const auto terms = [](const Report& r) {
    return std::tie(r.type, r.account, r.symbol, r.trade_id, r.price_scaled, r.qty_scaled,
                    r.cum_qty_scaled, r.last_price_scaled, r.last_qty_scaled);
  };
  // The exchange names a canceled order by the cancel's own id.
  return terms(execution) == terms(event) &&
         (execution.type == "c" || execution.order_id == event.order_id);
}

class Checker {
 public:
  explicit Checker(const Evidence& evidence)
      : evidence_(evidence), received_(evidence.executions.size()) {
    for (const Report& execution : evidence.executions) {
      position_.emplace(execution.id, position_.size());
      if (answers_a_version(execution)) answers_[execution.order_id] = 1;
    }
  }

  Verdict run() {
    for (const Report& event : evidence_.events) receive(event);
    for (std::size_t at = 0; at < received_.size(); ++at) {
      if (!received_[at]) fault(verdict_.lost, "no client received ", evidence_.executions[at]);
    }
    for (const std::string& version : evidence_.versions) {
      if (!answers_.contains(version)) note(verdict_.lost, "no event answered " + version);
    }
    compare_open_orders();
    return verdict_;
  }

 private:
  void receive(const Report& event) {
    const auto known = position_.find(event.id);
    if (known == position_.end()) return receive_refusal(event);
    const std::size_t at = known->second;
    if (received_[at]) return fault(verdict_.duplicated, "a client received a repeat of ", event);
    received_[at] = true;
    if (!agree(evidence_.executions[at], event)) {
      fault(verdict_.mismatched, "the exchange has other terms for ", event);
    }
    std::size_t& latest = latest_[{event.account, event.symbol}];
    if (at < latest) fault(verdict_.misordered, "a later execution overtook ", event);
    latest = std::max(latest, at);
  }

  // Only a refusal can come without an execution.
  void receive_refusal(const Report& event) {
    if (event.type != "j" && event.type != "e") {
      fault(verdict_.mismatched, "the exchange has no ", event);
    } else if (answers_a_version(event) && ++answers_[event.order_id] > 1) {
      fault(verdict_.duplicated, "a second answer came in ", event);
    }
  }

  void compare_open_orders() {
    const std::multiset exchange(evidence_.exchange_open.begin(), evidence_.exchange_open.end());
    const std::multiset gateway(evidence_.gateway_open.begin(), evidence_.gateway_open.end());
    std::vector<std::string> odd;
    std::set_symmetric_difference(exchange.begin(), exchange.end(), gateway.begin(), gateway.end(),
                                  std::back_inserter(odd));
    for (const std::string& id : odd) {
      note(verdict_.mismatched,
           "the gateway and the exchange differ on whether " + id + " is open");
    }
  }

  void fault(std::size_t& count, std::string_view what, const Report& report) {
    note(count, sdk::cat(what, "event \"", report.type, "\" ", report.id, " on ", report.order_id));
  }

  void note(std::size_t& count, std::string problem) {
    ++count;
    if (verdict_.problems.size() < max_problems) verdict_.problems.push_back(std::move(problem));
  }

  const Evidence& evidence_;
  std::vector<bool> received_;
  std::unordered_map<std::string_view, std::size_t> position_;
  std::unordered_map<std::string_view, int> answers_;
  std::map<std::pair<std::string_view, std::string_view>, std::size_t> latest_;
  Verdict verdict_;
};

}  // namespace

Verdict check(const Evidence& evidence) { return Checker(evidence).run(); }

}  // namespace ackline::rig
