#include "journal/explain.hpp"

#include <ackline/sdk/records.hpp>
#include <deque>
#include <thread>
#include <unordered_set>

#include "journal/codec.hpp"
#include "journal/log_tail.hpp"
#include "journal/timings.hpp"
#include "journal/untouched_journal.hpp"
#include "support/wakeup.hpp"

namespace ackline::runtime {
namespace {

constexpr std::int64_t recent_timing_rows = 100'000;
constexpr int most_explain_attempts = 3;

// One moment of a journal. The timings that it returns borrow from it.
class TimingReader {
 public:
  TimingReader(const JournalSettings& settings, const UntouchedJournal& journal)
      : database_(journal.database()), has_timings_(journal.has_table("timings")) {
    if (journal.has_table("log"))
      tail_ = recover_log_tail(settings.path, settings.ring_dir, read_log_state(database_)).changes;
    database_.execute("BEGIN");
  }

  // Empty if there is no such order.
  std::vector<ackline_timing> versions_of(std::string_view order_id) {
    MergedTimings in_tail;
    in_tail.add_all(tail_.timings);
    const std::string_view chain_id = chain_id_of(order_id, in_tail);
    if (chain_id.empty()) return {};
    add_chain_rows(chain_id);
    merged_.add_all(tail_.timings);
    add_from_records(chain_id);
    add_untimed(stored_order(order_id));
    std::vector<ackline_timing> versions = finish();
    std::erase_if(versions,
                  [&](const ackline_timing& x) { return sdk::view(x.chain_id) != chain_id; });
    std::ranges::stable_sort(versions, {}, [chain_id](const ackline_timing& x) {
      const std::int64_t unix_ns = x.read_unix_ns != 0 ? x.read_unix_ns : last_step_unix_ns(x);
      return std::pair(sdk::view(x.order_id) != chain_id, unix_ns);
    });
    return versions;
  }

  std::vector<ackline_timing> slowest(std::size_t count) {
    add_latest_rows(recent_timing_rows);
    merged_.add_all(tail_.timings);
    // A slow version's first steps may be older than those rows.
    for (const ackline_timing& version : worst(count)) add_rows("chain_id = ?", version.chain_id);
    return worst(count);
  }

 private:
  std::vector<ackline_timing> worst(std::size_t count) {
    std::vector<ackline_timing> versions = finish();
    std::ranges::stable_sort(versions, std::greater(), &ackline_timing::total_ns);
    std::vector<ackline_timing> chosen;
    std::unordered_set<std::string_view> chain_ids;
    for (const ackline_timing& version : versions) {
      if (chosen.size() == count || version.total_ns == 0) break;
      if (chain_ids.insert(sdk::view(version.chain_id)).second) chosen.push_back(version);
    }
    return chosen;
  }

  std::string_view keep(std::string_view bytes) { return texts_.emplace_back(bytes); }

  void add_rows(std::string_view which, const auto& parameter) {
    if (!has_timings_) return;
    Statement rows(database_,
                   sdk::cat("SELECT order_id, chain_id, feed, answer, sequence, read_unix_ns, "
                            "sent_unix_ns, returned_unix_ns, transact_unix_ns, arrived_unix_ns, "
                            "answered_unix_ns, iif(t.written_unix_ns, t.written_unix_ns, "
                            "w.written_unix_ns) FROM timings t LEFT JOIN late_writes w USING "
                            "(sequence) WHERE ",
                            which, " ORDER BY id"));
    for (rows.bind(parameter); rows.step();) {
      auto mark = sdk::sized<ackline_timing>();
      int column = 0;
      for (ackline_str* text : {&mark.order_id, &mark.chain_id, &mark.feed})
        *text = sdk::str(keep(rows.bytes(column++)));
      mark.answer = static_cast<std::int32_t>(rows.integer(column++));
      mark.sequence = static_cast<std::uint64_t>(rows.integer(column++));
      for (std::int64_t* unix_ns :
           {&mark.read_unix_ns, &mark.sent_unix_ns, &mark.returned_unix_ns, &mark.transact_unix_ns,
            &mark.arrived_unix_ns, &mark.answered_unix_ns, &mark.written_unix_ns}) {
        *unix_ns = rows.integer(column++);
      }
      merged_.add(mark);
    }
  }
  void add_latest_rows(std::int64_t count) {
    add_rows("id > (SELECT max(id) FROM timings) - ?", count);
  }
  // With the journal's last row, which says how long an unanswered version has waited.
  void add_chain_rows(std::string_view chain_id) {
    add_rows("chain_id = ?", chain_id);
    add_latest_rows(1);
  }

  std::vector<ackline_timing> finish() {
    merged_.join_writes();
    std::vector<ackline_timing> versions = merged_.versions();
    std::int64_t latest_unix_ns = 0;
    for (const ackline_timing& version : versions)
      latest_unix_ns = std::max(latest_unix_ns, last_step_unix_ns(version));
    for (ackline_timing& version : versions) add_up_waits(version, latest_unix_ns);
    return versions;
  }

  // The only column of the only row, or empty.
  std::string_view select(const char* sql, std::string_view key) {
    std::string_view value;
    Statement row(database_, sql);
    for (row.bind(key); row.step();) value = keep(row.bytes(0));
    return value;
  }

