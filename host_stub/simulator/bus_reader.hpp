// One drop-copy subscription's Kafka consumer. EP3's drop copy learns of an execution by fetching
// its record, so this pays for the same fetch. It keeps only how far it has read.
#pragma once

#include <chrono>

#include "simulator/broker.hpp"

namespace ackline::sim {

struct BusAddress {
  std::string brokers;
  bool embedded = false;
};

class BusReader {
 public:
  // Does not wait for the broker, which may be down.
  BusReader(const BusAddress& bus, Offsets start);
  BusReader(const BusReader&) = delete;
  BusReader& operator=(const BusReader&) = delete;
  ~BusReader();

  // Takes every record that has arrived, waiting for the first.
  void fetch(std::chrono::milliseconds wait);
  // Each record before these has been fetched, or is no longer on the broker.
  [[nodiscard]] const Offsets& fetched() const { return fetched_; }

 private:
  KafkaClient consumer_;
  KafkaTopic topic_;
  KafkaQueue queue_;
  Offsets fetched_;
};

}  // namespace ackline::sim
