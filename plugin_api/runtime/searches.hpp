// Asks the host for snapshots and lookups, page by page. Dispatch keeps them to the exchange's
// rate.
#pragma once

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

  Searches(Services& services, const OrderSettings& settings, Desk& desk)
      : services_(services), settings_(settings), desk_(desk) {}

  // Retries until every page is read. One at a time: a new one abandons the last.
  Steps run(Query query, Visit visit);
  void complete(const ackline_completion& completion);

  // When the first page of the last search that ended was asked for, by the chain's clock.
  [[nodiscard]] std::int64_t began_unix_ns() const noexcept { return began_unix_ns_; }
  // Why the last page failed, or empty.
  [[nodiscard]] const std::string& failure() const noexcept { return failure_; }
  void abandon() {
    awaited_id_ = 0;
    desk_.withdraw_searches();
  }

 private:
  void send(const Query& query, std::string_view page_token);
  void read_page(const ackline_completion& completion);

  Services& services_;
  const OrderSettings& settings_;
  Desk& desk_;
  std::uint64_t awaited_id_ = 0;
  std::int64_t began_unix_ns_ = 0;
  Visit visit_;
  ackline_status status_ = ACKLINE_OK;
  std::string next_page_token_;
  std::string failure_;
};

}  // namespace ackline::runtime
