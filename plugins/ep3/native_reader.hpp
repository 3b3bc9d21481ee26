// Flat views of native messages, as the drop copy and the searches give them.
#pragma once

#include "ep3/flat_view.hpp"

namespace ackline::ep3 {

// A view borrows from the message that it was read from. Each read throws DataLoss for bytes that
// are not such a message. One thread at a time.
class NativeReader {
 public:
  // The schema must outlive it. Use it only once binder.finish() has passed.
  explicit NativeReader(Binder& binder);

  [[nodiscard]] const sdk::MessageDescriptor& execution_type() const { return execution_type_; }
  [[nodiscard]] const sdk::MessageDescriptor& order_type() const { return *order_type_; }
  [[nodiscard]] const sdk::MessageDescriptor& cancel_reject_type() const { return reject_type_; }

  ackline_execution execution(std::string_view native);
  // A search result: the order's fields alone, with last_transact_time in transact_unix_ns.
  ackline_execution order(std::string_view native);
  ackline_cancel_reject cancel_reject(std::string_view native);

 private:
  const sdk::MessageDescriptor& execution_type_;
  const sdk::MessageDescriptor& reject_type_;
  const sdk::MessageDescriptor* order_type_;
  Layout execution_, order_, reject_;
  SlotId order_slot_;
  ExecutionView execution_view_;
  OrderView order_view_;
  FlatTime last_transact_time_;
  CancelRejectView reject_view_;
  Fields own_fields_, order_fields_;
};

}  // namespace ackline::ep3
