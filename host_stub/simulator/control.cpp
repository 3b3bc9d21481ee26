// One function for each command. Each reads all its keys before it acts, so a misspelt key changes
// nothing.
#include "simulator/control.hpp"

#include <ackline/sdk/config.hpp>
#include <boost/json/serialize.hpp>

#include "simulator/files.hpp"
#include "simulator/scenarios.hpp"
#include "simulator/truth.hpp"

namespace ackline::sim {
namespace {

using Reply = boost::json::object;
using Keys = sdk::Config;
using Names = std::initializer_list<std::string_view>;

constexpr std::int64_t any = std::numeric_limits<std::int64_t>::max();
constexpr const char* house_account = "firms/house/accounts/house";

void require(const Keys& keys, Names names) {
  for (const std::string_view name : names) {
    if (!keys.has(name)) keys.refuse(name, "is missing");
  }
}

// The names are in the enum's order, from `first`. The first name is the default.
template <typename Enum>
Enum choose(Keys& keys, std::string_view key, Names names, Enum first = {}) {
  const auto index = std::find(names.begin(), names.end(), keys.choice(key, names)) - names.begin();
  return static_cast<Enum>(static_cast<int>(first) + index);
}

int read_code(Keys& keys) {
  const std::string name = keys.text("code", "Unavailable");
  for (int code = ACKLINE_CANCELLED; code <= ACKLINE_UNAUTHENTICATED; ++code) {
    if (sdk::status_name(static_cast<ackline_status>(code)) == name) return code;
  }
  keys.refuse("code", "must be a gRPC failure code, written like DeadlineExceeded");
}

Query read_filter(Keys& keys) {
  return {.accounts = keys.texts("accounts"),
          .symbol = keys.text("symbol", ""),
          .order_id = keys.text("order_id", ""),
          .clord_id = keys.text("clord_id", "")};
}

Query read_paged_filter(Keys& keys) {
  Query query = read_filter(keys);
  query.cursor = keys.count("cursor", 0, 0, any);
  query.limit = keys.count("limit", 5'000, 1, 100'000);
  return query;
}

Terms read_terms(Keys& keys) {
  require(keys, {"price_scaled", "qty_scaled"});
  Terms terms{.clord_id = keys.text("clord_id", ""),
              .price = keys.integer("price_scaled", 0, -any, any),
              .order_qty = keys.integer("qty_scaled", 0, 0, any),
              .good_till_ns = keys.integer("good_till_ns", 0, 0, any),
              .post_only = keys.flag("post_only", false)};
  if (keys.has("time_in_force")) {
    terms.time_in_force =
        choose(keys, "time_in_force", {"day", "gtc", "ioc", "gtt", "fok"}, TimeInForce::day);
  }
  return terms;
}

template <typename Item, typename ToJson>
Reply page_reply(const char* name, const Page<Item>& page, ToJson to_json) {
  boost::json::array items;
  for (const Item& item : page.items) items.push_back(to_json(item));
  return {{name, std::move(items)}, {"cursor", page.cursor}, {"more", page.more}};
}

// Runs the script, and says how much it did.
Reply play(const Controls& controls, const Venue::Script& script) {
  if (!controls.venue.has_room()) throw std::runtime_error("the bus is too far behind");
  std::size_t executions = 0;
  std::size_t cancel_rejects = 0;
  controls.venue.run([&](Exchange& exchange, std::int64_t now_ns) {
    Messages messages = script(exchange, now_ns);
    for (const Message& message : messages) {
      for (const Event& event : message.events) {
        executions += event.executions.size();
        cancel_rejects += event.cancel_reject ? 1U : 0U;
      }
    }
    return messages;
  });
  return {{"executions", executions}, {"cancel_rejects", cancel_rejects}};
}

Reply apply(const Controls& controls, const Keys& keys, const Venue::Request& request) {
  keys.finish();
  return play(controls, [&](Exchange& exchange, std::int64_t now_ns) {
    return messages_for(request(exchange, now_ns));
  });
}

Reply status(const Controls& controls, Keys& keys) {
  keys.finish();
  Reply calls;
  for (std::size_t i = 0; i < method_names.size(); ++i) {
    calls[method_names[i]] = controls.gate.calls(static_cast<Method>(i));
  }
  const Offsets ends = controls.log.from_live_edge().offsets;
  return {{"calls", calls},
          {"held_calls", controls.gate.held_calls.load()},
          {"dropcopy_streams", controls.dropcopy.open_streams.load()},
          {"unpublished", controls.publisher.backlog()},
          {"end_offsets", boost::json::array(ends.begin(), ends.end())},
          {"cursor", controls.venue.with_exchange(
                         [](Exchange& exchange) { return exchange.history().end_cursor(); })}};
}

Reply flush(const Controls& controls, Keys& keys) {
  const std::chrono::milliseconds timeout(keys.integer("timeout_ms", 60'000, 0, 600'000));
  keys.finish();
  if (!controls.publisher.flush(timeout)) {
    const std::string failure = controls.publisher.failure();
    throw std::runtime_error(failure.empty() ? "the broker has not confirmed everything yet"
                                             : failure);
  }
  return {};
}

Reply orders(const Controls& controls, Keys& keys) {
  Query query = read_paged_filter(keys);
  if (keys.has("open")) query.open = keys.flag("open", true);
  keys.finish();
  const auto search = [&](Exchange& exchange) { return exchange.history().search_orders(query); };
  return page_reply("orders", controls.venue.with_exchange(search), order_json);
}

Reply reports(const Controls& controls, Keys& keys) {
  const Query query = read_paged_filter(keys);
  keys.finish();
  std::uint64_t first = 0;
  const Page<Report> page = controls.venue.with_exchange([&](Exchange& exchange) {
    first = exchange.history().first_cursor();
    return exchange.history().search_reports(query);
  });
  Reply reply = page_reply("reports", page, report_json);
  reply["forgotten"] = first - std::min(first, query.cursor);
  return reply;
}

Reply insert(const Controls& controls, Keys& keys) {
  require(keys, {"side"});
  const Order order{.symbol = keys.text("symbol"),
                    .account = keys.text("account", house_account),
                    .side = choose(keys, "side", {"buy", "sell"}, Side::buy),
                    .terms = read_terms(keys)};
  const std::size_t count = keys.count("count", 1, 1, 100'000);
  boost::json::array order_ids;
  Reply reply = apply(controls, keys, [&](Exchange& exchange, std::int64_t now_ns) {
    Events events;
    while (order_ids.size() < count) {
      Order each = order;
      each.id = exchange.reserve_order_id();
      if (each.terms.clord_id.empty()) each.terms.clord_id = "direct-" + each.id;
      order_ids.emplace_back(each.id);
      for (Event& event : exchange.insert(each, now_ns)) events.push_back(std::move(event));
    }
    return events;
  });
  reply["order_ids"] = std::move(order_ids);
  return reply;
}

Reply replace(const Controls& controls, Keys& keys) {
  const ReplaceRequest request{keys.text("order_id"), read_terms(keys)};
  return apply(controls, keys, [&](Exchange& exchange, std::int64_t now_ns) {
    return exchange.replace(request, now_ns);
  });
}

Reply cancel(const Controls& controls, Keys& keys) {
  const Query which = read_filter(keys);
  return apply(controls, keys, [&](Exchange& exchange, std::int64_t now_ns) {
    return exchange.cancel_all(which, CancelReason::exchange_option, now_ns);
  });
}

template <auto ending>
Reply end_orders(const Controls& controls, Keys& keys) {
  const Query which = read_filter(keys);
  return apply(controls, keys, [&](Exchange& exchange, std::int64_t now_ns) {
    return (exchange.*ending)(which, now_ns);
  });
}

Reply block_trade(const Controls& controls, Keys& keys) {
  const Order buy{.symbol = keys.text("symbol"),
                  .account = keys.text("buyer", house_account),
                  .terms = read_terms(keys)};
  const Order sell{.account = keys.text("seller", house_account)};
  return apply(controls, keys, [&](Exchange& exchange, std::int64_t now_ns) {
    return exchange.block_trade(buy, sell, now_ns);
  });
}

Reply scenario(const Controls& controls, Keys& keys) {
  const std::string name = keys.text("name");
  keys.finish();
  return play(controls, [&](Exchange& exchange, std::int64_t now_ns) {
    return run_scenario(name, exchange, now_ns);
  });
}

Reply sweep(const Controls& controls, Keys& keys) {
  Sweep size;
  size.symbol = keys.text("symbol", size.symbol);
  size.makers = keys.integer("makers", size.makers, 1, 100'000);
  size.padding_bytes = keys.count("padding_bytes", 0, 0, std::int64_t{128} << 20);
  keys.finish();
  return play(controls, [&](Exchange& exchange, std::int64_t now_ns) {
    return run_sweep(size, exchange, now_ns);
  });
}

Reply fault(const Controls& controls, Keys& keys) {
  require(keys, {"method", "action"});
  const auto* method = std::find(method_names.begin(), method_names.end(), keys.text("method"));
  if (method == method_names.end()) keys.refuse("method", "is not one of those in status.calls");
  const Fault fault{.action = choose(keys, "action",
                                     {"fail", "delay", "hang", "apply_then_fail",
                                      "apply_then_delay", "apply_then_hang", "reply_then_apply"},
                                     Fault::Action::fail),
                    .ms = keys.integer("ms", 100, 0, 3'600'000),
                    .code = read_code(keys),
                    .count = keys.integer("count", 1, 1, any),
                    .skip = keys.integer("skip", 0, 0, any)};
  keys.finish();
  controls.gate.add_fault(static_cast<Method>(method - method_names.begin()), fault);
  return {};
}

Reply clear_faults(const Controls& controls, Keys& keys) {
  keys.finish();
  controls.gate.clear_faults();
  return {};
}

Reply publishing(const Controls& controls, Keys& keys) {
  const bool hold = keys.flag("hold", false);
  keys.finish();
  controls.publisher.hold(hold);
  return {};
}

Reply poison(const Controls& controls, Keys& keys) {
  const Damage damage = choose(
      keys, "damage", {"missing_status", "unresolved_order", "corrupt", "altered", "omitted"},
      Damage::missing_status);
  const std::string symbol = keys.text("symbol", "");
  keys.finish();
  controls.venue.poison_next(damage, symbol);
  return {};
}

Reply redeliver(const Controls& controls, Keys& keys) {
  const std::size_t count = keys.count("messages", 1, 1, BusEncoder::most_redelivered);
  keys.finish();
  controls.publisher.publish({Message{.redeliver = count}});
  return {};
}

Reply route(const Controls& controls, Keys& keys) {
  require(keys, {"partition"});
  const std::string symbol = keys.text("symbol");
  const auto partition = keys.integer("partition", 0, 0, controls.publisher.count_partitions() - 1);
  keys.finish();
  controls.venue.with_exchange(
      [&](Exchange& exchange) { exchange.set_partition(symbol, static_cast<int>(partition)); });
  return {};
}

Reply broker(const Controls& controls, Keys& keys) {
  const auto state = choose<EmbeddedBroker::State>(keys, "state", {"up", "down", "black_hole"});
  keys.finish();
  if (controls.embedded_broker == nullptr) throw std::runtime_error("the broker is not embedded");
  controls.embedded_broker->set_state(state);
  return {};
}

Reply grpc(const Controls& controls, Keys& keys) {
  const bool up = keys.choice("state", {"up", "down"}) == "up";
  keys.finish();
  controls.grpc.set_up(up);
  return {};
}

Reply token(const Controls& controls, Keys& keys) {
  const std::string value = keys.text("value");
  const bool renew_file = keys.flag("write_file", true);
  keys.finish();
  if (renew_file) write_file(controls.token_path, value + '\n');
  controls.gate.require_token(value);
  return {};
}

Reply dropcopy(const Controls& controls, Keys& keys) {
  DropCopyFaults& faults = controls.dropcopy;
  const auto state = keys.has("state") ? choose<DropCopyFaults::State>(
                                             keys, "state", {"up", "stall", "black_hole", "down"})
                                       : faults.state.load();
  const std::string delay = keys.has("delay") ? keys.choice("delay", {"none", "production"}) : "";
  const auto part = keys.integer("part_executions", faults.part_executions, 1, 1'000'000);
  keys.finish();
  faults.part_executions = static_cast<int>(part);
  faults.state = state;
  if (!delay.empty()) controls.log.set_production_delay(delay == "production");
  return {};
}

Reply cut_dropcopy(const Controls& controls, Keys& keys) {
  const int code = read_code(keys);
  const bool mid_batch = keys.flag("mid_batch", false);
  keys.finish();
  controls.dropcopy.cut_code = code;
  controls.dropcopy.cut_mid_batch = mid_batch;
  if (!mid_batch) ++controls.dropcopy.cuts;
  return {};
}

Reply trim_dropcopy(const Controls& controls, Keys& keys) {
  keys.finish();
  controls.log.trim();
  return {};
}

Reply set(const Controls& controls, Keys& keys) {
  std::optional<ReplaceAtOrBelowFilled> answer;
  if (keys.has("replace_at_or_below_filled")) {
    answer =
        choose<ReplaceAtOrBelowFilled>(keys, "replace_at_or_below_filled", {"reject", "close"});
  }
  const std::int64_t searches = keys.integer("searches_per_minute", -1, 0, 1'000'000);
  keys.finish();
  if (searches >= 0) controls.gate.limit_searches(static_cast<std::size_t>(searches));
  controls.venue.with_exchange([&](Exchange& exchange) {
    if (answer) exchange.set_replace_at_or_below_filled(*answer);
  });
  return {};
}

constexpr std::pair<std::string_view, Reply (*)(const Controls&, Keys&)> commands[] = {
    {"status", status},
    {"flush", flush},
    {"orders", orders},
    {"reports", reports},
    {"insert", insert},
    {"replace", replace},
    {"cancel", cancel},
    {"expire", end_orders<&Exchange::expire>},
    {"end_day", end_orders<&Exchange::end_day>},
    {"block_trade", block_trade},
    {"scenario", scenario},
    {"sweep", sweep},
    {"fault", fault},
    {"clear_faults", clear_faults},
    {"publishing", publishing},
    {"poison", poison},
    {"redeliver", redeliver},
    {"route", route},
    {"broker", broker},
    {"grpc", grpc},
    {"token", token},
    {"dropcopy", dropcopy},
    {"cut_dropcopy", cut_dropcopy},
    {"trim_dropcopy", trim_dropcopy},
    {"set", set}};

Reply run_command(const Controls& controls, std::string_view request) {
  Keys keys(sdk::parse_object(request, "the request"), "", "");
  const std::string op = keys.text("op");
  for (const auto& [name, command] : commands) {
    if (name == op) return command(controls, keys);
  }
  throw std::invalid_argument("unknown op '" + op + "'");
}

}  // namespace

std::string answer_command(const Controls& controls, std::string_view request) {
  try {
    Reply reply = run_command(controls, request);
    reply["ok"] = true;
    return boost::json::serialize(reply);
  } catch (const std::exception& error) {
    return boost::json::serialize(Reply{{"ok", false}, {"error", error.what()}});
  }
}

}  // namespace ackline::sim