  std::optional<ackline_order> stored_order(std::string_view order_id) {
    const std::string_view bytes = select("SELECT record FROM orders WHERE order_id = ?", order_id);
    return bytes.empty() ? std::nullopt : std::optional(decode_order(bytes));
  }

  // `timings` has no index of versions, which every order would pay for.
  std::string_view chain_id_of(std::string_view order_id, const MergedTimings& in_tail) {
    if (const ackline_timing* const version = in_tail.find(order_id))
      return sdk::view(version->chain_id);
    if (const auto order = stored_order(order_id)) return sdk::view(order->chain_id);
    if (has_timings_ &&
        !select("SELECT id FROM timings WHERE chain_id = ? LIMIT 1", order_id).empty()) {
      return order_id;
    }
    // A version with no answer yet.
    const auto has_it = [order_id](std::string_view bytes) {
      return std::ranges::any_of(DecodedChain(bytes).versions, [&](const ackline_version& version) {
        return sdk::view(version.order_id) == order_id;
      });
    };
    for (const JournalChanges::Chain& chain : tail_.chains) {
      if (has_it(chain.record)) return chain.id;
    }
    Statement rows(database_, "SELECT chain_id, record FROM chains WHERE instr(record, ?)");
    for (rows.bind(Blob{order_id}); rows.step();) {
      if (has_it(rows.bytes(1))) return keep(rows.bytes(0));
    }
    return {};
  }

  // A version that has no mark still has its receipt: it is waiting to leave, or is from before the
  // journal kept timings. For an adopted order, that is the exchange's time and not a read.
  void add_untimed(const std::optional<ackline_order>& order) {
    if (!order) return;
    const ackline_timing* const timed = merged_.find(sdk::view(order->order_id));
    if (timed != nullptr && (timed->read_unix_ns != 0 || timed->answer != 0)) return;
    auto mark = sdk::sized<ackline_timing>();
    mark.order_id = order->order_id;
    mark.chain_id = order->chain_id;
    if (order->user.size != 0) mark.read_unix_ns = order->received_unix_ns;
    merged_.add(mark);
  }

  void add_from_records(std::string_view chain_id) {
    // A version's last event is the one that replaced it, and so names the next.
    std::unordered_set<std::string_view> seen;
    for (std::string_view id = chain_id; seen.insert(id).second;) {
      add_untimed(stored_order(id));
      const std::string_view bytes = select(
          "SELECT event FROM orders JOIN order_log USING (sequence) WHERE orders.order_id = ?", id);
      if (bytes.empty()) break;
      if (const DecodedEvent last(bytes); last.event.type == ACKLINE_EVENT_REPLACED)
        id = sdk::view(last.order.order_id);
    }
    add_from_chain(select("SELECT record FROM chains WHERE chain_id = ?", chain_id));
    for (const JournalChanges::Chain& chain : tail_.chains) {
      if (chain.id == chain_id) add_from_chain(chain.record);
    }
  }

  void add_from_chain(std::string_view bytes) {
    if (bytes.empty()) return;
    const DecodedChain chain(bytes);
    for (const ackline_version& version : chain.versions)
      add_untimed(sdk::order_of(chain.record, version));
  }

  const Database& database_;
  bool has_timings_;
  JournalChanges tail_;
  std::deque<std::string> texts_;
  MergedTimings merged_;
};

}  // namespace

void explain(const std::optional<JournalSettings>& journal, const ackline_explain_query& query,
             ackline_timing_visitor visit, void* context) {
  const std::string_view order_id = sdk::view(query.order_id);
  if (order_id.empty() == (query.slowest == 0))
    sdk::fail(ACKLINE_INVALID_ARGUMENT, "the query needs one of order_id and slowest");
  if (!journal) {
    sdk::fail(ACKLINE_FAILED_PRECONDITION,
              "the config has no \"journal\", which is where the steps of orders are kept");
  }
  std::optional<UntouchedJournal> file;
  std::optional<TimingReader> reader;
  std::vector<ackline_timing> versions;
  // A runtime that starts, stops or reuses its log during a read can make it fail.
  for (int attempt = 1;; ++attempt) {
    sdk::ErrorSlot error;
    const ackline_status status = sdk::guard(&error, [&] {
      reader.emplace(*journal, file.emplace(journal->path));
      versions = order_id.empty() ? reader->slowest(query.slowest) : reader->versions_of(order_id);
      if (!file->is_steady()) sdk::fail(ACKLINE_UNAVAILABLE, "it changed while it was read");
    });
    file.reset();  // A slow visitor must not hold up a checkpoint.
    if (status == ACKLINE_OK) break;
    if (attempt == most_explain_attempts)
      sdk::fail(status, "the journal ", journal->path, " cannot be read: ", error.message);
  }
  if (versions.empty() && !order_id.empty()) {
    sdk::fail(ACKLINE_NOT_FOUND, "the journal ", journal->path, " has no order ", order_id,
              ". It may be another gateway's, or older than journal.retention_days");
  }
  for (const ackline_timing& version : versions) {
    if (visit(context, &version) != 0) return;
  }
}

// A write is logged by the owner's next call, and it makes one at each tick.
void await_other_process(const std::optional<JournalSettings>& journal) {
  if (journal && UntouchedJournal::may_be_in_use(journal->path))
    std::this_thread::sleep_for(std::chrono::nanoseconds(3 * tick_ns));
}

}  // namespace ackline::runtime
