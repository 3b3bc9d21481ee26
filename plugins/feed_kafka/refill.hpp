// A quick way through the records that a resume reads again and does not deliver.
//
// The stream's fetches are small, to bound what one can unpack to, and a window of redeliveries
// would take hundreds of them. These are ten times the size, and as safe, because librdkafka is
// told to refuse any response, or unpacked zstd batch, that is much larger than one.
#pragma once

#include "feed_kafka/bus.hpp"
#include "feed_kafka/news.hpp"
#include "feed_kafka/settings.hpp"

namespace ackline::kafka {

// Blocks for up to two seconds. At any trouble with the brokers, or such a refusal, it leaves the
// rest to the stream. Throws only what the bus throws.
void refill_windows(bus::Bus& bus, std::span<const bus::News::Offsets> answers,
                    const Settings& settings, const sdk::Host& host);

}  // namespace ackline::kafka
