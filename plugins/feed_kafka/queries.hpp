// Queries to a partition's leader. Each blocks, and throws if it has no answer by the deadline.
// A fetch in flight would delay the answer, so use a handle that is not reading.
#pragma once

#include "feed_kafka/handle.hpp"

namespace ackline::kafka {

enum class Side : std::uint8_t { oldest, edge };

// One ListOffsets request, if the partitions have one leader. It fails for all if it does for one.
std::map<std::int32_t, std::int64_t> query_offsets(Handle& handle,
                                                   const std::set<std::int32_t>& partitions,
                                                   Side side, Clock::time_point deadline);

// Fetches the first record at or after that offset.
bus::Position::Mark query_record(Handle& handle, std::int32_t partition, std::int64_t offset,
                                 Clock::time_point deadline);

}  // namespace ackline::kafka
