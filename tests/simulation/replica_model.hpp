// A replica that keeps the promises of replica.h, and each side's unreliable link to it.
#pragma once

#include "scripted_replica.hpp"
#include "timeline.hpp"

namespace ackline::simulation {

class ReplicaModel {
 public:
  class Link final : public ScriptedReplica {
   public:
    explicit Link(ReplicaModel& model) : model_(model) {}

    ackline_replica_head read(const ackline_replica_query& query, sdk::GiveBytes give) override;
    void write(const ackline_replica_write& write) override;
    void meet(std::string_view id, std::string_view report, std::uint32_t within_ms,
              sdk::GiveBytes give) override;

    std::int64_t cut_until_ns = 0;
    bool is_of_a_dead_process = false;

   private:
    void reach() const;

    ReplicaModel& model_;
  };

  explicit ReplicaModel(Timeline& timeline) : timeline_(timeline) {}

  // It answers nobody for that long, and forgets the standbys' reports.
  void restart(std::int64_t for_ns);

  [[nodiscard]] std::uint64_t epoch() const { return epoch_; }
  [[nodiscard]] bool has_had(std::string_view text) const {
    return written_.rfind(text) != std::string::npos;
  }
  // What it holds that it should have dropped by now, or empty.
  [[nodiscard]] std::string excess(std::size_t snapshot_bytes) const;

  int fault_percent = 0;  // Of writes whose answer is lost.

 private:
  struct Write {
    ackline_replica_write numbers;
    std::string manifest, log, snapshot;
  };
  using Entries = std::map<std::uint64_t, std::string>;

  bool apply(const Write& write);

  Timeline& timeline_;
  std::int64_t down_until_ns_ = 0;
  std::uint64_t epoch_ = 0;
  std::uint64_t revision_ = 0;
  std::string manifest_;
  Entries log_, snapshot_;
  std::string written_;  // Every entry that there has been.
  std::map<std::string, std::pair<std::string, std::int64_t>, std::less<>> reports_;
};

}  // namespace ackline::simulation
