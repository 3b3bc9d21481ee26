// Asks the host for snapshots and lookups, page by page and within the exchange's rate limit.
#pragma once

#include <deque>

#include "desk.hpp"

namespace ackline::runtime {

class Searches {
 public:
  struct Query {
    std::int32_t kind = ACKLINE_COMMAND_LOOKUP;
    std::string exchange_order_id;
    std::string clord_id;
    std::int64_t since_unix_ns = 0;
  };
  // It may see an order again, as a search that fails starts over.
  using Visit = std::function<void(const ackline_execution& order, std::int64_t sent_unix_ns)>;

  Searches(Services& services, const OrderSettings& settings, Counters& counters)
      : services_(services), settings_(settings), counters_(counters) {}

  // Retries until every page is read. One at a time: a new one abandons the last.
  Steps run(Query query, Visit visit);
  // Returns whether the completion was a search's.
  bool complete(const ackline_completion& completion);

  // When the first page of the last search that ended was asked for.
  [[nodiscard]] std::int64_t began_unix_ns() const noexcept { return began_unix_ns_; }
  // Why the last page failed, or empty.
  [[nodiscard]] const std::string& failure() const noexcept { return failure_; }
  void abandon() noexcept { awaited_id_ = 0; }

 private:
  bool within_rate(std::int64_t now_ns);
  void send(const Query& query, std::string_view page_token);
  void read_page(const ackline_completion& completion);

  Services& services_;
  const OrderSettings& settings_;
  Counters& counters_;
  std::deque<std::int64_t> sent_ns_;
  std::set<std::uint64_t> outstanding_ids_;
  std::uint64_t awaited_id_ = 0;
  std::int64_t began_unix_ns_ = 0;
  Visit visit_;
  ackline_status status_ = ACKLINE_OK;
  std::string next_page_token_;
  std::string failure_;
};

}  // namespace ackline::runtime
