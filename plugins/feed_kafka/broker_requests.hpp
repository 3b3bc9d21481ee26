// What a subscription asks of the brokers through its connection, and what comes back.
#pragma once

#include <ackline/sdk/error.hpp>

#include <map>
#include <set>

#include "feed_kafka/record.hpp"
#include "feed_kafka/token.hpp"

namespace ackline::bus {

// From librdkafka's own statistics, so it costs the brokers nothing.
struct PartitionStats {
  std::int32_t leader = -1;
  // When its broker last answered a fetch; 0 if the partition is not being served.
  std::int64_t answered_ns = 0;
  Extent extent{};    // As of that answer.
  bool idle = false;  // Its broker is connected, with no request outstanding.
};

struct Sample {
  std::int64_t taken_ns = 0;
  bool backlog = false;                    // Records were waiting for the host.
  std::vector<PartitionStats> partitions;  // From 0.
};

struct Requests {
  // A response with this number, or a later one, was requested no earlier than these.
  std::uint64_t sequence = 0;
  std::set<std::int32_t> stops;                  // Done before any of these queries is sent.
  std::map<std::int32_t, std::int64_t> starts;   // The offset to read each from.
  std::set<std::int32_t> ends, extents;          // Query the high watermark alone, or both.
  std::map<std::int32_t, std::int64_t> records;  // Read the record at that offset again.
  bool leaders = false;

  [[nodiscard]] bool needs_request_thread() const noexcept {
    return leaders || !stops.empty() || !ends.empty() || !extents.empty() || !records.empty();
  }
};

// A query that fails has no response, and the subscription sends it again.
struct Responses {
  struct Offsets {
    std::uint64_t sequence = 0;
    std::int32_t partition = 0, leader = 0;
    std::int64_t edge = 0;
    std::optional<std::int64_t> oldest{};
  };
  struct Reread {
    std::uint64_t sequence = 0;
    std::int32_t partition = 0;
    Position::Mark found;  // The first record at or after the offset.
  };

  std::vector<Offsets> offsets{};
  std::vector<Reread> rereads{};
  std::optional<std::size_t> partition_count{};  // 0 if the topic is missing.
  std::optional<sdk::Error> refusal{};           // Of our credentials or rights.
};

}  // namespace ackline::bus
