#include "control_checks.hpp"

#include <ackline/sdk/config.hpp>

namespace ackline::simulation {
namespace {

using sdk::cat;

bool says(const boost::json::object& result, std::string_view key, std::string_view words) {
  const boost::json::value* const value = result.if_contains(key);
  return value != nullptr && value->as_string().find(words) != boost::json::string::npos;
}

}  // namespace

bool ControlChecks::covers(const Scope& halt, const Scope& order) {
  return (halt.first.empty() || halt.first == order.first) &&
         (halt.second.empty() || halt.second == order.second);
}

bool ControlChecks::cover(const std::set<Scope>& halts, const Scope& order) {
  return std::ranges::any_of(halts, [&](const Scope& halt) { return covers(halt, order); });
}

void ControlChecks::on_request(std::uint64_t control_id, const std::string& json) {
  sdk::Config keys = sdk::Config::parse(json, "");
  const Request request{keys.text("op"), keys.text("kind", ""), keys.text("name", ""),
                        keys.flag("cancel", false)};
  if (request.kind == "chain") swapped_chain_.clear();
  if (request.op == "halt" || request.op == "resume") {
    for (auto& [id, earlier] : requests_) {
      earlier.is_superseded =
          earlier.is_superseded || (earlier.op != request.op && earlier.scope() == request.scope());
    }
  }
  if (request.op == "halt") {
    in_force_.insert(request.scope());
    possible_.insert(request.scope());
  } else if (request.op == "resume") {
    in_force_.erase(request.scope());
    journaled_.erase(request.scope());
  }
  requests_.emplace(control_id, request);
}

void ControlChecks::on_result(std::uint64_t control_id, std::string_view json) {
  const Request request = requests_.extract(control_id).mapped();
  const boost::json::object result = sdk::parse_object(json, "a result");
  const bool ok = result.at("ok").as_bool();
  if (request.op == "halt") on_halt_result(request, result);
  if (request.op == "reload") on_reload_result(result);
  if (request.op == "resume" && ok && !request.is_superseded) possible_.erase(request.scope());
  if (request.kind == "chain" && ok && !says(result, "message", "cannot write"))
    swapped_chain_ = request.name;
}

void ControlChecks::on_halt_result(const Request& request, const boost::json::object& result) {
  const Scope scope = request.scope();
  const bool ok = result.at("ok").as_bool();
  timeline_.count(!ok               ? "halt that says what is missing"
                  : request.cancels ? "halt that cancels"
                                    : "halt");
  if (!result.contains("applied")) in_force_.erase(scope);  // It names what is not configured.
  if (!ok || request.is_superseded) return;
  journaled_.insert(scope);
  for (const auto& [command_id, order] : outstanding_) {
    if (covers(scope, order))
      violate_(cat("a halt succeeded with call ", command_id, " under way"));
  }
  if (!request.cancels || may_have_lost_orders_) return;
  for (const auto& last : truth_.search_orders({.accounts = host_accounts, .open = true}).items) {
    if (covers(scope, {last.order->account, last.order->symbol}))
      violate_("a halt said that nothing is open, but the exchange has " + last.order->id);
  }
}

void ControlChecks::on_command(const ackline_command& command) {
  if (command.kind != ACKLINE_COMMAND_INSERT && command.kind != ACKLINE_COMMAND_REPLACE) return;
  const Scope order{text(command.account), text(command.symbol)};
  if (cover(in_force_, order)) violate_(cat(command.clord_id, " left during a halt"));
  outstanding_[command.command_id] = order;
}

void ControlChecks::on_answer(const ackline_request& request, ackline_status status,
                              std::string_view message) {
  if (request.kind != ACKLINE_REQUEST_PLACE) {
    const bool cancels = request.kind != ACKLINE_REQUEST_REPLACE;
    if (cancels && (message.starts_with("trading is halted") || message.ends_with("only cancel")))
      violate_(cat("a cancel was refused: ", message));
    return;
  }
  const Scope order{text(request.account), text(request.symbol)};
  const auto check = [&](bool forbidden, std::initializer_list<std::string_view> refusals) {
    if (forbidden && status == ACKLINE_OK)
      violate_(cat(request.order_id, " was taken, and should have met: ", *refusals.begin()));
    for (const std::string_view refusal : refusals) {
      if (!message.starts_with(refusal)) continue;
      timeline_.count(std::string(refusal));
      if (!forbidden) violate_(cat(request.order_id, " was wrongly refused: ", message));
    }
  };
  check(!permissions_->accounts.contains(order.first),
        {"the account is being removed", "the account is not one"});
  check(!permissions_->symbols.contains(order.second), {"the symbol is removed", "unknown symbol"});
  check(request.qty_scaled > permissions_->max_qty_scaled, {"the quantity is over the limit"});
  if (cover(in_force_, order) || !cover(possible_, order))
    check(cover(in_force_, order), {"trading is halted"});
}

void ControlChecks::note_configured_chain(const boost::json::object& config) {
  const std::string chain(config.at("chain").as_string());
  if (std::exchange(configured_chain_, chain) != chain) swapped_chain_.clear();
}

void ControlChecks::on_read(ConfigFile& file) {
  read_.reset();
  if (!file.is_spoiled()) read_ = file.keys();
  // A swap stands against the choice that the file made when the swap read it.
  if (std::ranges::any_of(requests_, [](const auto& each) { return each.second.kind == "chain"; }))
    configured_chain_ = read_ ? read_->at("chain").as_string() : "";
}

void ControlChecks::on_reload() {
  if (!read_) return violate_("a spoiled config was applied");
  has_reloaded_ = true;
  applied_ = *read_;
  permissions_.emplace(applied_);
  may_be_listed_.insert(permissions_->accounts.begin(), permissions_->accounts.end());
  note_configured_chain(applied_);
}

void ControlChecks::on_reload_result(const boost::json::object& result) {
  const bool ok = result.at("ok").as_bool();
  if (says(result, "cause", "another operation is under way")) return;
  const bool applied = std::exchange(has_reloaded_, false);
  timeline_.count(ok ? "reload" : applied ? "reload in part" : "refused reload");
  if (applied != read_.has_value()) violate_("a sound config was refused");
  if (applied && !says(result, "cause", "cannot write")) may_be_listed_ = permissions_->accounts;
}

void ControlChecks::on_start(ConfigFile& file, ackline_runtime* runtime) {
  on_read(file);
  on_reload();
  has_reloaded_ = false;
  check_chain(runtime);
}

void ControlChecks::on_refused_start(ConfigFile& file, const sdk::Error& error) {
  const Permissions listed(file.keys());
  const bool has_cause = std::ranges::any_of(may_be_listed_, [&](const std::string& account) {
    return !listed.accounts.contains(account) &&
           std::string_view(error.what()).find(cat("its account ", account)) != std::string::npos;
  });
  if (!has_cause) throw sdk::Error(error);
  timeline_.count("start refused for a dropped account");
}

void ControlChecks::check_chain(ackline_runtime* runtime) {
  if (swapped_chain_.empty()) return;
  std::string json;
  ackline_runtime_status(runtime, sdk::append_to(json), nullptr);
  const boost::json::object status = sdk::parse_object(json, "the status");
  if (status.at("chain").at("name").as_string() != swapped_chain_)
    violate_(cat("the swap to chain ", swapped_chain_, " was undone"));
}

void ControlChecks::on_crash(bool may_lose_orders) {
  if (!journaled_.empty()) timeline_.count("crash during a halt");
  if (std::ranges::any_of(requests_, [](const auto& each) { return each.second.op == "reload"; }))
    timeline_.count("crash during a reload");
  may_have_lost_orders_ = may_have_lost_orders_ || may_lose_orders;
  in_force_ = journaled_;
  requests_.clear();
  outstanding_.clear();
}

bool ControlChecks::has_applied(ConfigFile& file) const {
  return !file.is_spoiled() && applied_ == file.keys();
}

}  // namespace ackline::simulation
