// Rebuilds the dedup windows quickly on a resume, by reading again the records before its position.
//
// The stream's fetches are small, to bound what one can decompress to, and a window would take
// hundreds of them. These fetches are ten times the size. They are as safe, because librdkafka is
// set to refuse any response, or decompressed zstd batch, that is much larger than one.
#pragma once

#include "feed_kafka/broker_requests.hpp"
#include "feed_kafka/bus.hpp"
#include "feed_kafka/settings.hpp"

namespace ackline::kafka {

// Blocks for up to two seconds. At any trouble with the brokers, or such a refusal, it leaves the
// rest to the stream. Throws only what the bus throws.
void rebuild_dedup_windows(bus::Bus& bus, std::span<const bus::Responses::Offsets> answers,
                           const Settings& settings, const sdk::Host& host);

}  // namespace ackline::kafka
