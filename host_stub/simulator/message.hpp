// One message on the exchange's bus, before it is encoded as records.
#pragma once

#include "simulator/orders.hpp"

namespace ackline::sim {

// A fault in what reaches the bus. The drop copy still delivers the message's events intact.
enum class Damage {
  none,
  missing_status,    // The last execution has no order_status.
  unresolved_order,  // The last execution's order is not in the event.
  corrupt,           // The event's bytes are cut short.
  // A reader of the bus alone cannot notice these two; only a comparison of feeds can.
  altered,  // The last execution has another text.
  omitted,  // The events are left out.
};

enum class Shape { by_content, book_event, order_event };

// A payload that holds no execution to deliver.
struct Notice {
  enum class Kind { trade_report, mass_cancel_request, firms_changed };
  Kind kind = Kind::firms_changed;
  std::string account{};
  std::string symbol{};
  std::vector<Execution> trade{};
};

struct Message {
  int partition = 0;
  Events events{};  // Only the last may have a cancel reject.
  std::vector<Notice> notices{};
  Shape shape = Shape::by_content;
  Damage damage = Damage::none;
  std::size_t chunk_bytes = 0;  // In place of the encoder's own size, unless 0.
  // Unless 0, this is no message of its own: that many of the latest are published again.
  std::size_t redeliver = 0;
};
using Messages = std::vector<Message>;

// Appends a message for each event, followed by its trade reports if it has a few trades.
void append_messages(Events events, Messages& messages);

inline Messages messages_for(Events events) {
  Messages messages;
  append_messages(std::move(events), messages);
  return messages;
}

}  // namespace ackline::sim
