// Reads gRPC requests and writes their responses.
#include "simulator/api_messages.hpp"

#include <algorithm>
#include <charconv>
#include <stdexcept>

namespace ackline::sim {
namespace {

constexpr int default_page_size = 100;
constexpr int largest_page_size = 1'000;

void require(bool holds, const char* problem) {
  if (!holds) throw std::invalid_argument(problem);
}

std::int64_t read_time(const google::protobuf::Timestamp& time) {
  constexpr std::int64_t year_2255_s = 9'000'000'000;
  return std::clamp<std::int64_t>(time.seconds(), 0, year_2255_s) * 1'000'000'000 + time.nanos();
}

template <typename Request>
Terms read_terms(const Request& request) {
  require(ep3::TimeInForce_IsValid(request.time_in_force()), "unknown time_in_force");
  require(ep3::PostOnlyInstruction_IsValid(request.post_only_instruction()),
          "unknown post_only_instruction");
  return {.clord_id = request.clord_id(),
          .price = request.price(),
          .order_qty = request.order_qty(),
          .time_in_force = static_cast<TimeInForce>(request.time_in_force()),
          .good_till_ns = read_time(request.good_till_time()),
          .stop_price = request.stop_price(),
          .min_qty = request.min_qty(),
          .all_or_none = request.all_or_none(),
          .post_only = request.participate_dont_initiate(),
          .post_only_instruction = static_cast<PostOnly>(request.post_only_instruction()),
          .strict_limit = request.strict_limit(),
          .best_limit = request.best_limit(),
          .immediately_executable_limit = request.immediately_executable_limit(),
          .manual_order_indicator = request.manual_order_indicator()};
}

template <typename Request>
Query read_search(const Request& request) {
  Query query{.accounts = {request.accounts().begin(), request.accounts().end()},
              .symbol = request.symbol(),
              .order_id = request.order_id(),
              .clord_id = request.clord_id(),
              .start_ns = read_time(request.start_time()),
              .with_cancel_rejects = false};
  if (request.has_end_time()) query.end_ns = read_time(request.end_time());
  require(request.page_size() >= 0, "page_size is negative");
  query.limit = static_cast<std::size_t>(request.page_size() == 0
                                             ? default_page_size
                                             : std::min(request.page_size(), largest_page_size));
  const std::string& token = request.page_token();
  const char* end = token.data() + token.size();
  require(std::from_chars(token.data(), end, query.cursor).ptr == end, "unreadable page_token");
  return query;
}

bool passes(const Subscription& subscription, const Order& order) {
  const auto& symbols = subscription.symbols();
  const auto& firms = subscription.firms();
  const auto owns = [&](const std::string& firm) { return order.account.starts_with(firm + '/'); };
  return (symbols.empty() || std::count(symbols.begin(), symbols.end(), order.symbol) > 0) &&
         (firms.empty() || std::any_of(firms.begin(), firms.end(), owns));
}

}  // namespace

Order read_request(const ep3::InsertOrderRequest& request, std::string participant) {
  require(!request.account().empty(), "account is missing");
  require(ep3::Side_IsValid(request.side()), "unknown side");
  require(ep3::OrderType_IsValid(request.type()), "unknown type");
  require(ep3::SelfMatchPreventionInstruction_IsValid(request.self_match_prevention_instruction()),
          "unknown self_match_prevention_instruction");
  if (participant.empty()) participant = request.user();
  return {.symbol = request.symbol(),
          .account = request.account(),
          .side = static_cast<Side>(request.side()),
          .terms = read_terms(request),
          .type = static_cast<OrderType>(request.type()),
          .participant = std::move(participant),
          .self_match_id = request.self_match_prevention_id(),
          .self_match = static_cast<SelfMatch>(request.self_match_prevention_instruction()),
          .ignore_price_validity_checks = request.ignore_price_validity_checks(),
          .cash_order_qty = request.cash_order_qty(),
          .order_capacity = request.order_capacity(),
          .client_account_id = request.client_account_id(),
          .client_participant_id = request.client_participant_id()};
}

CancelRequest read_request(const ep3::CancelOrderRequest& request, std::string participant) {
  require(!request.order_id().empty(), "order_id is missing");
  return {request.order_id(), request.clord_id(), request.symbol(), std::move(participant)};
}

ReplaceRequest read_request(const ep3::CancelReplaceOrderRequest& request,
                            std::string participant) {
  require(!request.order_id().empty(), "order_id is missing");
  return {request.order_id(), read_terms(request), request.symbol(), std::move(participant)};
}

Query read_request(const ep3::SearchOrdersRequest& request) {
  Query query = read_search(request);
  const int filter = request.order_state_filter();
  require(ep3::OrderStateFilter_IsValid(filter), "unknown order_state_filter");
  if (filter >= ep3::ORDER_STATE_FILTER_NEW) {
    // From NEW on, the filters are in the order of the states.
    query.state = static_cast<OrderState>(filter - ep3::ORDER_STATE_FILTER_NEW);
  } else if (filter != ep3::ORDER_STATE_FILTER_UNDEFINED) {
    query.open = filter == ep3::ORDER_STATE_FILTER_OPEN;
  }
  return query;
}

Query read_request(const ep3::SearchExecutionsRequest& request) { return read_search(request); }

void write_page(const Page<Execution>& page, bool with_last_execution,
                ep3::SearchOrdersResponse& response) {
  for (const Execution& last : page.items) {
    render_native(last, *response.add_order());
    if (with_last_execution) render_native(last, *response.add_last_executions());
  }
  if (page.more) response.set_next_page_token(std::to_string(page.cursor));
}

void write_page(const Page<Report>& page, ep3::SearchExecutionsResponse& response) {
  for (const Report& report : page.items) {
    render_native(std::get<Execution>(report), *response.add_executions());
  }
  if (page.more) response.set_next_page_token(std::to_string(page.cursor));
  response.set_eof(!page.more);
}

DropCopyLog::Reader open_reader(const Subscription& subscription, const DropCopyLog& log) {
  if (subscription.has_resume_time()) {
    require(subscription.resume_token().empty(), "give resume_token or resume_time, not both");
    return log.from_time(read_time(subscription.resume_time()));
  }
  if (subscription.resume_token().empty()) return log.from_live_edge();
  const std::optional<Offsets> token = decode_token(subscription.resume_token());
  if (!token) throw std::invalid_argument("unreadable resume_token");
  return log.from_token(*token);
}

std::vector<BatchPart*> frame_batch(const std::vector<SharedEvents>& batch,
                                    const Subscription& subscription, const Offsets& token,
                                    int part_executions, google::protobuf::Arena& arena) {
  std::vector<BatchPart*> parts;
  const auto add_part = [&] {
    parts.push_back(BatchPart::default_instance().New(&arena));
    parts.back()->set_batch_index(static_cast<int>(parts.size()) - 1);
  };
  add_part();
  for (const SharedEvents& events : batch) {
    for (const Event& event : *events) {
      for (const Execution& execution : event.executions) {
        if (!passes(subscription, *execution.order)) continue;
        if (parts.back()->executions_size() == part_executions) add_part();
        render_native(execution, *parts.back()->add_executions());
      }
      if (event.cancel_reject) {
        render_native(*event.cancel_reject, *parts.back()->add_cancel_rejects());
      }
    }
  }
  for (BatchPart* part : parts) part->set_batch_count(static_cast<int>(parts.size()));
  parts.back()->set_resume_token(encode_token(token));
  return parts;
}

}  // namespace ackline::sim
