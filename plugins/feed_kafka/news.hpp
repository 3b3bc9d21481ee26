// What passes between a subscription's logic and its connection: errands out, and news back.
#pragma once

#include <ackline/sdk/error.hpp>

#include <map>
#include <set>

#include "feed_kafka/record.hpp"
#include "feed_kafka/token.hpp"

namespace ackline::bus {

// What the fetches have shown of one partition. It costs the brokers nothing.
struct Pulse {
  std::int32_t leader = -1;
  // When its broker last answered a fetch; 0 if the partition is not being served.
  std::int64_t answered_ns = 0;
  Extent extent{};       // As of that answer.
  bool resting = false;  // Its broker is connected, and owes no answer.
};

struct Sample {
  std::int64_t taken_ns = 0;
  bool backlog = false;           // Records were waiting for the host.
  std::vector<Pulse> partitions;  // From 0.
};

struct Errands {
  // An answer with this ticket, or a later one, was asked for after these errands were made.
  std::uint64_t ticket = 0;
  std::set<std::int32_t> stops;                  // Made before any question with this ticket.
  std::map<std::int32_t, std::int64_t> starts;   // The offset to read each from.
  std::set<std::int32_t> ends, extents;          // Ask for the edge alone, or the oldest too.
  std::map<std::int32_t, std::int64_t> records;  // Read the record at that offset again.
  bool leaders = false;

  [[nodiscard]] bool has_questions() const noexcept {
    return leaders || !stops.empty() || !ends.empty() || !extents.empty() || !records.empty();
  }
};

// A question that fails has no answer. It is asked again.
struct News {
  struct Offsets {
    std::uint64_t ticket = 0;
    std::int32_t partition = 0, leader = 0;
    std::int64_t edge = 0;
    std::optional<std::int64_t> oldest{};
  };
  struct Sighting {
    std::uint64_t ticket = 0;
    std::int32_t partition = 0;
    Position::Mark found;  // The first record at or after the offset.
  };

  std::vector<Offsets> offsets{};
  std::vector<Sighting> sightings{};
  std::optional<std::size_t> partition_count{};  // 0 if the topic is missing.
  std::optional<sdk::Error> refusal{};           // Of our credentials or rights.
};

}  // namespace ackline::bus
