// The maker quotes around a fixed price, requotes some and cancels the oldest. The taker crosses.
#include "trader.hpp"

#include <ackline/sdk/clock.hpp>
#include <ackline/sdk/error.hpp>
#include <boost/json/value.hpp>

namespace ackline::rig {
namespace {

using boost::json::object;
using sdk::cat;

constexpr int most_sent_at_once = 64;
constexpr int stack_depth = 4;
constexpr std::int64_t wait_timeout_ns = 30 * sdk::second_ns;

}  // namespace

Trader::Trader(const Stack& stack, std::uint64_t seed, const std::string& url,
               std::size_t first_account, bool can_resume)
    : stack_(stack),
      random_(seed),
      cursor_(stack.ask_simulator({{"op", "status"}}).at("cursor").to_number<std::uint64_t>()) {
  if (can_resume) after_.fill("latest");
  connect(url, first_account);
}

void Trader::connect(const std::string& url, std::size_t first_account) {
  const auto open = [&](std::size_t index) {
    std::string& after = after_.at(index);
    const auto on_message = [this, &after](const object& message, std::int64_t read_ns) {
      if (!after.empty() && message.contains("seq")) after = cat(number_at(message, "seq"));
      message.contains("t") ? on_event(message, read_ns) : on_reply(message);
    };
    return sessions_->open(url, stack_.market().accounts.at(first_account + index), on_message,
                           after.empty() ? "" : "after=" + after);
  };
  sessions_.emplace();
  maker_ = open(0);
  taker_ = open(1);
}

void Trader::resume() {
  for (const auto& [rid, cid] : std::exchange(unreplied_, {})) {
    const auto placed = open_.find(cid);
    if (placed == open_.end() || placed->second.acked) continue;
    --unacked_;
    open_.erase(placed);
  }
  connect(stack_.url(), 0);
}

std::int64_t Trader::draw(std::int64_t least, std::int64_t most) {
  return std::uniform_int_distribution(least, most)(random_);
}

void Trader::trade(std::int64_t orders_per_second, const std::function<bool()>& done,
                   std::vector<double>* ack_ms) {
  const std::int64_t period_ns = sdk::second_ns / orders_per_second;
  for (std::int64_t due_ns = sdk::monotonic_ns(); !done(); due_ns += period_ns) {
    // Orders that are already late leave together, or the clients would fall ever further behind.
    if (due_ns > sdk::monotonic_ns() || tally_.orders % most_sent_at_once == 0)
      sessions_->run_until(due_ns);
    if (!wait_for([this] { return unacked_ < max_unacked; })) {
      sdk::fail(ACKLINE_DEADLINE_EXCEEDED, "the gateway has stopped acknowledging orders");
    }
    place(due_ns, ack_ms);
    while (quotes_.size() > kept_quotes) cancel_oldest();
  }
  sessions_->run_until(0);
}

void Trader::await_acks() {
  if (!wait_for([this] { return unacked_ == 0 && unreplied_.empty(); }))
    sdk::fail(ACKLINE_DEADLINE_EXCEEDED, "the gateway has stopped acknowledging orders");
}

void Trader::withdraw() {
  await_acks();
  quotes_.clear();
  for (const auto& [cid, order] : open_) quotes_.push_back(cid);
  while (!quotes_.empty()) cancel_oldest();
  if (!wait_for([this] { return open_.empty(); }))
    sdk::fail(ACKLINE_DEADLINE_EXCEEDED, open_.size(), " quotes have not ended");
}

void Trader::trade_orders(std::size_t orders, std::int64_t orders_per_second,
                          std::vector<double>* ack_ms) {
  const std::size_t total = tally_.orders + orders;
  trade(
      orders_per_second, [&] { return tally_.orders >= total; }, ack_ms);
}

void Trader::send(std::size_t session, std::string_view fields, std::uint64_t placed_cid) {
  unreplied_[++last_rid_] = placed_cid;
  sessions_->send(session, cat(R"({"rid":)", last_rid_, ',', fields, '}'));
}

void Trader::place(std::int64_t due_ns, std::vector<double>* ack_ms) {
  const std::vector<Instrument>& instruments = stack_.market().instruments;
  const std::uint64_t cid = ++tally_.orders;
  const bool takes = crosses && cid % 3 == 0;
  const Order order{&instruments[random_() % instruments.size()], draw(0, 1) * 2 - 1, due_ns,
                    ack_ms, !takes && tally_.orders % 16 == 1 ? requotes : Requotes::none};
  open_.emplace(cid, order);
  ++unacked_;
  const std::int64_t ticks = order.side * (takes ? -draw(1, 12) : draw(1, 10));
  send(takes ? taker_ : maker_,
       cat(R"("t":"p","s":")", order.instrument->symbol, R"(","d":")", order.side > 0 ? 'S' : 'B',
           R"(","q":)", takes ? draw(1, 16) : draw(1, 8), R"(,"p":")",
           order.instrument->price_at(ticks), R"(","tif":")", takes ? "IOC" : "GTC",
           R"(","po":false,"cid":)", cid),
       cid);
}

