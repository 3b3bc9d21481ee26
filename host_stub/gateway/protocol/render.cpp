// Orders and events in the client protocol's JSON.
#include "render.hpp"

#include "json_writer.hpp"
#include "names.hpp"
#include "order_id.hpp"

#include <ackline/sdk/clock.hpp>

#include <ctime>

namespace ackline::gateway {
namespace {

using sdk::view;

void add_time(JsonObject& object, std::int64_t unix_ns) {
  unix_ns = std::max<std::int64_t>(unix_ns, 0);
  object.number("ts", unix_ns / sdk::second_ns).number("tn", unix_ns % sdk::second_ns);
}

void add_order_id(JsonObject& object, std::string_view key, ackline_str id) {
  if (is_order_id(view(id))) {
    object.text(key, view(id));
  } else {
    object.text(key, public_order_id(view(id)));
  }
}

// The protocol has whole contracts only.
std::int64_t contracts(std::int64_t qty_scaled, const Symbol& symbol) noexcept {
  return std::max<std::int64_t>(qty_scaled, 0) / symbol.quantity_scale;
}

// Rounded up, so that an order with a fraction left does not look done.
std::int64_t contracts_left(const ackline_order& order, const Symbol& symbol) noexcept {
  return order.leaves_qty_scaled <= 0 ? 0 : contracts(order.leaves_qty_scaled - 1, symbol) + 1;
}

std::string_view side_name(std::int32_t side) noexcept { return name_of(side_names, side, "B"); }

// Clients cannot decode the exchange's other kinds, so each gets the nearest that they can.
std::string_view time_in_force_name(std::int32_t time_in_force) noexcept {
  return name_of(time_in_force_names, time_in_force,
                 time_in_force == ACKLINE_TIF_FOK ? "IOC" : "GTC");
}

std::string_view state_name(const ackline_order& order) noexcept {
  return name_of(state_names, order.state, "ACCEPTED");
}

std::string_view reject_name(std::int32_t reason) noexcept {
  return name_of(reject_names, reason, "");
}

void add_trade(JsonObject& parent, const ackline_event& event, const Account& account,
               const Symbol& symbol) {
  JsonObject trade(parent.key("xs"));
  trade.text("tid", view(event.trade_id)).text("aid", account.id);
  trade.text("s", view(event.order->symbol)).number("q", contracts(event.last_qty_scaled, symbol));
  trade.decimal("p", event.last_price_scaled, symbol.price_scale);
  trade.text("d", side_name(event.order->side)).flag("agg", event.aggressor != 0).close();
}

void add_refusal(JsonObject& object, const ackline_event& event) {
  add_order_id(object, "oid", event.order->order_id);
  if (event.order->has_cid != 0) object.number("cid", event.order->cid);
  // With replaces stacked, the client needs to know which of them failed.
  if (event.related != nullptr) add_order_id(object, "noid", event.related->order_id);
  object.text("r", name_of(reject_names, event.reject_reason, "UNKNOWN"));
  object.text("txt", view(event.text));
}

}  // namespace

EventKind kind_of(const ackline_event& event) noexcept {
  switch (event.type) {
    case ACKLINE_EVENT_ACCEPTED: return EventKind::acked;
    case ACKLINE_EVENT_FILL:
      return event.order->state == ACKLINE_STATE_FILLED ? EventKind::filled
                                                        : EventKind::partially_filled;
    case ACKLINE_EVENT_CANCELED: return EventKind::canceled;
    case ACKLINE_EVENT_REPLACED: return EventKind::replaced;
    case ACKLINE_EVENT_REJECTED: return EventKind::rejected;
    case ACKLINE_EVENT_EXPIRED: return EventKind::expired;
    case ACKLINE_EVENT_DONE_FOR_DAY: return EventKind::done_for_day;
    case ACKLINE_EVENT_CANCEL_REFUSED:
    case ACKLINE_EVENT_REPLACE_REFUSED: return EventKind::cancel_rejected;
    default: return EventKind::restated;
  }
}

void Renderer::order(std::string& out, const ackline_order& order) const {
  const Symbol symbol = settings_.scales_of(view(order.symbol));
  JsonObject object(out);
  add_order_id(object, "oid", order.order_id);
  object.text("u", order.user.size != 0 ? view(order.user) : account_.id).text("aid", account_.id);
  object.text("s", view(order.symbol)).decimal("p", order.price_scaled, symbol.price_scale);
  object.number("q", contracts(order.qty_scaled, symbol));
  object.number("xq", contracts(order.cum_qty_scaled, symbol));
  object.number("rq", contracts_left(order, symbol));
  object.text("o", state_name(order)).text("d", side_name(order.side));
  object.text("tif", time_in_force_name(order.time_in_force));
  if (order.has_cid != 0) object.number("cid", order.cid);
  object.text_if_set("tag", view(order.tag)).flag("po", order.post_only != 0);
  object.text("rb", name_of(reprice_names, order.reprice, "rej"));
  object.text_if_set("r", reject_name(order.reject_reason)).text_if_set("txt", view(order.text));
  add_time(object, order.received_unix_ns);
  object.close();
}

void Renderer::status(std::string& out, const ackline_order& order) const {
  const Symbol symbol = settings_.scales_of(view(order.symbol));
  JsonObject reply(out);
  JsonObject object(reply.key("status"));
  object.text("symbol", view(order.symbol));
  add_order_id(object, "order_id", order.order_id);
  if (order.has_cid != 0) object.number("clord_id", order.cid);
  object.text("state", state_name(order));
  object.number("filled_quantity", contracts(order.cum_qty_scaled, symbol));
  object.number("remaining_quantity", contracts_left(order, symbol));
  object.text_if_set("reject_reason", reject_name(order.reject_reason));
  object.text_if_set("reject_message", view(order.text)).close();
  reply.close();
}

void Renderer::fill(std::string& out, const ackline_event& event) const {
  const ackline_order& order = *event.order;
  const Symbol symbol = settings_.scales_of(view(order.symbol));
  JsonObject object(out);
  object.text("trade_id", view(event.trade_id));
  add_order_id(object, "order_id", order.order_id);
  object.text("user_id", order.user.size != 0 ? view(order.user) : account_.id);
  object.text("account_id", account_.id).text("timestamp", rfc3339(event.event_unix_ns));
  object.text("symbol", view(order.symbol));
  object.decimal("price", event.last_price_scaled, symbol.price_scale);
  object.number("quantity", contracts(event.last_qty_scaled, symbol));
  object.flag("is_taker", event.aggressor != 0);
  object.decimal("fee", event.commission_scaled, symbol.price_scale * symbol.quantity_scale);
  object.text("side", side_name(order.side)).raw("realized_pnl", "null").close();
}

void Renderer::event(std::string& out, EventKind kind, const ackline_event& event) const {
  JsonObject object(out);
  object.text("t", wire_type(kind));
  add_time(object, event.event_unix_ns);
  if (kind != EventKind::cancel_rejected) object.text("eid", view(event.id));
  const std::size_t start = object.key("o").size();
  // Clients find an order by its cid, and would take a replace's rejection for the order's own. So
  // it has the cid only if it follows the order's end.
  ackline_order shown = *event.order;
  if (kind == EventKind::rejected && view(shown.order_id) != view(shown.chain_id) &&
      event.follows_end == 0) {
    shown.has_cid = 0;
  }
  order(out, shown);
  const std::size_t size = out.size() - start;
  switch (kind) {
    case EventKind::partially_filled:
    case EventKind::filled:
      add_trade(object, event, account_, settings_.scales_of(view(event.order->symbol)));
      break;
    case EventKind::canceled:
      object.text("xr", event.unsolicited != 0 ? "EXCHANGE_CANCELED" : "USER_REQUESTED");
      object.text("txt", view(event.text));
      break;
    case EventKind::replaced:
      order(object.key("ro"), event.related != nullptr ? *event.related : *event.order);
      add_order_id(object, "noid", event.order->order_id);
      object.key("no").append(out, start, size);
      break;
    case EventKind::rejected:
      object.text_or_null("r", reject_name(event.reject_reason));
      object.text_or_null("txt", view(event.text));
      break;
    case EventKind::cancel_rejected: add_refusal(object, event); break;
    default: break;
  }
  if (event.sequence != 0) object.number("seq", event.sequence);
  object.close();
}

void Renderer::refused_place(std::string& out, const Request& place, std::string_view order_id,
                             std::int32_t reject_reason, std::string_view text,
                             std::int64_t now_unix_ns) const {
  JsonObject event(out);
  add_time(event.text("t", "j"), now_unix_ns);
  event.text("eid", sdk::cat(order_id, "-refused"));
  JsonObject order(event.key("o"));
  order.text("oid", order_id).text("u", account_.id).text("aid", account_.id);
  order.text("s", place.symbol).text("p", place.price).number("q", place.quantity.value_or(0));
  order.number("xq", 0).number("rq", 0).text("o", "REJECTED").text("d", side_name(place.side));
  order.text("tif", time_in_force_name(place.time_in_force));
  if (place.cid) order.number("cid", *place.cid);
  order.text_if_set("tag", place.tag).flag("po", place.post_only.value_or(false));
  order.text("rb", name_of(reprice_names, place.reprice, "rej"));
  order.text_if_set("r", reject_name(reject_reason)).text("txt", text);
  add_time(order, now_unix_ns);
  order.close();
  event.text_or_null("r", reject_name(reject_reason)).text("txt", text).close();
}

std::string login_body(const Account& account, const SessionOptions& options) {
  std::string out;
  JsonObject login(out);
  login.text("li", account.id).raw("o", "null").flag("cod", options.cancel_on_disconnect);
  if (options.heartbeat_timeout_seconds > 0) login.number("chb", options.heartbeat_timeout_seconds);
  login.close();
  return out;
}

void add_sequence(std::string& event, std::uint64_t sequence) {
  event.insert(event.size() - 1, sdk::cat(R"(,"seq":)", sequence));
}

std::string heartbeat_event(std::int64_t now_unix_ns, std::optional<std::uint64_t> sequence) {
  std::string out;
  JsonObject event(out);
  add_time(event.text("t", "h"), now_unix_ns);
  if (sequence) event.number("seq", *sequence);
  event.close();
  return out;
}

std::string rfc3339(std::int64_t unix_ns) {
  unix_ns = std::max<std::int64_t>(unix_ns, 0);
  const std::time_t seconds = unix_ns / sdk::second_ns;
  std::tm parts{};
  gmtime_r(&seconds, &parts);
  std::array<char, 32> text{};
  std::strftime(text.data(), text.size(), "%FT%T", &parts);
  // Microseconds, since Python's parser takes no more.
  const std::string micros = std::to_string(1'000'000 + unix_ns % sdk::second_ns / 1000);
  return sdk::cat(text.data(), '.', micros.substr(1), 'Z');
}

std::string order_list(std::string_view orders, const std::optional<Page>& page,
                       std::uint64_t total, std::string_view next_cursor) {
  std::string out;
  JsonObject list(out);
  list.key("orders").append("[").append(orders).append("]");
  if (page) {
    list.number("total_count", total).number("limit", page->limit).number("offset", page->offset);
  }
  list.text_if_set("next_cursor", next_cursor).close();
  return out;
}

std::string fill_list(std::string_view fills, std::uint64_t limit, std::string_view next_cursor) {
  std::string out;
  JsonObject list(out);
  list.key("fills").append("[").append(fills).append("]");
  list.number("limit", limit).text_if_set("next_cursor", next_cursor).close();
  return out;
}

}  // namespace ackline::gateway
