// A capture's bus.jsonl, to be published again on the embedded broker.
#pragma once

#include "simulator/broker.hpp"
#include "simulator/bus_records.hpp"

namespace ackline::sim {

class CapturedBus {
 public:
  // Throws sdk::Error, naming the line, for a file that is no such capture.
  explicit CapturedBus(const std::string& path);

  [[nodiscard]] int partitions() const noexcept { return static_cast<int>(bytes_.size()); }
  // Whether the embedded broker can keep it all.
  [[nodiscard]] bool fits() const;
  // Each partition's offsets start again from 0. False if the broker dropped its oldest records.
  [[nodiscard]] bool publish(const EmbeddedBroker& broker) const;

 private:
  [[nodiscard]] bool is_large() const;

  std::vector<Record> records_;
  std::vector<std::size_t> bytes_;  // By partition.
};

}  // namespace ackline::sim
