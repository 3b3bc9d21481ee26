#include "journal/event_tables.hpp"

#include <ackline/sdk/records.hpp>
#include <boost/unordered/unordered_flat_map.hpp>
#include <deque>

#include "journal/codec.hpp"

namespace ackline::runtime {
namespace {

std::optional<std::uint64_t> cid_of(const ackline_order& order) {
  return order.has_cid != 0 ? std::optional(order.cid) : std::nullopt;
}

}  // namespace

void EventTables::write(const std::vector<std::string>& events, std::int64_t now_unix_ns) {
  std::deque<DecodedEvent> decoded;
  // A version's row is written once, as its last event here leaves it.
  std::vector<std::pair<const ackline_order*, std::uint64_t>> versions;
  boost::unordered_flat_map<std::string_view, std::size_t, std::hash<std::string_view>> by_id;
  for (const std::string& bytes : events) {
    const ackline_event& event = decoded.emplace_back(bytes).event;
    const ackline_order& order = *event.order;
    event_.run(event.sequence, event.id, event.type, order.account, order.order_id, order.chain_id,
               order.symbol, order.state, order.price_scaled, order.qty_scaled,
               order.cum_qty_scaled, event.last_price_scaled, event.last_qty_scaled, event.trade_id,
               cid_of(order), event.event_unix_ns, order.received_unix_ns, now_unix_ns,
               Blob{bytes});
    if (!database_.changed_a_row()) continue;  // Repeated after a crash.
    for (const ackline_order* version : {event.order, event.related}) {
      if (version == nullptr || version->state == ACKLINE_STATE_PENDING) continue;
      const auto [entry, is_new] = by_id.emplace(sdk::view(version->order_id), versions.size());
      (is_new ? versions.emplace_back() : versions[entry->second]) = {version, event.sequence};
    }
  }
  for (const auto& [version, sequence] : versions) write_order(*version, sequence);
}

void EventTables::write(const std::vector<Note>& notes, std::int64_t now_unix_ns) {
  for (const Note& note : notes)
    note_.run(note.sequence, note.account, now_unix_ns, Blob{note.bytes});
}

void EventTables::write_order(const ackline_order& version, std::uint64_t sequence) {
  const std::string record = encode(version);
  const auto insert = [&](Statement& statement) {
    statement.run(version.order_id, sequence, version.account, version.symbol, version.state,
                  cid_of(version), version.received_unix_ns, Blob{record});
  };
  insert(new_order_);
  if (database_.changed_a_row()) return;
  known_order_.run(sequence, version.state, Blob{record}, version.order_id, version.account);
  // An order placed elsewhere can bear an id that another account's once had.
  if (!database_.changed_a_row()) insert(namesake_);
}

void EventTables::expire_notes(std::int64_t before_unix_ns, std::size_t most_notes) {
  Statement oldest(database_,
                   "SELECT logged_unix_ns, sequence, account FROM notes ORDER BY sequence LIMIT ?");
  std::map<std::string, std::int64_t> last_of;
  std::int64_t last = 0;
  for (oldest.bind(most_notes); oldest.step() && oldest.integer(0) < before_unix_ns;)
    last = last_of[std::string(oldest.bytes(2))] = oldest.integer(1);
  for (const auto& [account, sequence] : last_of) expired_.run(account, sequence);
  if (last != 0) Statement(database_, "DELETE FROM notes WHERE sequence <= ?").run(last);
}

void EventTables::expire(std::int64_t before_unix_ns, std::size_t most_events) {
  expire_notes(before_unix_ns, most_events);
  // The newest event stays, so that sequences keep rising, and so do those not yet confirmed.
  Statement oldest(database_,
                   "SELECT logged_unix_ns, event FROM order_log WHERE sequence < (SELECT "
                   "max(sequence) FROM order_log) "
                   "AND sequence <= coalesce((SELECT value FROM settings WHERE name = "
                   "'confirmed'), 1 << 62) ORDER BY sequence LIMIT ?");
  std::vector<std::string> events;
  for (oldest.bind(most_events); oldest.step() && oldest.integer(0) < before_unix_ns;)
    events.emplace_back(oldest.bytes(1));
  if (events.empty()) return;
  Statement forget_event(database_, "DELETE FROM order_log WHERE sequence = ?");
  Statement forget_order(database_, "DELETE FROM orders WHERE order_id = ? AND sequence = ?");
  std::map<std::string_view, std::uint64_t> last_of;
  for (const std::string& bytes : events) {
    const DecodedEvent decoded(bytes);
    last_of[sdk::view(decoded.order.account)] = decoded.event.sequence;
    forget_event.run(decoded.event.sequence);
    for (const ackline_order* version : {decoded.event.order, decoded.event.related}) {
      const bool ended = version != nullptr && (sdk::has_ended(version->state) ||
                                                version->state == ACKLINE_STATE_REPLACED);
      if (ended) forget_order.run(version->order_id, decoded.event.sequence);
    }
  }
  for (const auto& [account, sequence] : last_of) expired_.run(account, sequence);
}

}  // namespace ackline::runtime
