// Asks the host for one search at a time, page by page. Dispatch keeps all of them together to the
// exchange's rate.
#pragma once

#include <deque>

#include "orders/recovery/interfaces.hpp"
#include "services.hpp"
#include "settings.hpp"
#include "support/owned.hpp"
#include "support/time_span.hpp"

namespace ackline::runtime {

// More orders than this are sought by their span of time, and not one by one.
inline constexpr std::size_t max_single_searches = 3;

class Searches {
 public:
  struct Query {
    std::int32_t kind = ACKLINE_COMMAND_LOOKUP;
    std::string account{};
    std::string exchange_order_id{};
    std::string clord_id{};
    TimeSpan span{};
  };
  struct Reader {
    // It may see one again, as a search that fails starts over.
    std::function<void(const ackline_execution& found)> visit;
    std::function<bool()> has_enough{};  // If set, asked after each page.
    std::function<bool()> take_turn{};   // If set, each page waits until it says yes.
    // If set, a page is copied and visited later, with a poll whenever this says so.
    std::function<bool()> turn_is_over{};
  };

  Searches(Services& services, const OrderSettings& settings, SearchSender& sender)
      : services_(services), settings_(settings), sender_(sender) {}

  // Retries until every page is read. There is a way on without executions, so a search for those
  // throws if it is refused.
  Steps run(Query query, Reader reader);
  // Ignores another's.
  void complete(const ackline_completion& completion);
  void abandon() {
    sender_.withdraw_search(std::exchange(awaited_id_, 0));
    unvisited_.clear();
  }

  [[nodiscard]] bool awaits_page() const noexcept { return awaited_id_ != 0; }
  // When the first page of the latest search was asked for, by the chain's clock.
  [[nodiscard]] std::int64_t began_unix_ns() const noexcept { return began_unix_ns_; }
  // Why the last page failed, or empty.
  [[nodiscard]] const std::string& failure() const noexcept { return failure_; }

 private:
  void send(const Query& query, std::string_view page_token);
  void read_page(const ackline_completion& completion);
  // If the work throws, the page has failed.
  template <class Work>
  void attempt(Work work);

  Services& services_;
  const OrderSettings& settings_;
  SearchSender& sender_;
  std::uint64_t awaited_id_ = 0;
  std::int64_t began_unix_ns_ = 0;
  Reader reader_;
  std::deque<Owned<ackline_execution>> unvisited_;
  ackline_status status_ = ACKLINE_OK;
  std::string next_page_token_;
  std::string failure_;
};

}  // namespace ackline::runtime
