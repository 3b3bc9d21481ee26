#include "control/control.hpp"

#include <boost/json/serialize.hpp>

namespace ackline::runtime {
namespace {

using boost::json::object;
using boost::json::serialize;
using sdk::cat;

constexpr std::size_t max_changes = 8;
constexpr std::size_t max_halts = 256;

// A record must fit the smallest log.
std::string abridged(std::string_view text) {
  sdk::ErrorSlot room;
  sdk::report(&room, ACKLINE_OK, text);
  return room.message;
}

sdk::Metric swaps_of(const sdk::Host& host, std::string_view kind, std::string_view result) {
  return host.metric(ACKLINE_METRIC_COUNTER, "ackline_swaps_total",
                     "Swaps of a plugin, done or undone", {{"kind", kind}, {"result", result}});
}

sdk::Metric reloads_of(const sdk::Host& host, std::string_view result) {
  return host.metric(ACKLINE_METRIC_COUNTER, "ackline_reloads_total",
                     "Reloads of the config: done, refused whole, or done in part",
                     {{"result", result}});
}

}  // namespace

Control::Control(const Parts& parts, std::function<ackline_health()> health, std::uint64_t last_id)
    : parts_(parts), health_(std::move(health)), last_id_(last_id) {
  const sdk::Host& host = parts.services.host();
  // From zero, so that the first shows as an increase.
  for (const std::string_view kind : {"feed", "chain", "entry", "policy", "telemetry"}) {
    for (const std::string_view result : {"done", "undone"}) swaps_of(host, kind, result);
  }
  for (const std::string_view result : {"done", "refused", "partial"}) reloads_of(host, result);
  reload_failed_ = host.metric(ACKLINE_METRIC_GAUGE, "ackline_reload_failed",
                               "1 if the last reload did not take effect in full");
}

void Control::begin_at_start(Operation operation, const std::function<Steps(Operation&)>& change) {
  Running& running = begin(changes_, std::move(operation), [](std::string_view, bool) {});
  running.steps = change(running.operation);
}

void Control::request(Operation operation, std::string_view json, std::uint32_t uid,
                      Respond respond) {
  const bool halts = operation.op == "halt" || operation.op == "resume";
  Running& running = begin(halts ? halts_ : changes_, std::move(operation), std::move(respond));
  if (parts_.journal != nullptr) {
    running.record = {++last_id_, uid, parts_.services.now().unix_ns, 0, abridged(json)};
    parts_.journal->put_control(*running.record);
  }
  if (!halts) return queue_change(running);
  running.steps = (running.operation.op == "halt" ? halt : resume)(parts_, running.operation);
  advance(halts_, std::prev(halts_.end()));
  // The newest is never refused, and the oldest has long been in force.
  if (halts_.size() > max_halts)
    finish(halts_, halts_.begin(), ACKLINE_ABORTED, "too many later halts are awaited");
}

Control::Running& Control::begin(Queue& queue, Operation operation, Respond respond) {
  Running& running = queue.emplace_back(Running{std::move(operation), std::move(respond)});
  running.operation.progress = [this, &running](const std::string& text) {
    parts_.services.host().log(ACKLINE_LOG_INFO, running.operation.title(), ": ", text);
    running.respond(serialize(object{{"progress", text}}), false);
  };
  parts_.services.wake();
  return running;
}

// A reload waits for its turn, as whoever sends a SIGHUP could not be told to try again.
void Control::queue_change(Running& change) {
  Operation& operation = change.operation;
  const bool reloads = operation.op == "reload";
  if (changes_.size() > 1) {
    const std::string cause =
        "another operation is under way: " + changes_.front().operation.title();
    if (!reloads || changes_.size() > max_changes) {
      operation.impact = "none";
      operation.next = "try again when it has ended";
      return finish(changes_, std::prev(changes_.end()), ACKLINE_ABORTED, cause);
    }
    operation.progress("waiting, as " + cause);
  }
  change.steps = (reloads                      ? reload
                  : operation.op == "handover" ? hand_over
                                               : choose_plugin)(parts_, operation);
}

bool Control::poll() {
  for (auto next = halts_.begin(); next != halts_.end();) advance(halts_, next++);
  if (changes_.empty()) return false;
  advance(changes_, changes_.begin());
  return true;
}

void Control::advance(Queue& queue, Queue::iterator running) {
  sdk::ErrorSlot error;
  const ackline_status status = sdk::guard(&error, [&] { running->steps.advance(); });
  if (running->steps.under_way()) return;
  count(running->operation, status == ACKLINE_OK);
  finish(queue, running, status, error.message);
  if (!queue.empty()) parts_.services.wake();
}

void Control::count(const Operation& operation, bool done) {
  if (operation.dry_run) return;
  const sdk::Host& host = parts_.services.host();
  auto swaps = operation.swaps;
  if (operation.op == "swap") swaps.emplace_back(operation.kind, done);
  for (const auto& [kind, swapped] : swaps) {
    swaps_of(host, kind, swapped ? "done" : "undone").record(1);
    swaps_ += swapped ? 1 : 0;
  }
  if (operation.op != "reload") return;
  const bool applied = operation.result.contains("applied");
  reloads_of(host, done ? "done" : applied ? "partial" : "refused").record(1);
  reload_failed_.record(done ? 0 : 1);
}

void Control::finish(Queue& queue, Queue::iterator running, ackline_status status,
                     std::string_view cause) {
  const sdk::Host& host = parts_.services.host();
  running->steps = {};
  Running ended = std::move(*running);
  queue.erase(running);
  Operation& operation = ended.operation;
  const std::string outcome = status == ACKLINE_OK ? operation.message() : std::string(cause);
  if (ended.record) {
    ended.record->ended_unix_ns = parts_.services.now().unix_ns;
    ended.record->code = sdk::status_name(status);
    ended.record->result = abridged(outcome);
    parts_.journal->put_control(*ended.record);
  }
  if (status != ACKLINE_OK) {
    host.log(ACKLINE_LOG_ERROR, operation.error(), ": ", cause);
    if (operation.impact.empty()) operation.impact = usual_impact(operation.kind);
  } else {
    host.log(ACKLINE_LOG_INFO, outcome);
    if (operation.op == "handover" && !operation.dry_run) {
      handover_ = {std::move(operation), std::move(ended.respond)};
      return;
    }
  }
  ended.respond(result_of(operation, status, cause), true);
}

void Control::abandon() {
  for (Queue* queue : {&changes_, &halts_}) {
    while (!queue->empty()) {
      queue->front().operation.impact = "unknown; the side that is now active may not have it";
      queue->front().operation.next = "see that side's status, and ask it again";
      finish(*queue, queue->begin(), ACKLINE_ABORTED, "this side is no longer active");
    }
  }
}

std::string Control::usual_impact(std::string_view kind) {
  const ackline_health now = health_();
  const OrderEntry* const entry = parts_.entry;
  if (entry != nullptr && !entry->connected())
    return cat("no order or cancel can leave: ", now.detail);
  if (now.ready == 0) return cat("new orders are refused, and cancels go through: ", now.detail);
  if (kind == "chain" && parts_.orders != nullptr) {
    return cat("none; chain ", parts_.orders->chain_module().name,
               " is still serving every open order");
  }
  if (kind == "entry" && entry != nullptr && entry->has_plugin())
    return cat("none; entry ", entry->module().name, " is still serving");
  if (kind == "feed" && parts_.feeds.leader() != nullptr)
    return cat("none; feed ", parts_.feeds.leader()->name(), " is still serving");
  if (kind == "policy") return "none; the policies are as they were";
  return "none on trading";
}

void Control::describe(object& status) const {
  status["swaps"] = swaps_;
  if (!changes_.empty()) status["operation"] = changes_.front().operation.title();
}

}  // namespace ackline::runtime
