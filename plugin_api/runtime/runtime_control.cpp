// The runtime as control sees it: each operation is given only the part that it changes.
#include "control/status.hpp"
#include "runtime.hpp"

namespace ackline::runtime {
namespace {

using sdk::cat;

template <class Part>
const Part* pointer_to(const std::optional<Part>& part) noexcept {
  return part ? &*part : nullptr;
}

}  // namespace

void Runtime::start_control(bool feeds_are_selected) {
  control_.emplace(services_, static_cast<Control::Target&>(*this));
  if (!feeds_are_selected) {
    Operation swap;
    swap.op = "swap";
    swap.kind = "feed";
    swap.name = selection_->at_start().feeds.front();
    control_->begin_at_start(std::move(swap), [this](Operation& operation) {
      return reach_selection(operations_, feeds_, selection_->at_start(), operation);
    });
  }
  if (!settings_.control_socket.empty())
    socket_.emplace(settings_.control_socket, services_, *control_);
}

void Runtime::control(std::uint64_t control_id, std::string_view json) {
  control_->request(
      json, [&host = services_.callbacks(), control_id](std::string_view answer, bool done) {
        if (host.on_control != nullptr)
          host.on_control(host.context, control_id, sdk::str(answer), done);
      });
}

Steps Runtime::change(Operation& operation) {
  if (operation.kind == "feed") return change_feeds(operations_, feeds_, operation);
  if (operation.kind == "telemetry") return change_exporters(operations_, exporters_, operation);
  OrderManager& orders = need_orders();
  if (operation.kind == "chain") return swap_chain(operations_, orders, operation);
  return swap_entry(operations_, *entry_, operation);
}

Steps Runtime::save_selection() {
  if (cursor_keeper_) save_cursor();  // So that the two name the same feed.
  Selection running;
  for (const Slot slot : feeds_.slots()) {
    const std::string& name = feeds_[slot].feed->name();
    if (feeds_[slot].role == Role::shadow) {
      running.shadow = name;
    } else {
      running.feeds.push_back(name);
    }
  }
  if (orders_) running.chain = orders_->chain_module().name;
  if (entry_) running.entry = entry_->module().name;
  for (const std::shared_ptr<Exporter>& exporter : exporters_.list())
    running.telemetry.push_back(exporter->module().name);
  return selection_->save(std::move(running));
}

boost::json::object Runtime::describe() {
  return describe_status({health(), services_.host(), *selection_, feeds_, exporters_,
                          journal_.get(), pointer_to(entry_), pointer_to(orders_),
                          pointer_to(recovery_)});
}

std::string Runtime::impact(std::string_view kind) {
  const ackline_health now = health();
  if (entry_ && !entry_->connected()) return cat("no order or cancel can leave: ", now.detail);
  if (now.ready == 0) return cat("new orders are refused, and cancels go through: ", now.detail);
  if (kind == "chain" && orders_)
    return cat("none; chain ", orders_->chain_module().name, " is still serving every open order");
  if (kind == "entry" && entry_ && entry_->has_plugin())
    return cat("none; entry ", entry_->module().name, " is still serving");
  if (kind == "feed" && feeds_.leader() != nullptr)
    return cat("none; feed ", feeds_.leader()->name(), " is still serving");
  return "none on trading";
}

}  // namespace ackline::runtime
