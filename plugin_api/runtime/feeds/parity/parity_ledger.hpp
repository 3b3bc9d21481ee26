// Pairs what two feeds showed and keeps the tallies. Pure logic with bounded memory.
#pragma once

#include <boost/unordered/unordered_flat_map.hpp>
#include <boost/unordered/unordered_flat_set.hpp>

#include <deque>
#include <list>
#include <optional>

#include "feeds/parity/message_diff.hpp"
#include "feeds/parity/parity.hpp"

namespace ackline::runtime {

// Replace bytes with all that the ledger needs of one execution or cancel reject.
void encode_sighting(std::string& bytes, Side side, std::int64_t arrival_ns,
                     const ackline_execution& execution);
void encode_sighting(std::string& bytes, Side side, std::int64_t arrival_ns,
                     const ackline_cancel_reject& reject);

class ParityLedger {
 public:
  // How long the other feed has to show the same thing.
  static constexpr std::int64_t grace_ns = 10'000'000'000;

  explicit ParityLedger(const sdk::Host& host);

  // Until this succeeds only the flat views are compared.
  void bind(std::string_view descriptor_set, std::string_view execution_type,
            std::string_view cancel_reject_type);

  void add(std::string_view encoded_sighting);
  // That side showed count things that never reached add, the last at the time given.
  void skip(Side side, std::uint64_t count, std::int64_t last_arrival_ns);
  void expire(std::int64_t now_ns);
  [[nodiscard]] boost::json::object report() const;

 private:
  struct Sighting {
    Side side = Side::active;
    std::int32_t type = 0;
    std::uint64_t sequence = 0;
    std::int64_t arrival_ns = 0;
    std::int64_t transact_unix_ns = 0;
    std::string key, symbol, flat, native;
  };
  using Waiting = std::list<Sighting>;

  struct Tally {
    sdk::Metric metric;
    std::uint64_t count = 0;
    void add(std::uint64_t more = 1) {
      count += more;
      metric.record(static_cast<double>(more));
    }
  };
  struct Feed {
    Tally only;
    std::uint64_t first = 0;
    std::optional<std::int64_t> earliest_unix_ns;
    std::optional<std::int64_t> last_skip_ns;
    boost::unordered_flat_map<std::string, std::uint64_t> first_paired_by_symbol;
  };

  static Sighting decode(std::string_view encoded);
  Feed& feed(Side side) { return feeds_[static_cast<std::size_t>(side)]; }
  void pair(const Sighting& first, const Sighting& second);
  void compare(const Sighting& first, const Sighting& second);
  void count_lone(const Sighting& sighting);
  bool may_predate_other_feed(const Sighting& sighting);
  void settle(Waiting::iterator sighting);

  sdk::DescriptorSet types_;
  std::array<MessageDiff, 2> flat_;  // Executions, then cancel rejects.
  std::vector<MessageDiff> native_;  // The same, or empty.

  Waiting waiting_;  // Oldest first.
  std::multimap<std::string_view, Waiting::iterator> waiting_by_key_;
  std::size_t waiting_bytes_ = 0;
  // Hashes of the executions lately settled, so that a redelivery counts for nothing.
  boost::unordered_flat_set<std::size_t> settled_;
  std::deque<std::size_t> settled_order_;

  std::optional<std::int64_t> start_ns_;
  std::uint64_t sequence_ = 0;
  std::array<Feed, 2> feeds_;
  Tally matched_, differing_, skipped_;
  std::uint64_t before_start_ = 0;
  std::map<std::string, std::uint64_t> differing_paths_;
  std::uint32_t types_seen_ = 0;
  double lead_sum_ms_ = 0, lead_min_ms_ = 0, lead_max_ms_ = 0;
};

}  // namespace ackline::runtime
