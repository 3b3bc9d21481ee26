// The runtime's own index of the open chains, so that no request has to read those that it does not
// name. It follows the chain plugin's changes, whichever plugin that is.
#pragma once

#include <ackline/runtime.h>

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "support/time_span.hpp"

namespace ackline::runtime {

class OpenOrders {
 public:
  // What the runtime knows of an order and its record does not say.
  struct Facts {
    // By the exchange's clock, and 0 if unknown: our own bound, and the time that it reported.
    std::int64_t created_after_unix_ns = 0;
    std::int64_t created_unix_ns = 0;
    bool other_terms = false;  // See OtherTerms.
    bool restored = false;
    bool missing = false;
    bool awaits_answer = false;                // To a place, a replace or a cancel.
    std::uint32_t cancel_calls = 0;            // Waiting or outstanding.
    std::int64_t cancel_returned_unix_ns = 0;  // By the chain's clock.

    // Failing a date from before it was sent, the earlier of two clocks dates an order that is
    // known.
    void estimate_creation(const ackline_chain_record& record);
    // A search may round the time.
    [[nodiscard]] TimeSpan created() const noexcept {
      if (created_unix_ns <= second_ns || created_unix_ns > INT64_MAX / 2)
        return {created_after_unix_ns};
      return {created_unix_ns - second_ns, created_unix_ns + second_ns};
    }
  };
  struct Change {
    Facts* facts;  // Null once it has ended.
    bool was_open;
  };
  // How far a walk has come.
  struct Place {
    std::uint32_t account = 0;
    std::int64_t received_unix_ns = INT64_MIN;
    std::string chain_id;
  };

  OpenOrders();
  ~OpenOrders();
  OpenOrders(const OpenOrders&) = delete;
  OpenOrders& operator=(const OpenOrders&) = delete;

  Change follow(const ackline_chain_record& record);
  void drop(std::string_view chain_id);
  // Null unless it is open.
  [[nodiscard]] Facts* find(std::string_view chain_id) const;

  // Visits chain ids until visit returns false. Returns the count before offset and limit.
  std::size_t page(const ackline_open_orders_query& query,
                   const std::function<bool(std::string_view)>& visit) const;
  // The next few chain ids of a walk through every account, which may change between calls.
  std::vector<std::string> walk(Place& place, std::size_t most) const;

  [[nodiscard]] std::size_t count() const noexcept;
  // An empty symbol stands for all.
  [[nodiscard]] std::size_t count(std::string_view account, std::string_view symbol) const;
  [[nodiscard]] std::size_t missing_count() const noexcept { return missing_count_; }
  [[nodiscard]] std::size_t awaiting_count() const noexcept { return awaiting_count_; }

 private:
  struct Table;
  std::unique_ptr<Table> table_;
  std::size_t missing_count_ = 0;
  std::size_t awaiting_count_ = 0;
};

}  // namespace ackline::runtime
