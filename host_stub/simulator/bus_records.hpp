// Encodes bus messages as the Kafka records that EP3 publishes: envelope, headers, chunks,
// sentinel.
#pragma once

#include <deque>
#include <string_view>

#include "simulator/message.hpp"

namespace ackline::sim {

class Dialect;

// Every record has this header, by which a simulator tells its own topic from anyone else's.
inline constexpr const char* origin_header = "ackline-sim";

struct Record {
  int partition = 0;
  std::vector<std::pair<std::string, std::string>> headers{};
  std::string value{};
};

struct BusOptions {
  // Record ids are a scramble of a count from here, so they are unique and in no order.
  std::uint64_t first_id = 1;
  std::size_t chunk_bytes = 1'000'000;
  bool decimal_chunk_headers = false;
  const Dialect* dialect = nullptr;  // The stand-in when null.
};

// The whole serialized TransactionEvent, before any chunking.
std::string encode_envelope(const Message& message, const Dialect* dialect = nullptr);

class BusEncoder {
 public:
  static constexpr std::size_t most_redelivered = 256;

  explicit BusEncoder(const BusOptions& options) : options_(options), count_(options.first_id) {}

  // One record; or chunks and their sentinel; or, for a redelivery, the earlier records again. None
  // once the dialect has failed. Valid until the next call.
  const std::vector<Record>& encode(const Message& message);

 private:
  [[nodiscard]] std::string chunk_header(std::int64_t value, std::size_t width) const;
  std::vector<Record> encode_new(const Message& message);

  BusOptions options_;
  std::uint64_t count_;
  std::deque<std::vector<Record>> latest_;
  std::vector<Record> repeated_;
};

}  // namespace ackline::sim
