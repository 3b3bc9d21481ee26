// Requests become calls, and executions become events with the fields that the gateway's have.
#include "bench/relay/orders.hpp"

#include "connamara/ep3/v1beta1/types.pb.h"
#include "gateway/protocol/json_writer.hpp"

#include <ackline/sdk/clock.hpp>
#include <boost/json/monotonic_resource.hpp>
#include <boost/json/parse.hpp>

namespace ackline::relay {
namespace {

using gateway::JsonObject;

// The event's letter, and the order's state after it.
std::pair<std::string_view, std::string_view> names_of(std::int32_t execution_type) {
  switch (execution_type) {
    case connamara::ep3::v1beta1::EXECUTION_TYPE_NEW: return {"n", "ACCEPTED"};
    case connamara::ep3::v1beta1::EXECUTION_TYPE_PARTIAL_FILL: return {"p", "PARTIALLY_FILLED"};
    case connamara::ep3::v1beta1::EXECUTION_TYPE_FILL: return {"f", "FILLED"};
    case connamara::ep3::v1beta1::EXECUTION_TYPE_CANCELED: return {"c", "CANCELED"};
    case connamara::ep3::v1beta1::EXECUTION_TYPE_EXPIRED: return {"x", "EXPIRED"};
    default: return {"j", "REJECTED"};
  }
}

JsonObject& add_time(JsonObject& object, std::int64_t unix_ns) {
  return object.number("ts", unix_ns / sdk::second_ns).number("tn", unix_ns % sdk::second_ns);
}

}  // namespace

void Orders::on_request(Client& client, std::string_view text) {
  std::array<unsigned char, 1024> arena;
  boost::json::monotonic_resource memory(arena.data(), arena.size());
  const boost::json::value parsed = boost::json::parse(text, &memory);
  const boost::json::object& request = parsed.as_object();
  const std::int64_t rid = request.at("rid").as_int64();
  const std::string_view type = request.at("t").as_string();
  if (type == "p") return place(client, rid, request);
  if (type == "x") return cancel(client, rid, request.at("cid").to_number<std::uint64_t>());
  if (type == "o") return list(client, rid);
  refuse(client, rid, "the relay only places, cancels and lists");
}

template <class... Parts>
void Orders::reply(Client& client, std::int64_t rid, Parts... result) {
  text_.clear();
  JsonObject reply(text_);
  (reply.number("rid", rid).key("res") += ... += result);
  reply.close();
  client.send(text_);
}

void Orders::refuse(Client& client, std::int64_t rid, std::string_view why) {
  text_.clear();
  JsonObject reply(text_);
  JsonObject(reply.number("rid", rid).key("err")).number("code", 400).text("msg", why).close();
  reply.close();
  client.send(text_);
}

void Orders::place(Client& client, std::int64_t rid, const boost::json::object& request) {
  const auto instrument = std::ranges::find(
      market_.instruments, std::string_view(request.at("s").as_string()), &rig::Instrument::symbol);
  if (instrument == market_.instruments.end()) return refuse(client, rid, "unknown symbol");
  const std::int64_t now_unix_ns = sdk::unix_ns();
  auto owned =
      std::make_unique<Order>(&client, &*instrument, request.at("cid").to_number<std::uint64_t>(),
                              ids_.next(now_unix_ns), "", now_unix_ns, Terms{});
  Order& order = *owned;
  order.terms = {
      client.account->exchange_account,
      order.id,
      instrument->symbol,
      gateway::parse_scaled(request.at("p").as_string(), instrument->price_scale).value(),
      request.at("q").as_int64() * instrument->quantity_scale,
      request.at("d") == "S",
      request.at("tif") == "IOC"};
  // The order may have ended by the time that its call returns.
  entry_.insert(order.terms, [this, &client, rid, id = order.id](bool ok, std::string_view text) {
    if (!ok) return refuse(client, rid, text);
    if (const auto open = by_id_.find(id); open != by_id_.end()) open->second->exchange_id = text;
    reply(client, rid, R"({"oid":")", std::string_view(id), R"("})");
  });
  client.ids_by_cid[order.cid] = order.id;
  by_id_.emplace(order.id, std::move(owned));
}

void Orders::cancel(Client& client, std::int64_t rid, std::uint64_t cid) {
  const auto id = client.ids_by_cid.find(cid);
  if (id == client.ids_by_cid.end()) return refuse(client, rid, "order not found");
  const Order& order = *by_id_.at(id->second);
  if (order.exchange_id.empty()) return refuse(client, rid, "too early");
  entry_.cancel(order.exchange_id, order.terms.symbol,
                [this, &client, rid](bool ok, std::string_view text) {
                  ok ? reply(client, rid, R"({"cxl_rx":true})") : refuse(client, rid, text);
                });
}

void Orders::list(Client& client, std::int64_t rid) {
  std::string orders;
  for (const auto& [cid, id] : client.ids_by_cid)
    JsonObject(orders += orders.empty() ? "" : ",").text("oid", id).close();
  reply(client, rid, R"({"orders":[)", std::string_view(orders), "]}");
}

void Orders::on_execution(const Execution& execution) {
  const auto found = by_id_.find(execution.clord_id);
  if (found == by_id_.end()) return;
  Order& order = *found->second;
  if (order.exchange_id.empty()) order.exchange_id = execution.exchange_order_id;
  const auto [type, state] = names_of(execution.type);
  const Terms& terms = order.terms;
  const std::string& account = order.client->account->id;
  const std::int64_t price_scale = order.instrument->price_scale;
  const std::int64_t lot = order.instrument->quantity_scale;
  const std::string_view side = terms.sells ? "S" : "B";

  text_.clear();
  JsonObject event(text_);
  add_time(event.text("t", type), sdk::unix_ns()).text("eid", execution.id);
  JsonObject shown(event.key("o"));
  shown.text("oid", order.id).text("u", account).text("aid", account).text("s", terms.symbol);
  shown.decimal("p", terms.price_scaled, price_scale).number("q", terms.qty_scaled / lot);
  shown.number("xq", execution.cum_qty / lot).number("rq", execution.leaves_qty / lot);
  shown.text("o", state).text("d", side).text("tif", terms.immediate ? "IOC" : "GTC");
  shown.number("cid", order.cid).flag("po", false).text("rb", "rej");
  add_time(shown, order.received_unix_ns).close();
  if (execution.last_shares != 0) {
    JsonObject trade(event.key("xs"));
    trade.text("tid", execution.trade_id).text("aid", account).text("s", terms.symbol);
    trade.number("q", execution.last_shares / lot).decimal("p", execution.last_px, price_scale);
    trade.text("d", side).flag("agg", execution.aggressor).close();
  }
  event.close();
  order.client->queue(text_);

  if (execution.leaves_qty != 0) return;
  order.client->ids_by_cid.erase(order.cid);
  by_id_.erase(found);
}

}  // namespace ackline::relay
