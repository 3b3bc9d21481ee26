// The promises that every run must keep.
#include "ledger.hpp"

#include <sqlite3.h>

#include <ackline/sdk/records.hpp>

#include "order_entry.hpp"

namespace ackline::simulation {
namespace {

using sdk::cat;

constexpr int epoch_shift = 40;

bool is_hosts(const sim::Order& order) {
  return std::ranges::count(host_accounts, order.account) > 0;
}

// Version ids are the chain's, a dot and a number. A cancel's id adds a dash to the chain's.
std::string chain_id_of(const sim::Order& order) {
  return order.terms.clord_id.substr(0, order.terms.clord_id.find_first_of(".-"));
}

bool is_answer(std::int64_t type) {
  return type == ACKLINE_EVENT_ACCEPTED || type == ACKLINE_EVENT_REJECTED ||
         type == ACKLINE_EVENT_REPLACED || type == ACKLINE_EVENT_REPLACE_REFUSED;
}

struct LogRow {
  std::string event_id, order_id, chain_id;
  std::int64_t type, cum_qty_scaled, last_qty_scaled;
  std::uint64_t sequence;
};

std::vector<LogRow> read_order_log(const std::string& path) {
  sqlite3* opened = nullptr;
  sqlite3_open_v2(path.c_str(), &opened, SQLITE_OPEN_READWRITE, nullptr);
  const std::unique_ptr<sqlite3, int (*)(sqlite3*)> database(opened, sqlite3_close);
  const auto add = [](void* rows, int, char** row, char**) {
    static_cast<std::vector<LogRow>*>(rows)->push_back({row[0], row[1], row[2], std::stoll(row[3]),
                                                        std::stoll(row[4]), std::stoll(row[5]),
                                                        std::stoull(row[6])});
    return 0;
  };
  std::vector<LogRow> rows;
  const char* query =
      "SELECT event_id, order_id, chain_id, type, cum_qty_scaled, ifnull(last_qty_scaled, 0), "
      "sequence FROM order_log ORDER BY sequence";
  if (sqlite3_exec(opened, query, add, &rows, nullptr) != SQLITE_OK) {
    throw std::runtime_error(cat("cannot read order_log: ", sqlite3_errmsg(opened)));
  }
  return rows;
}

}  // namespace

void Ledger::on_submit(const ackline_request& request) {
  dispatch.on_submit(request);
  open_requests_.insert(request.request_id);
  if (request.order_id.size != 0) versions_[text(request.order_id)].cid = request.cid;
}

void Ledger::on_refusal(const ackline_request& request) {
  if (open_requests_.erase(request.request_id) == 0) {
    violate("request ", request.request_id, " was refused and also got a reply");
  }
  if (request.order_id.size != 0) versions_[text(request.order_id)].may_go_unanswered = true;
}

void Ledger::on_crash(const Death& death) {
  may_have_lost_events_ = may_have_lost_events_ || death.ring_was_full || death.lost_ring;
  may_have_lost_orders_ = may_have_lost_orders_ || (death.lost_ring && !syncs_);
  last_sequence_ = 0;
  dispatch.on_crash(death.lost_ring && !syncs_);
  if (death.lost_ring && !syncs_) {
    std::set<std::string> arrived;
    for (const auto& last : truth_.search_orders({.accounts = host_accounts}).items)
      arrived.insert(chain_id_of(*last.order));
    dispatch.excuse_all_but(arrived);
  }
  feeds.on_crash(death.lost_ring);
  control.on_crash(may_have_lost_orders_);
  for (auto& [id, version] : versions_) {
    version.may_go_unanswered = !version.sent;
    version.answers_since_crash = 0;
  }
  open_requests_.clear();
  open_controls_.clear();
  event_ids_.clear();
  margin_.clear();
}

void Ledger::on_sequence(std::uint64_t sequence, const std::string& event_id) {
  if (sequence <= std::exchange(last_sequence_, sequence))
    violate("sequence ", sequence, " is late");
  const auto [given, is_new] = sequences_.emplace(sequence, event_id);
  if (!is_new && (event_id.empty() || given->second != event_id))
    violate("sequence ", sequence, " was used twice");
  if (event_id.empty()) return;
  const std::uint64_t before = std::exchange(event_sequences_[event_id], sequence);
  if (before == 0 || before == sequence) return;
  timeline_.count("event repeated in a later epoch");
  if (!may_have_lost_events_ || before >> epoch_shift == sequence >> epoch_shift)
    violate("event ", event_id, " came again with another sequence");
}

void Ledger::on_event(const ackline_event& event) {
  on_sequence(event.sequence, text(event.id));
  const ackline_order& order = *event.order;
  dispatch.on_event(text(order.chain_id));
  event_ids_by_account_[text(order.account)][event.sequence] = text(event.id);
  timeline_.trace("event ", event.id, " type ", event.type, ' ', order.order_id, " state ",
                  order.state, ' ', order.cum_qty_scaled, '/', order.qty_scaled, ' ', event.text);
  if (!event_ids_.insert(text(event.id)).second) violate("event ", event.id, " came twice");
  if (event.type == ACKLINE_EVENT_FILL) received_fills_.insert(text(event.id));
  if (event.type == ACKLINE_EVENT_FILL && event.arrival_monotonic_ns == 0)
    timeline_.count("fetched fill");
  if (event.type == ACKLINE_EVENT_RESTATED && repairs_)
    violate(order.chain_id, " was restated, though its fills could be fetched");
  const bool of_a_replace = sdk::view(order.order_id) != sdk::view(order.chain_id);
  if (event.type != ACKLINE_EVENT_REJECTED || !of_a_replace) {
    received_[text(order.chain_id)] = {order.state, order.cum_qty_scaled};
    received_by_exchange_id_[text(order.exchange_order_id)] = {order.state, order.cum_qty_scaled};
  }
  if (may_have_lost_orders_) return;
  if (is_answer(event.type)) {
    on_answer(event, event.type == ACKLINE_EVENT_REPLACE_REFUSED ? *event.related : order);
  }
  const auto place = versions_.find(text(order.chain_id));
  if (place == versions_.end() || place->second.cid != order.cid) {
    violate("event ", event.id, " has a chain id or a cid that no place had");
  }
}

void Ledger::on_answer(const ackline_event& event, const ackline_order& version) {
  const auto known = versions_.find(text(version.order_id));
  if (known == versions_.end()) return violate("no request made the version ", version.order_id);
  known->second.answer_ids.insert(text(event.id));
  if (++known->second.answers_since_crash > 1) violate(version.order_id, " got a second answer");
}

void Ledger::on_reply(const ackline_reply& reply) {
  timeline_.trace("reply ", reply.order_id, ' ', sdk::status_name(reply.status));
  dispatch.on_reply(reply);
  if (open_requests_.erase(reply.request_id) == 0) {
    violate("request ", reply.request_id, " got a reply that it was not owed");
  }
}

void Ledger::on_command(const ackline_command& command) {
  timeline_.trace("command ", command.kind, ' ', command.clord_id, ' ', command.exchange_order_id,
                  ' ', command.page_token);
  dispatch.on_command(command);
  control.on_command(command);
  if (command.kind != ACKLINE_COMMAND_INSERT && command.kind != ACKLINE_COMMAND_REPLACE) return;
  Version& version = versions_[text(command.clord_id)];
  if (std::exchange(version.sent, true)) violate(command.clord_id, " was sent twice");
  version.may_go_unanswered = false;
}

void Ledger::on_exposure(const ackline_exposure& exposure) {
  if (exposure.qty_scaled == 0) {
    margin_.erase(text(exposure.chain_id));
  } else {
    margin_[text(exposure.chain_id)] = {exposure.price_scaled, exposure.qty_scaled};
  }
}

void Ledger::on_control_result(std::uint64_t control_id) {
  if (open_controls_.erase(control_id) == 0) violate("control ", control_id, " ended twice");
}

void Ledger::compare_open_orders(ackline_runtime* runtime, Problems& problems) const {
  std::set<std::string> held;
  auto query = sdk::sized<ackline_chain_query>();
  query.select = ACKLINE_SELECT_OPEN;
  sdk::visit_each<ackline_chain_record>(
      [&](auto visitor, void* context, ackline_error* error) {
        return ackline_runtime_visit_chains(runtime, &query, visitor, context, error);
      },
      [&held](const ackline_chain_record& record) {
        const ackline_version& live = sdk::standing_version(record);
        held.insert(cat(record.exchange_order_id, ' ', live.order_id, ' ', record.cum_qty_scaled,
                        '/', live.qty_scaled, " at ", live.price_scaled));
      });

  std::map<std::string, Exposure> owed;
  for (const auto& last : truth_.search_orders({.accounts = host_accounts, .open = true}).items) {
    const sim::Terms& terms = last.order->terms;
    owed[chain_id_of(*last.order)] = {terms.price, last.status.leaves_qty};
    const std::string order = cat(last.order->id, ' ', terms.clord_id, ' ', last.status.cum_qty,
                                  '/', terms.order_qty, " at ", terms.price);
    if (held.erase(order) == 0) problems.push_back("only the exchange has " + order);
  }
  for (const std::string& order : held) problems.push_back("only the runtime has " + order);
  const auto amounts = [](const std::map<std::string, Exposure>& by_chain) {
    std::multiset<Exposure> all;
    for (const auto& [id, exposure] : by_chain) all.insert(exposure);
    return all;
  };
  if (may_have_lost_orders_ ? amounts(margin_) != amounts(owed) : margin_ != owed) {
    problems.push_back(cat("the margin of ", margin_.size(), " chains is not what the ",
                           owed.size(), " open orders can still trade"));
  }
}

Problems Ledger::differences(ackline_runtime* runtime) const {
  Problems problems;
  compare_open_orders(runtime, problems);
  for (const sim::Execution& last : truth_.search_orders({.accounts = host_accounts}).items) {
    const std::string chain_id = chain_id_of(*last.order);
    // Nothing tells of a forgotten order that ends in a gap.
    if (may_have_lost_orders_ && !last.status.is_open() && feeds.is_in_a_gap(last.id)) continue;
    // A forgotten order is adopted under the id that it then bears.
    const auto& known = may_have_lost_orders_ ? received_by_exchange_id_ : received_;
    const auto found = known.find(may_have_lost_orders_ ? last.order->id : chain_id);
    const Received received = found != known.end()           ? found->second
                              : received_.contains(chain_id) ? received_.at(chain_id)
                                                             : Received{};
    if (last.status.is_open() && dispatch.must_end(chain_id))
      problems.push_back(chain_id + " has outlived a cancel-all");
    const std::int32_t state = flat_view(last).order_state;
    const bool agrees =
        last.status.is_open() ? !sdk::has_ended(received.state) : received.state == state;
    if (!agrees || received.cum_qty_scaled != last.status.cum_qty) {
      problems.push_back(cat(chain_id, " is in state ", state, " with ", last.status.cum_qty,
                             " filled, but the host received ", received.state, " with ",
                             received.cum_qty_scaled));
    }
  }
  for (const auto& [id, version] : versions_) {
    if (version.answer_ids.empty() && !version.may_go_unanswered && !may_have_lost_orders_)
      problems.push_back(id + " has no answer");
  }
  if (!open_requests_.empty()) problems.push_back(cat("no reply to ", *open_requests_.begin()));
  if (!open_controls_.empty()) problems.push_back(cat("no result of ", *open_controls_.begin()));
  return problems;
}

void Ledger::check_replay(ackline_runtime* runtime) {
  auto health = sdk::sized<ackline_health>();
  ackline_runtime_health(runtime, &health);
  for (const auto& [account, ids] : event_ids_by_account_) {
    const auto last_had = std::next(ids.begin(), timeline_.draw(0, std::ssize(ids) - 1));
    // The feed may have given again what the journal lost, so only its own epoch is exact.
    if (may_have_lost_events_ && last_had->first >> epoch_shift != health.sequence >> epoch_shift)
      continue;
    const ackline_replay_query query{sizeof query, sdk::str(account), last_had->first, 0};
    std::map<std::uint64_t, std::string> replayed;
    sdk::visit_each<ackline_event>(
        [&](auto visitor, void* context, ackline_error* error) {
          return ackline_runtime_replay(runtime, &query, visitor, context, error);
        },
        [&](const ackline_event& event) { replayed[event.sequence] = text(event.id); });
    timeline_.count("replay");
    if (replayed != decltype(replayed)(std::next(last_had), ids.end()))
      violate("the replay of ", account, " after ", last_had->first, " is not what it was told");
  }
}

void Ledger::check_fills(const std::map<std::string, std::int64_t>& logged) {
  std::size_t found = 0;
  for (const sim::Report& report : truth_.search_reports({}).items) {
    const auto* fill = std::get_if<sim::Execution>(&report);
    if (fill == nullptr || fill->last_qty == 0 || !is_hosts(*fill->order)) continue;
    const auto row = logged.find(fill->id);
    if (row == logged.end()) {
      timeline_.count("fill lost in a gap", fill->id);
      // A snapshot can adopt a forgotten order before a search brings what the feed skipped.
      const bool is_fetched = repairs_ && !may_have_lost_orders_;
      if (is_fetched) violate("the fill ", fill->id, " is not in order_log");
      if (!is_fetched && !feeds.is_in_a_gap(fill->id))
        violate("the fill ", fill->id, " is not in order_log, and no gap accounts for it");
      continue;
    }
    ++found;
    timeline_.count("fill", fill->id);
    if (row->second != fill->last_qty) violate("order_log has the wrong quantity for ", fill->id);
    if (!received_fills_.contains(fill->id)) violate("the host never received the fill ", fill->id);
  }
  if (found != logged.size()) violate("order_log has a fill that the exchange did not make");
}

void Ledger::check_order_log(const std::string& journal_path) {
  std::map<std::string, std::int64_t> fills;
  std::map<std::string, std::int64_t> filled_by_chain;
  std::map<std::string, int> answers;
  for (const LogRow& row : read_order_log(journal_path)) {
    if (sequences_[row.sequence] != row.event_id)
      violate("the host never received ", row.event_id, " as number ", row.sequence);
    event_sequences_.erase(row.event_id);
    if (row.type == ACKLINE_EVENT_FILL) fills[row.event_id] += row.last_qty_scaled;
    filled_by_chain[row.chain_id] = std::max(filled_by_chain[row.chain_id], row.cum_qty_scaled);
    if (!is_answer(row.type) || may_have_lost_orders_) continue;
    // A refused replace's row is about the version that stands; the refused one is in its id.
    const bool refusal = row.type == ACKLINE_EVENT_REPLACE_REFUSED;
    const std::string id = refusal ? row.event_id.substr(0, row.event_id.find(':')) : row.order_id;
    ++answers[id];
    if (versions_.contains(id) && !versions_[id].answer_ids.contains(row.event_id)) {
      violate("the host never received the answer ", row.event_id);
    }
  }
  if (!event_sequences_.empty() && !may_have_lost_events_)
    violate("order_log lacks ", event_sequences_.begin()->first, ", which the host received");
  check_fills(fills);
  if (may_have_lost_orders_) return;
  for (const auto& [id, version] : versions_) {
    if (answers[id] > 1 || (answers[id] == 0 && !version.may_go_unanswered)) {
      violate("order_log has ", answers[id], " answers to ", id);
    }
  }
  for (const sim::Execution& last : truth_.search_orders({.accounts = host_accounts}).items) {
    const std::string chain_id = chain_id_of(*last.order);
    if (filled_by_chain[chain_id] != last.status.cum_qty) {
      violate("order_log has ", filled_by_chain[chain_id], " of ", chain_id, " filled, not ",
              last.status.cum_qty);
    }
  }
}

}  // namespace ackline::simulation