void Trader::replace(std::uint64_t cid, const Order& order) {
  ++tally_.replaces;
  send(maker_, cat(R"("t":"r","cid":)", cid, R"(,"p":")",
                   order.instrument->price_at(order.side * draw(1, 10)), '"'));
}

void Trader::cancel_oldest() {
  const std::uint64_t cid = quotes_.front();
  quotes_.pop_front();
  if (!open_.contains(cid)) return;
  ++tally_.cancels;
  send(maker_, cat(R"("t":"x","cid":)", cid));
}

void Trader::on_reply(const object& reply) {
  const auto request = unreplied_.extract(number_at(reply, "rid"));
  if (!request)
    sdk::fail(ACKLINE_INTERNAL, "request ", number_at(reply, "rid"), " got two replies");
  const bool refused = reply.contains("err");
  const object& body = reply.at(refused ? "err" : "res").as_object();
  if (body.contains("oid")) evidence_.versions.push_back(text_at(body, "oid"));
  if (refused) ++tally_.refusals[number_at(body, "code")];
  if (const boost::json::value* orders = body.if_contains("orders")) {
    for (const auto& order : orders->as_array()) {
      evidence_.gateway_open.push_back(text_at(order.as_object(), "oid"));
    }
  }
  const auto placed = open_.find(request.mapped());
  if (placed == open_.end()) return;
  const Order& order = placed->second;
  if (refused && !body.contains("oid")) {  // A rate limit sends no event.
    unacked_ -= order.acked ? 0 : 1;
    open_.erase(placed);
  } else if (order.requotes == Requotes::stacked) {
    ++tally_.stacks;
    tally_.stacks_before_place_ack += order.acked ? 0 : 1;
    for (int depth = 0; depth < stack_depth; ++depth) replace(placed->first, order);
  }
}

void Trader::on_event(const object& event, std::int64_t read_ns) {
  if (event.at("t") == "h") return;
  const Report& report = evidence_.events.emplace_back(stack_.market().event(event));
  const object& terms = event.at("o").as_object();
  if (!terms.contains("cid")) return;
  const auto found = open_.find(terms.at("cid").to_number<std::uint64_t>());
  if (found == open_.end()) return;
  Order& order = found->second;
  const bool answers_place = !std::exchange(order.acked, true);
  if (answers_place) --unacked_;
  if (report.type == "n") {
    ++tally_.acks;
    if (terms.at("tif") == "GTC") quotes_.push_back(found->first);
    if (order.ack_ms != nullptr) order.ack_ms->push_back(sdk::to_ms(read_ns - order.due_ns));
    if (order.requotes == Requotes::after_ack) replace(found->first, order);
  }
  // A later `j` is a replace's, and the order itself may stand.
  if (number_at(terms, "rq") == 0 && (report.type != "j" || answers_place)) open_.erase(found);
}

bool Trader::wait_for(const std::function<bool()>& condition) {
  const std::int64_t deadline_ns = sdk::monotonic_ns() + wait_timeout_ns;
  while (!condition()) {
    if (sdk::monotonic_ns() > deadline_ns) return false;
    sessions_->run_until(sdk::monotonic_ns() + sdk::millisecond_ns);
  }
  return true;
}

const Evidence& Trader::audit() {
  const auto await_replies = [this] {
    if (wait_for([this] { return unreplied_.empty(); })) return;
    sdk::fail(ACKLINE_DEADLINE_EXCEEDED, unreplied_.size(), " requests never got a reply");
  };
  wait_for([this] { return unacked_ == 0; });  // An ack can prompt a replace.
  await_replies();
  cursor_ = stack_.read_executions(cursor_, evidence_.executions);
  std::size_t checked_events = SIZE_MAX;
  wait_for([&] {
    const std::size_t events = evidence_.events.size();
    return std::exchange(checked_events, events) != events && check(evidence_).lost == 0;
  });
  sessions_->run_until(sdk::monotonic_ns() +
                       400 * sdk::millisecond_ns);  // Time for a repeat to show itself.

  // A place that a crash kept from the exchange stays open here until its lookup.
  wait_for([&] {
    evidence_.exchange_open = stack_.open_order_ids();
    evidence_.gateway_open.clear();
    for (const std::size_t session : {maker_, taker_}) send(session, R"("t":"o")");
    await_replies();
    if (after_[0].empty() || evidence_.gateway_open.size() <= evidence_.exchange_open.size())
      return true;
    sessions_->run_until(sdk::monotonic_ns() + 500 * sdk::millisecond_ns);
    return false;
  });
  return evidence_;
}

}  // namespace ackline::rig
