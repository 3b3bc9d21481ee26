// Rebuilds the dedup windows quickly on a resume, by reading again the records before its position.
//
// The stream's fetches are small, to bound what one can decompress to, and a window would take
// hundreds of them. These fetches are ten times the size. They are as safe, because librdkafka is
// set to refuse any response, or decompressed zstd batch, that is much larger than one.
#pragma once

#include "feed_kafka/broker_requests.hpp"
#include "feed_kafka/bus.hpp"
#include "feed_kafka/closing.hpp"
#include "feed_kafka/settings.hpp"

namespace ackline::kafka {

// Each call blocks for up to two seconds. At any trouble with the brokers, or such a refusal, it
// leaves the rest to the stream. It throws only what the bus throws.
class DedupRebuild {
 public:
  DedupRebuild(const Settings& settings, const sdk::Host& host);
  ~DedupRebuild();
  DedupRebuild(const DedupRebuild&) = delete;
  DedupRebuild& operator=(const DedupRebuild&) = delete;

  // For a standby, whose bus has moved on. It stays connected for the next call.
  void keep_up(bus::Bus& bus);
  // Before the stream begins.
  void finish(bus::Bus& bus, std::span<const bus::Responses::Offsets> answers);

 private:
  class BulkReader;

  // False at any trouble.
  bool read(bus::Bus& bus, std::map<std::int32_t, std::int64_t> unread);

  const Settings& settings_;
  sdk::Host host_;
  std::unique_ptr<BulkReader, CloseInBoundedTime> reader_;
};

}  // namespace ackline::kafka
