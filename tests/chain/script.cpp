#include "script.hpp"

#include <dlfcn.h>

#include <ackline/sdk/clock.hpp>
#include <ackline/sdk/records.hpp>
#include <ackline/sdk/visitor.hpp>

namespace ackline::test {
namespace {

using sdk::cat;
using sdk::second_ns;
using sdk::str;
using sdk::view;

constexpr std::int64_t default_price = 10;

std::vector<std::string> split(const std::string& text, char separator) {
  std::vector<std::string> parts;
  for (std::size_t start = 0, end = 0; start < text.size(); start = end + 1) {
    end = std::min(text.find(separator, start), text.size());
    parts.emplace_back(text, start, end - start);
  }
  return parts;
}

void say(std::string& words, const std::string& word) {
  words += (words.empty() ? "" : " ") + word;
}

const ackline_chain_api* load(const std::string& plugin) {
  void* const library =
      dlopen(cat(ACKLINE_BUILD_DIR "/lib/ackline/chain_", plugin, ".so").c_str(), RTLD_NOW);
  if (library == nullptr) throw std::runtime_error(dlerror());
  const auto entry =
      reinterpret_cast<const ackline_plugin* (*)()>(dlsym(library, "ackline_plugin_entry"));
  return static_cast<const ackline_chain_api*>(entry()->api);
}

template <class Function, class... Arguments>
void call(Function function, Arguments... arguments) {
  sdk::ErrorSlot error;
  error.check(function(arguments..., &error));
}

Script& self(void* context) { return *static_cast<Script*>(context); }

}  // namespace

Script::Script(const std::string& plugin, std::string config)
    : config_(std::move(config)), api_(load(plugin)) {
  host_.struct_size = sizeof host_;
  sink_ = {
      sizeof sink_,
      this,
      [](void* context, const ackline_event* event) { self(context).on_event(*event); },
      [](void* context, const ackline_command* command) { self(context).on_command(*command); },
      [](void* context, const ackline_reply* reply) {
        if (reply->status != ACKLINE_OK)
          say(self(context).refusals, cat(reply->order_id, ':', sdk::status_name(reply->status)));
      },
      [](void* context, const ackline_exposure* exposure) -> ackline_status {
        if (exposure->may_refuse != 0 && self(context).broke_) return ACKLINE_FAILED_PRECONDITION;
        self(context).margins_[cat(exposure->chain_id)] =
            exposure->price_scaled * exposure->qty_scaled;
        return ACKLINE_OK;
      },
      [](void*, const ackline_chain_record*) {}};
  chain_ = create();
}

Script::~Script() { api_->destroy(chain_); }

ackline_chain* Script::create() {
  ackline_chain* chain = nullptr;
  call(api_->create, str(config_), &host_, &sink_, &chain);
  return chain;
}

Script& Script::play(const std::string& words) {
  for (const std::string& word : split(words, ' ')) step(word);
  if (!keeps_history) {
    events = commands = stamped = "";
    sent_.clear();
    published_.clear();
  }
  return *this;
}

void Script::step(std::string text) {
  now_unix_ns_ += 1000;
  const bool late = text.starts_with('~');
  const Words word = split(text.erase(0, late ? 1 : 0), ':');
  const std::string& verb = word[0];
  if (verb == "place" || verb == "replace" || verb == "reprice" || verb.starts_with("cancel"))
    return request(word);
  if (verb == "return" || verb == "refuse" || verb == "timeout") return complete(verb, word[1]);
  if (verb == "found" || verb == "absent") return search(verb == "found", late);
  if (verb == "swap") return hand_over();
  if (verb == "broke") {
    broke_ = true;
  } else if (verb == "step") {
    exchange_behind_ns_ += 600 * second_ns;
  } else if (verb == "wait") {
    call(api_->tick, chain_, now_unix_ns_ += 20 * second_ns);
  } else if (verb == "late" || verb == "replay") {
    for (const auto& deliver : verb == "late" ? std::exchange(late_, {}) : published_) deliver();
  } else {
    execute(word, late);
  }
}

void Script::request(const Words& word) {
  const std::string& verb = word[0];
  auto request = sdk::sized<ackline_request>();
  request.kind = verb == "place"        ? ACKLINE_REQUEST_PLACE
                 : verb == "cancel"     ? ACKLINE_REQUEST_CANCEL
                 : verb == "cancel_all" ? ACKLINE_REQUEST_CANCEL_ALL
                                        : ACKLINE_REQUEST_REPLACE;
  request.request_id = ++counter_;
  request.account = str(account);
  request.symbol = str("S");
  request.target_id = str(target);
  request.cid = cid;
  request.has_cid = 1;
  request.side = ACKLINE_SIDE_BUY;
  request.stamp = {1, 1};
  if (word.size() > 1) request.order_id = str(word[1]);
  if (verb == "reprice") {
    request.set = ACKLINE_SET_PRICE;
    request.price_scaled = std::stoll(word[2]);
  } else if (word.size() > 2) {
    request.set = ACKLINE_SET_QTY | (word.size() > 3 ? ACKLINE_SET_PRICE : 0);
    request.qty_scaled = std::stoll(word[2]);
    request.price_scaled = word.size() > 3 ? std::stoll(word[3]) : default_price;
  }
  const ackline_status status = api_->submit(chain_, &request, now_unix_ns_, nullptr, nullptr);
  if (status != ACKLINE_OK)
    say(refusals, cat(word.size() > 1 ? word[1] : verb, ':', sdk::status_name(status)));
}

void Script::on_command(const ackline_command& command) {
  const std::string clord_id = cat(command.clord_id);
  const std::string id = clord_id.substr(clord_id.find('-') + 1);
  sent_[id] = {command.kind, cat(command.chain_id), clord_id, command.price_scaled,
               command.qty_scaled};
  say(commands, id);
  if (command.kind == ACKLINE_COMMAND_INSERT)
    order_ = {id, "E" + id, id, ACKLINE_STATE_PENDING, command.price_scaled, command.qty_scaled,
              0,  0};
}

void Script::complete(const std::string& verb, const std::string& id) {
  const Sent sent = sent_.at(id);
  const std::string exchange_id = "E" + id;
  auto command = sdk::sized<ackline_command>();
  command.kind = sent.kind;
  command.chain_id = str(sent.chain_id);
  command.clord_id = str(sent.clord_id);
  auto completion = sdk::sized<ackline_completion>();
  completion.status = verb == "return"   ? ACKLINE_OK
                      : verb == "refuse" ? ACKLINE_INVALID_ARGUMENT
                                         : ACKLINE_DEADLINE_EXCEEDED;
  if (verb == "return" && sent.kind == ACKLINE_COMMAND_INSERT)
    completion.exchange_order_id = str(exchange_id);
  ackline_status reply = ACKLINE_OK;
  call(api_->complete, chain_, &command, &completion, now_unix_ns_, &reply);
  if (reply != ACKLINE_OK) say(refusals, cat(id, ':', sdk::status_name(reply)));
}

ackline_execution Script::report_of(const Order& order, const std::string& account) {
  auto report = sdk::sized<ackline_execution>();
  report.order_state = order.state;
  report.side = ACKLINE_SIDE_BUY;
  report.exchange_order_id = str(order.exchange_id);
  report.clord_id = str(order.clord_id);
  report.symbol = str("S");
  report.account = str(account);
  report.price_scaled = order.price;
  report.order_qty_scaled = order.qty;
  report.cum_qty_scaled = order.cum;
  report.transact_unix_ns = order.transact_unix_ns;
  return report;
}

void Script::execute(const Words& word, bool late) {
  const std::string& verb = word[0];
  std::function<void()> deliver;
  if (verb == "no") {
    deliver = [this, exchange_id = order_.exchange_id, sent = sent_.at(word[1])] {
      const ackline_cancel_reject reject{sizeof reject,
                                         ACKLINE_REJECT_TOO_LATE,
                                         sent.kind == ACKLINE_COMMAND_REPLACE,
                                         str(exchange_id),
                                         str(sent.clord_id),
                                         {},
                                         {}};
      call(api_->apply_cancel_reject, chain_, &reject, now_unix_ns_);
    };
  } else {
    static const std::map<std::string, std::pair<std::int32_t, std::int32_t>> outcomes = {
        {"new", {ACKLINE_EXECUTION_NEW, ACKLINE_STATE_ACCEPTED}},
        {"reject", {ACKLINE_EXECUTION_REJECTED, ACKLINE_STATE_REJECTED}},
        {"ok", {ACKLINE_EXECUTION_REPLACE, ACKLINE_STATE_REPLACED}},
        {"fill", {ACKLINE_EXECUTION_PARTIAL_FILL, ACKLINE_STATE_PARTIALLY_FILLED}},
        {"bust", {0, ACKLINE_STATE_ACCEPTED}},
        {"out", {ACKLINE_EXECUTION_CANCELED, ACKLINE_STATE_CANCELED}},
        {"expire", {ACKLINE_EXECUTION_EXPIRED, ACKLINE_STATE_EXPIRED}}};
    const std::int32_t type = outcomes.at(verb).first;
    const std::int64_t last_qty = verb == "fill" ? std::stoll(word[1]) : 0;
    order_.state = outcomes.at(verb).second;
    order_.cum += verb == "bust" ? -std::stoll(word[1]) : last_qty;
    order_.transact_unix_ns = now_unix_ns_ - exchange_behind_ns_;
    if (verb == "out" && word.size() > 1) order_.clord_id = cat(order_.id, '-', word[1]);
    if (verb == "ok") {
      order_.clord_id = word[1];
      if (const auto sent = sent_.find(word[1]); sent != sent_.end()) {
        order_.price = sent->second.price;
        order_.qty = std::max(sent->second.qty, order_.cum);
      }
    }
    if (order_.cum == order_.qty) order_.state = ACKLINE_STATE_FILLED;
    deliver = [this, order = order_, owner = account, id = cat('e', ++counter_), type, last_qty] {
      ackline_execution execution = report_of(order, owner);
      execution.id = str(id);
      execution.type = type;
      execution.last_qty_scaled = last_qty;
      execution.leaves_qty_scaled = order.qty - order.cum;
      call(api_->apply_execution, chain_, &execution, now_unix_ns_);
    };
  }
  if (late) {
    late_.push_back(deliver);
  } else {
    published_.push_back(deliver);
    deliver();
  }
}

void Script::search(bool found, bool late) {
  const auto apply = [this, found, seen = order_, searched_unix_ns = now_unix_ns_] {
    const ackline_execution order = report_of(seen, account);
    const ackline_finding finding{sizeof finding, 0, found ? &order : nullptr, str(seen.id),
                                  searched_unix_ns - 10 * second_ns};
    call(api_->reconcile, chain_, &finding, now_unix_ns_, nullptr);
  };
  if (!late) return apply();
  late_.emplace_back(apply);
}

void Script::hand_over() {
  ackline_chain* const successor = create();
  visit(ACKLINE_SELECT_ALL,
        [&](const ackline_chain_record& record) { call(api_->import_record, successor, &record); });
  api_->destroy(std::exchange(chain_, successor));
}

ackline_status Script::import_record(const ackline_chain_record& record) {
  return api_->import_record(chain_, &record, nullptr);
}

void Script::on_event(const ackline_event& event) {
  constexpr std::array names = {"",         "accepted", "fill", "canceled",       "replaced",
                                "rejected", "expired",  "done", "cancel_refused", "refused",
                                "restated"};
  const ackline_order& order =
      event.type == ACKLINE_EVENT_REPLACE_REFUSED ? *event.related : *event.order;
  std::string word = cat(names.at(static_cast<std::size_t>(event.type)), ':', order.order_id);
  if (event.stamp.session != 0) say(stamped, word);
  if (event.type == ACKLINE_EVENT_FILL) word += cat(':', event.last_qty_scaled);
  if (event.type == ACKLINE_EVENT_RESTATED) word += cat(':', order.cum_qty_scaled);
  if (event.type == ACKLINE_EVENT_REPLACED) word += cat('<', event.related->order_id);
  say(events, word);
}

void Script::visit(std::int32_t select,
                   const std::function<void(const ackline_chain_record&)>& each) const {
  auto query = sdk::sized<ackline_chain_query>();
  query.select = select;
  query.order_id = str(order_.id);
  sdk::visit_each<ackline_chain_record>(
      [&](auto visitor, void* context, ackline_error* error) {
        return api_->visit(chain_, &query, visitor, context, error);
      },
      each);
}

std::string Script::standing() const {
  constexpr std::array states = {"",         "pending",  "open",     "open",    "filled",
                                 "canceled", "replaced", "rejected", "expired", "done"};
  std::string text = "none";
  visit(ACKLINE_SELECT_ONE, [&](const ackline_chain_record& record) {
    const ackline_order order = sdk::order_of(record, sdk::standing_version(record));
    text = cat(order.order_id, ' ', order.qty_scaled, '/', order.cum_qty_scaled, '/',
               order.leaves_qty_scaled, ' ', states.at(static_cast<std::size_t>(order.state)));
  });
  return text;
}

std::int64_t Script::margin() const {
  std::int64_t total = 0;
  for (const auto& [chain_id, margin] : margins_) total += margin;
  return total;
}

}  // namespace ackline::test
