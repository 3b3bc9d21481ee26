// The drop copy's request, batch framing and token, bound by name. No I/O.
#pragma once

#include <deque>

#include "ep3/native_reader.hpp"

namespace ackline::dropcopy {

// Its views point into its own responses, and survive a move.
struct Batch {
  std::deque<std::string> responses;
  std::size_t bytes = 0;
  std::vector<ackline_execution> executions;
  std::vector<ackline_cancel_reject> cancel_rejects;
  std::string exchange_token;  // Empty if the exchange gave none.
};

// EP3's token as it is, when it is the usual list of partitions and offsets, so that a host can
// bring one from its own client. Any other is wrapped, so that it can be told from junk.
std::string feed_token(std::string_view exchange_token);
// The reverse. Throws FailedPrecondition for another feed's token, or a damaged one.
std::string_view exchange_token(std::string_view feed_token);

class Protocol {
 public:
  // Throws InvalidArgument, listing all that does not bind.
  explicit Protocol(ep3::Schema schema);
  Protocol(const Protocol&) = delete;
  Protocol& operator=(const Protocol&) = delete;

  [[nodiscard]] ackline_feed_schema schema() const noexcept;
  [[nodiscard]] const std::string& method_path() const noexcept { return method_.path; }

  // Also drops the parts of an unfinished batch: the new stream will send it again whole.
  std::string begin(std::span<const std::string> symbols, std::string_view exchange_token);
  // The batch, if this response ends one. Throws DataLoss.
  std::optional<Batch> add(std::string response);

 private:
  struct Counter {
    ep3::SlotId slot = ep3::absent_slot;
    ep3::Number form;
  };

  std::uint32_t request_field(std::string_view name, ep3::Binder::Count count);
  Counter counter(std::string_view name);
  [[nodiscard]] std::int64_t read(const Counter& counter) const;

  ep3::Schema schema_;
  ep3::Binder binder_;
  ep3::NativeReader reader_;
  ep3::Binder::Method method_;
  std::uint32_t symbols_number_ = 0, token_number_ = 0;
  ep3::Layout response_;
  ep3::SlotId token_ = 0, executions_ = 0, rejects_ = 0;
  Counter count_, index_;
  ep3::Fields fields_;
  Batch open_;
  std::int64_t open_count_ = 0;
};

}  // namespace ackline::dropcopy
