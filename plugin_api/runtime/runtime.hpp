// A runtime's parts, and the turn in which they work.
#pragma once

#include <ackline/runtime.h>

#include "cursor_keeper.hpp"
#include "exporters.hpp"
#include "recovery.hpp"

namespace ackline::runtime {

class Runtime final : FeedSet::Listener {
 public:
  Runtime(const ackline_runtime_options& options, Settings read);
  ~Runtime();
  Runtime(const Runtime&) = delete;
  Runtime& operator=(const Runtime&) = delete;

  void poll(std::uint32_t max_batches);
  // Ends every call from the host: what it changed goes to the journal as one.
  void end_call();

  ackline_status submit(const ackline_request& request, ackline_error* error);
  void complete(const ackline_completion& completion);
  void confirm(std::uint64_t sequence);
  [[nodiscard]] ackline_health health();
  [[nodiscard]] std::string cursor() const;
  // Throws if the config names no chain.
  [[nodiscard]] Desk& need_desk();

  [[nodiscard]] Selection running_selection() const;
  // Makes the running plugins outlast a restart. Returns the commit's ticket, or 0 with no journal.
  Journal::Ticket save_selection();

  const Settings settings;
  Services services;
  const Loader loader;
  Exporters exporters;
  Counters counters;
  std::unique_ptr<Journal> journal;
  FeedSet feeds;
  std::optional<Desk> desk;
  std::optional<Recovery> recovery;

  bool selection_from_journal = false;
  std::string selection_detail;
  // Set when the stored position is another feed's: that one starts, and is swapped for these.
  std::optional<Selection> unreached_selection;

 private:
  void on_batch(const ackline_batch& batch, std::int64_t arrival_monotonic_ns) override;
  void on_gap(const std::string& cause, Remedy remedy,
              std::optional<std::int64_t> lost_unix_ns) override;
  void on_doubt(std::string_view cause) override;
  void on_latch(const std::string& feed, const std::optional<Latch>& latch) override;

  Selection choose_selection(const std::string& stored);
  void start_feeds(const Selection& selection, const Cursor& cursor,
                   std::map<std::string, Latch>& latches);
  void save_cursor(bool tick);
  void repeat_unconfirmed();
  void count_silent_loss();
  // Returns the summary, which is empty while orders are taken.
  const std::string& why_not_ready();
  void report_chain_latch();

  std::optional<CursorKeeper> cursor_keeper_;
  std::vector<std::string> unconfirmed_events_;
  std::string not_ready_;         // Fit for clients.
  std::string not_ready_detail_;  // It can name any firm's orders.
  bool chain_latch_reported_ = false;
  std::int64_t ticked_ns_ = INT64_MIN / 2;
  bool ticked_ = false;
  bool resyncing_gap_ = false;
  sdk::Metric ready_;
  sdk::Metric journal_healthy_;
};

}  // namespace ackline::runtime
