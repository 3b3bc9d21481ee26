// Serializes native messages from slots, one after another, into a buffer that is used again.
#pragma once

#include "ep3/plan.hpp"

namespace ackline::ep3 {

class NativeWriter {
 public:
  // An order is written once for each of its executions, so output can far exceed input.
  static constexpr std::size_t max_bytes = std::size_t{1} << 30;

  explicit NativeWriter(const Plan& plan);

  // Also gives back the memory that a very large batch took.
  void clear();
  // Appends a message and gives its size. The buffer may move.
  std::size_t write(std::span<const Step> steps, std::span<const Step> order_steps,
                    const Sources& sources);
  [[nodiscard]] const char* data() const noexcept { return buffer_.get(); }

 private:
  char* write_fields(char* at, std::span<const Step> steps, std::span<const Step> order_steps,
                     const Sources& sources);
  char* write_order(char* at, std::span<const Step> steps, const Sources& sources);
  char* write_message(char* at, Fields::List pieces);
  char* room_for(char* at, std::size_t bytes);
  char* grow(const char* at, std::size_t bytes);

  // Past the limit there is room for all of a message's tags, lengths and numbers, so only text
  // needs a check.
  std::size_t slack_ = 0;
  std::unique_ptr<char[]> buffer_;
  char* limit_ = nullptr;
  std::size_t size_ = 0;
};

}  // namespace ackline::ep3
