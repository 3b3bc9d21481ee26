// What the replica's head says of a deployment, and where a journal stands with it. Both are stored
// formats. No I/O.
#pragma once

#include <cstdint>
#include <set>
#include <string>
#include <vector>

namespace ackline::runtime {

struct Manifest {
  // The latest whole one. The log's entries after its last revision go on from it.
  struct Snapshot {
    std::uint64_t first_revision = 0;
    std::uint64_t last_revision = 0;
    std::uint64_t bytes = 0;
    std::uint64_t floor_sequence = 0;  // It has each event and note after this one.
    bool has_dropped_chains = false;
  };
  // An epoch's start, with the last sequence that it took over from earlier ones.
  struct Fork {
    std::uint64_t epoch = 0;
    std::uint64_t sequence = 0;
  };

  std::int64_t format = 0;  // The journal's, of the release that holds the lease.
  std::uint64_t deployment = 0;
  std::string holder;       // Its host name and its journal's path.
  std::uint64_t claim = 0;  // Drawn anew for each epoch.
  std::int64_t lease_ms = 0;
  bool released = false;
  std::set<std::string, std::less<>> accounts;
  // Drawn anew for a snapshot that the entries before it do not lead to. 0 until the first.
  std::uint64_t base = 0;
  Snapshot snapshot;
  std::uint64_t kept_from_revision = 0;
  std::uint64_t logged_bytes = 0;  // Since the snapshot, roughly.
  std::vector<Fork> forks;

  [[nodiscard]] std::string encode() const;
  // Throws FAILED_PRECONDITION at a format above the one given, and DATA_LOSS if it makes no sense.
  static Manifest decode(std::string_view json, std::int64_t latest_format);

  // The last sequence that a journal of that epoch is sure to share with the replica.
  [[nodiscard]] std::uint64_t agreed_with(std::uint64_t epoch) const noexcept;
};

// The journal's setting `replica`. All of it is empty in a journal that has none.
struct ReplicaMark {
  std::string name;
  std::uint64_t deployment = 0;
  std::uint64_t epoch = 0;
  // The journal is just what the replica was at that revision. A base of 0 means that it wrote the
  // epoch, and may hold more.
  std::uint64_t base = 0;
  std::uint64_t revision = 0;

  [[nodiscard]] std::string encode() const;
  static ReplicaMark decode(std::string_view json);
};

}  // namespace ackline::runtime
