// Reads librdkafka's statistics, its only account of which broker it fetches each partition from.
#pragma once

#include "feed_kafka/news.hpp"

namespace ackline::kafka {

// answered_ns has the time of each broker's last answer to a fetch, by the broker's id.
std::vector<bus::Pulse> read_pulses(std::string_view statistics, std::string_view topic,
                                    const std::map<std::int32_t, std::int64_t>& answered_ns);

}  // namespace ackline::kafka
