// Turns a bus message into the executions and cancel rejects that the drop copy would deliver.
#pragma once

#include "ep3/arithmetic.hpp"
#include "ep3/native_writer.hpp"

namespace ackline::ep3 {

// One thread at a time. Once its buffers have grown to fit the traffic it allocates nothing.
class Synthesizer {
 public:
  // Throws InvalidArgument, listing all that does not bind.
  explicit Synthesizer(Schema schema);
  Synthesizer(const Synthesizer&) = delete;
  Synthesizer& operator=(const Synthesizer&) = delete;

  [[nodiscard]] ackline_feed_schema schema() const noexcept;

  // False for a TransactionEvent with no payload, such as a sentinel. Throws DataLoss.
  bool has_payload(std::string_view envelope);

  // The same, and fills executions() and cancel_rejects(). They borrow from envelope, and last
  // until the next call. After a throw both are empty: there is no partial batch.
  bool synthesize(std::string_view envelope, std::int32_t partition);

  [[nodiscard]] std::vector<ackline_execution>& executions() noexcept { return executions_; }
  [[nodiscard]] std::vector<ackline_cancel_reject>& cancel_rejects() noexcept { return rejects_; }

 private:
  struct OrderKey {
    std::string_view id, bytes;
    bool read = false;
  };
  struct ReadOrder {
    const OrderKey* key = nullptr;
    Fields fields;
    DecimalSum::Buffer sum, maker_sum;
  };

  void add_payload(std::string_view any, std::int32_t partition);
  void add_event(const EventPlan& plan, std::string_view event, std::int32_t partition);
  void add_execution(const EventPlan& plan, std::string_view lean, std::int32_t partition);
  void add_cancel_reject(const EventPlan& plan);
  void index_orders(const EventPlan& plan);
  std::uint32_t& bucket_of(std::string_view order_id);
  const Fields& order_of(const EventPlan& plan, std::string_view order_id);
  void sum_rates(const CommissionRules& plan, ReadOrder& order);
  void derive(const std::vector<Derivation>& derivations);
  std::int64_t total(const Derivation& derivation);
  void convert(const Derivation& derivation);
  void read_views(std::int32_t partition);

  Schema schema_;
  Plan plan_;
  NativeWriter writer_;
  std::vector<ackline_execution> executions_;
  std::vector<ackline_cancel_reject> rejects_;
  NativeWriter reject_writer_;

  Fields envelope_, event_, own_, small_;
  Sources sources_;
  std::vector<OrderKey> orders_;
  std::vector<std::uint32_t> buckets_;  // One more than an index into orders_, by the id's hash.
  // A taker's executions alternate with its makers', so two orders at hand is enough.
  std::array<ReadOrder, 2> read_orders_;
  std::size_t latest_order_ = 0;
  std::vector<Pair> pairs_;
};

}  // namespace ackline::ep3
