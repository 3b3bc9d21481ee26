#include "journal/standby.hpp"

#include <ackline/sdk/config.hpp>

#include "journal/replica/writer.hpp"
#include "support/host_name.hpp"
#include "support/random_id.hpp"

namespace ackline::runtime {
namespace {

constexpr std::int64_t lock_period_ns = 5 * millisecond_ns;
constexpr std::int64_t read_period_ns = 20 * millisecond_ns;
// A handover waits for a report.
constexpr std::int64_t report_period_ns = 40 * millisecond_ns;
constexpr std::int64_t rebuild_period_ns = 2 * second_ns;
constexpr std::int64_t most_warm_lag_ms = 3'000;
constexpr std::int64_t first_followed_format = 6;

template <class Body>
void naming_journal(const std::string& path, Body body) try {
  body();
} catch (const sdk::Error& error) {
  const bool damaged = error.code() == ACKLINE_DATA_LOSS;
  sdk::fail(
      error.code(), "the journal ", path,
      damaged ? " is damaged, and was left untouched: " : " cannot be opened: ", error.what());
}

// Another connection's commits change the first, and this one's the second.
std::int64_t version_of(const Database& database) {
  return Statement(database, "PRAGMA data_version").scalar() +
         sqlite3_total_changes(database.get());
}

}  // namespace

std::string accounts_difference(const AccountNames& ours, const AccountNames& theirs) {
  std::vector<std::string> differing;
  std::ranges::set_symmetric_difference(ours, theirs, std::back_inserter(differing));
  if (differing.empty()) return {};
  return sdk::cat(
      "its accounts are not the active side's: only ",
      ours.contains(differing[0]) ? "this config" : "the active side", " has ", differing[0],
      differing.size() > 1 ? sdk::cat(", and ", differing.size() - 1, " more differ") : "");
}

AccountNames listed_accounts(std::string_view roster) {
  AccountNames names;
  for (sdk::Config& each :
       sdk::Config::parse(roster.empty() ? "{}" : roster, "").sections("accounts")) {
    if (!each.flag("draining", false)) names.insert(each.text("account"));
  }
  return names;
}

Standby::Standby(Services& services, const Settings& settings, JournalLock& lock, bool may_wait,
                 std::optional<Yield> yield)
    : services_(services),
      journal_(*settings.journal),
      replica_(settings.replica),
      loader_(settings.plugins, services.for_plugins()),
      accounts_(names_of(settings.orders.listed)),
      id_(sdk::cat(host_name(), ':', getpid(), ':', random_id() % 1'000'000)),
      may_wait_(may_wait),
      yield_(std::move(yield)),
      lock_(lock),
      is_yielding_(yield_.has_value()),
      worker_(services, "ackline-standby", std::bind_front(&Standby::take_turn, this)) {}

Standby::~Standby() {
  worker_.stop();
  if (!reader_ || beat_ == 0 || worker_.failed()) return;
  sdk::guard(nullptr, [this] { reader_->link().meet(id_, nullptr); });
}

void Standby::catch_up() {
  is_starting_ = true;
  for (;;) {
    const Worker::Rest rest = take_turn(services_.worker_now());
    if (shared_.update) break;
    if (services_.threaded()) std::this_thread::sleep_for(std::chrono::nanoseconds(rest.span_ns));
  }
  is_starting_ = false;
}

std::optional<Standby::Update> Standby::poll(const ackline_time& now) {
  if (!services_.threaded()) worker_.poll(now);
  const std::scoped_lock lock(mutex_);
  if (shared_.fatal) std::rethrow_exception(shared_.fatal);
  return std::exchange(shared_.update, std::nullopt);
}

void Standby::note_applied(const Update& update, std::string failure) {
  {
    const std::scoped_lock lock(mutex_);
    shared_.is_busy = false;
    shared_.broken = std::move(failure);
    if (update.current_ns != 0) shared_.current_ns = update.current_ns;
  }
  worker_.call();
}

void Standby::set_unfit(std::string why) {
  const std::scoped_lock lock(mutex_);
  shared_.unfit = std::move(why);
}

void Standby::want_whole() {
  const std::scoped_lock lock(mutex_);
  shared_.wants_whole = true;
}

StandbyReport Standby::report() const {
  StandbyReport report{id_, ACKLINE_VERSION, !holds_lock_, false, 0, beat_, worker_.failure()};
  const std::int64_t now_ns = services_.worker_now().monotonic_ns;
  const std::scoped_lock lock(mutex_);
  report.lag_ms = (now_ns - shared_.current_ns.value_or(now_ns)) / millisecond_ns;
  const std::string behind = is_yielding_          ? "it is handing over"
                             : !shared_.current_ns ? "it has yet to catch up with the active side"
                             : report.lag_ms > most_warm_lag_ms ? "it is behind the active side"
                                                                : "";
  for (const std::string* trouble : {&shared_.broken, &shared_.unfit, &behind}) {
    if (report.detail.empty()) report.detail = *trouble;
  }
  report.warm = report.detail.empty();
  if (report.warm) report.detail = shared_.caveat;
  return report;
}

Worker::Rest Standby::take_turn(const ackline_time& now) {
  if (is_done_) return {second_ns};
  if (is_yielding_) {
    watch_successor(now);
    return {read_period_ns};
  }
  bool is_broken = false;
  {
    const std::scoped_lock lock(mutex_);
    is_broken = !shared_.broken.empty();
  }
  // The active side must hear of a failure too.
  try {
    if (!holds_lock_ && !is_broken) {
      naming_journal(journal_.path, [this] { holds_lock_ = lock_.try_take(); });
      if (holds_lock_) services_.wake();
    }
    if (!holds_lock_) {
      naming_journal(journal_.path, [&] { follow_files(now); });
    } else if (!replica_.plugin.empty()) {
      follow_replica(now);
    } else if (may_give()) {
      take_over({}, {});
    }
  } catch (const sdk::Error&) {
    if (!is_starting_ && !is_done_ && !holds_lock_) announce(now);
    throw;
  }
  if (!is_starting_ && !is_done_) announce(now);
  return {holds_lock_ ? read_period_ns : lock_period_ns};
}

void Standby::watch_successor(const ackline_time& now) {
  if (now.monotonic_ns >= yield_->until_ns) {
    reader_.reset();
    is_yielding_ = false;
    return services_.wake();
  }
  // One on this machine reports until it has its ports.
  const std::optional<StandbyReport> local = Presence::read(journal_.path);
  if (is_succeeded_ || (local && local->id == yield_->standby_id)) return;
  if (replica_.plugin.empty()) {
    is_succeeded_ = read_log_state(Database(journal_.path, SQLITE_OPEN_READONLY)).run_id != 0;
  } else {
    if (!reader_)
      reader_.emplace(services_, journal_, ReplicaLink(loader_.replica(replica_.plugin)));
    is_succeeded_ = reader_->link().read_head().epoch > yield_->epoch;
  }
  if (is_succeeded_) services_.wake();
}

void Standby::follow_files(const ackline_time& now) {
  if (!may_wait_)
    sdk::fail(ACKLINE_FAILED_PRECONDITION, "another process is using it; a standby can follow it");
  if (!presence_) presence_.emplace(journal_.path);
  if (!is_starting_ && now.monotonic_ns - read_ns_ < read_period_ns) return;
  open_files();
  if (!may_give()) return;
  const std::int64_t format = files_ ? JournalFile::format_of(*files_) : 0;
  if (format >= first_followed_format) {
    if (is_starting_) {
      const std::string roster = read_setting(*files_, "roster");
      if (!roster.empty()) check_accounts(listed_accounts(roster));
      if (replica_.plugin.empty() && !read_setting(*files_, "replica").empty())
        sdk::fail(ACKLINE_FAILED_PRECONDITION, "the active side has a replica, and this has none");
    }
    // The takeover would otherwise wait for this.
    if (!std::exchange(is_checked_, true)) {
      try {
        JournalFile::check_integrity(*files_, journal_.path);
      } catch (const sdk::Error&) {
        is_checked_ = false;
        throw;
      }
    }
    return read_update(*files_, now.monotonic_ns);
  }
  read_ns_ = now.monotonic_ns;
  since_.reset();
  const std::scoped_lock lock(mutex_);
  if (is_starting_) {
    shared_.update = Update();
    shared_.is_busy = true;
  }
  if (format == 0) return;
  shared_.current_ns = now.monotonic_ns;
  if (!shared_.caveat.empty()) return;
  shared_.caveat = sdk::cat("the active side writes format ", format,
                            ", which cannot be followed, so the takeover will be a full start");
  // That side's status cannot show it.
  services_.host().log(ACKLINE_LOG_WARN, shared_.caveat);
}

void Standby::open_files() {
  const FileIdentity identity = identity_of(journal_.path);
  if (identity == files_identity_) return;
  files_.reset();
  since_.reset();
  is_checked_ = false;
  if (identity != FileIdentity()) files_.emplace(journal_.path, SQLITE_OPEN_READONLY);
  files_identity_ = identity;
}

void Standby::check_accounts(const AccountNames& theirs) const {
  const std::string difference = accounts_difference(accounts_, theirs);
  if (!difference.empty())
    sdk::fail(ACKLINE_FAILED_PRECONDITION, "this side cannot stand by, as ", difference);
}

void Standby::follow_replica(const ackline_time& now) {
  if (!reader_) {
    ReplicaLink link(loader_.replica(replica_.plugin));
    naming_journal(journal_.path, [&] { reader_.emplace(services_, journal_, std::move(link)); });
  }
  ReplicaReader& reader = *reader_;
  reader.look();
  const ReplicaHead& head = reader.head();
  const bool is_vacant = reader.is_vacant();
  const bool has_expired = reader.has_expired();
  if (is_starting_ && !file_) {
    // With no side active, a journal of this deployment may start with other accounts.
    if (head.epoch != 0 && (reader.mark().deployment == 0 || (may_wait_ && !is_vacant)))
      check_accounts(head.manifest.accounts);
  }
  if (!may_wait_ && !is_vacant && !has_expired) {
    if (services_.threaded() && first_revision_.value_or(head.revision) == head.revision) {
      first_revision_ = head.revision;
      return;
    }
    sdk::fail(ACKLINE_FAILED_PRECONDITION, head.manifest.holder, " holds the lease of \"",
              head.name, "\", so this side can start only as a standby");
  }
  if (!file_) {
    fatally([&] {
      open_journal();
      if (take_up_last_run(*file_, journal_, services_, since_).recovery_state.lost_tail)
        reader.note_lost_tail();
    });
  }

  const std::uint64_t revision = reader.mark().revision;
  const bool is_current = reader.follow(*file_, is_vacant || has_expired || is_starting_);
  const bool is_moving = !is_current && reader.mark().revision != revision;
  if (is_moving) worker_.call();
  if (!may_give()) return;
  const auto [is_broken, is_fit] = [this] {
    const std::scoped_lock lock(mutex_);
    return std::pair(!shared_.broken.empty(), shared_.unfit.empty());
  }();
  if (is_current && !is_broken && (has_expired || (is_vacant && is_fit))) {
    const std::string loss = reader.outlived_replica() ? "the replica has lost writes" : "";
    if (std::optional<Lease> lease = reader.claim(*file_, replica_, accounts_)) {
      reader_.reset();
      take_over(std::move(lease), loss);
    }
  } else if (!may_wait_ && !is_moving && reader.head().manifest.base == 0) {
    sdk::fail(ACKLINE_FAILED_PRECONDITION, "only the journal of ", head.manifest.holder,
              " has the state of \"", head.name, "\", as it stopped before it filled the replica");
  } else if (may_wait_ && !is_moving) {
    read_update(file_->database(), is_current ? std::optional(now.monotonic_ns) : std::nullopt);
  }
}

template <class Body>
void Standby::fatally(Body body) try {
  naming_journal(journal_.path, body);
} catch (const sdk::Error&) {
  is_done_ = true;
  const std::scoped_lock lock(mutex_);
  shared_.fatal = std::current_exception();
  services_.wake();
  throw;
}

void Standby::open_journal() {
  const bool is_same = files_ && identity_of(journal_.path) == files_identity_;
  if (!is_same) {
    files_.reset();
    since_.reset();
  }
  // The reader stays open until then, which keeps the WAL's index from being built again.
  file_ = std::make_unique<JournalFile>(journal_, services_, is_same && is_checked_);
  files_.reset();
  version_read_ = -1;
}

void Standby::take_over(std::optional<Lease> lease, const std::string& loss) {
  fatally([&] {
    if (!file_) open_journal();
    Update update{take_up_last_run(*file_, journal_, services_, since_, loss)};
    if (lease) update.contents.last_sequence = lease->head.epoch << epoch_shift;
    update.run = begin_run(std::move(file_), journal_, update.contents.last_sequence,
                           lease ? ReplicaWriter::mark_of(lease->head).encode() : "",
                           services_.worker_now().unix_ns);
    update.run->standby_id = id_;
    update.lease = std::move(lease);
    is_done_ = true;
    give(std::move(update));
  });
}

bool Standby::may_give() {
  const std::scoped_lock lock(mutex_);
  if (shared_.is_busy) return false;
  const bool is_broken = !shared_.broken.empty();
  if (is_broken && services_.worker_now().monotonic_ns - read_ns_ < rebuild_period_ns) return false;
  if (std::exchange(shared_.wants_whole, false) || is_broken) since_.reset();
  return true;
}

void Standby::read_update(const Database& database, std::optional<std::int64_t> current_ns) {
  read_ns_ = services_.worker_now().monotonic_ns;
  const std::int64_t version = version_of(database);
  if (since_ && version == version_read_) {
    const std::scoped_lock lock(mutex_);
    if (current_ns) shared_.current_ns = current_ns;
    return;
  }
  database.execute("BEGIN");
  const std::unique_ptr<sqlite3, void (*)(sqlite3*)> transaction(
      database.get(), [](sqlite3* open) { sqlite3_exec(open, "END", nullptr, nullptr, nullptr); });
  give({read_contents(database, since_), current_ns.value_or(0)});
  version_read_ = version;
}

void Standby::give(Update update) {
  since_ = update.contents.point;
  const std::scoped_lock lock(mutex_);
  // It holds nothing until it has applied this.
  if (update.contents.is_whole) shared_.current_ns.reset();
  shared_.caveat.clear();
  shared_.update = std::move(update);
  shared_.is_busy = true;
  services_.wake();
}

void Standby::announce(const ackline_time& now) {
  StandbyReport latest = report();
  if (now.monotonic_ns - announced_ns_ < report_period_ns && latest.warm == announced_warm_) return;
  announced_ns_ = now.monotonic_ns;
  announced_warm_ = latest.warm;
  latest.beat = ++beat_;
  if (reader_) {
    reader_->link().meet(id_, &latest);
  } else if (presence_) {
    presence_->write(latest);
  }
}

}  // namespace ackline::runtime
