// Reads librdkafka's statistics, its only record of which broker it fetches each partition from.
#pragma once

#include "feed_kafka/broker_requests.hpp"

namespace ackline::kafka {

// answered_ns has the time of each broker's last answer to a fetch, by the broker's id.
std::vector<bus::PartitionStats> read_partition_stats(
    std::string_view statistics, std::string_view topic,
    const std::map<std::int32_t, std::int64_t>& answered_ns);

}  // namespace ackline::kafka
