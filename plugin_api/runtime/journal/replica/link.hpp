// A replica plugin's instance, with C++ calls in the place of its C table. Each blocks.
#pragma once

#include "journal/presence.hpp"
#include "journal/replica/manifest.hpp"
#include "support/loader.hpp"

namespace ackline::runtime {

struct ReplicaHead {
  std::string name;
  std::uint64_t epoch = 0;  // 0 while the replica is empty.
  std::uint64_t revision = 0;
  Manifest manifest;
};

class ReplicaLink {
 public:
  struct Page {
    ReplicaHead head;
    std::vector<std::string> entries;
    std::vector<std::uint64_t> revisions;  // Of each entry.
  };

  explicit ReplicaLink(ReplicaInstance instance) : instance_(std::move(instance)) {}

  Page read(std::int32_t stream, std::uint64_t after_revision, std::uint64_t limit);
  ReplicaHead read_head() { return read(ACKLINE_STREAM_LOG, 0, 0).head; }
  // False if the head is not as the write expects. If it throws, the write may yet happen.
  bool write(const ackline_replica_write& write);
  // With no report, it withdraws the one of that id.
  std::vector<StandbyReport> meet(std::string_view id, const StandbyReport* report);

  [[nodiscard]] const Module& module() const noexcept { return instance_.module; }

 private:
  void check(ackline_status status, const sdk::ErrorSlot& error) const;

  ReplicaInstance instance_;
};

// The right to write, as a standby has just claimed it.
struct Lease {
  ReplicaLink link;
  ReplicaHead head;
  std::int64_t claimed_ns;  // From before the claim left.
  bool needs_base;          // The journal is not just what the replica holds.
};

}  // namespace ackline::runtime
