// The bytes that one connection has yet to write.
#include "outbox.hpp"

namespace ackline::gateway {

void Outbox::append(std::string_view bytes) {
  bytes_ += bytes;
  largest_ = std::max(largest_, bytes.size());
}

void Outbox::append_frame(Opcode opcode, std::string_view payload, const Timing& timing) {
  constexpr int final_fragment = 0x80;
  const std::size_t size = payload.size();
  const int size_bytes = size < 126 ? 0 : size <= 0xFFFF ? 2 : 8;
  bytes_ += static_cast<char>(final_fragment | static_cast<int>(opcode));
  bytes_ += static_cast<char>(size_bytes == 0 ? size : size_bytes == 2 ? 126 : 127);
  for (int byte = size_bytes - 1; byte >= 0; --byte) bytes_ += static_cast<char>(size >> 8 * byte);
  append(payload);
  if (timing.trace.type != 0) marks_.push_back({consumed_ + unsent().size(), timing});
}

void Outbox::drop(std::size_t size) {
  constexpr std::size_t kept_capacity = 1 << 20;
  consumed_ += size;
  start_ += size;
  if (start_ < bytes_.size() - start_) return;  // Moving the rest would cost more than it frees.
  bytes_.erase(0, start_);
  start_ = 0;
  if (!bytes_.empty()) return;
  largest_ = 0;
  if (bytes_.capacity() > kept_capacity) bytes_.shrink_to_fit();
}

}  // namespace ackline::gateway
