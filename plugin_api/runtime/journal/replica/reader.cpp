#include "journal/replica/reader.hpp"

#include <filesystem>

#include "journal/log_run.hpp"
#include "journal/untouched_journal.hpp"
#include "support/host_name.hpp"
#include "support/random_id.hpp"

namespace ackline::runtime {
namespace {

constexpr std::uint64_t entries_per_read = 128;
constexpr std::size_t most_gathered_bytes = 8 << 20;
constexpr std::int64_t gather_ns = 250 * millisecond_ns;
constexpr std::size_t kept_forks = 64;

}  // namespace

ReplicaReader::ReplicaReader(const Services& services, const JournalSettings& journal,
                             ReplicaLink link)
    : services_(services),
      link_(std::move(link)),
      holder_(
          sdk::cat(host_name(), ':', std::filesystem::weakly_canonical(journal.path).native())) {
  if (UntouchedJournal::is_blank(journal.path)) return;
  const UntouchedJournal file(journal.path);
  mark_ = ReplicaMark::decode(read_setting(file.database(), "replica"));
  has_history_ =
      Statement(file.database(),
                "SELECT EXISTS (SELECT 1 FROM chains) OR EXISTS (SELECT 1 FROM order_log)")
          .scalar() != 0;
  read_revision_ = mark_.revision;
  if (mark_.base == 0) written_epoch_ = mark_.epoch;
}

// A lease is judged by this side's own clock alone. After an outage the wait starts again, so that
// the active side has its chance to renew.
ReplicaLink::Page ReplicaReader::read(std::int32_t stream, std::uint64_t after_revision,
                                      std::uint64_t limit) {
  const std::optional<std::int64_t> still_since_ns = std::exchange(still_since_ns_, std::nullopt);
  const std::int64_t asked_ns = services_.worker_now().monotonic_ns;
  ReplicaLink::Page page = link_.read(stream, after_revision, limit);
  const std::int64_t now_ns = services_.worker_now().monotonic_ns;
  const bool is_still = page.head.revision == head_.revision && page.head.epoch == head_.epoch &&
                        now_ns - asked_ns < second_ns;
  head_ = page.head;
  check_deployment();
  still_since_ns_ = is_still ? still_since_ns.value_or(now_ns) : now_ns;
  looked_ns_ = asked_ns;
  return page;
}

void ReplicaReader::check_deployment() const {
  if (mark_.deployment == 0) {
    if (!has_history_ || head_.epoch == 0 || is_own_claim()) return;
    sdk::fail(ACKLINE_FAILED_PRECONDITION, "the replica has a deployment named \"", head_.name,
              "\", and this journal has orders that are not from it. Correct the name, or to join "
              "that deployment move the journal away");
  }
  if (mark_.name != head_.name) {
    sdk::fail(ACKLINE_FAILED_PRECONDITION, "this journal belongs to the deployment \"", mark_.name,
              "\", but the replica's name is \"", head_.name, "\". Correct the name");
  }
  if (head_.epoch != 0 && head_.manifest.deployment != mark_.deployment) {
    sdk::fail(ACKLINE_FAILED_PRECONDITION, "the replica's \"", head_.name,
              "\" is another deployment than the one of that name that this journal belongs to. "
              "Check which database it is");
  }
}

bool ReplicaReader::is_own_claim() const noexcept {
  return claim_ != 0 && head_.manifest.claim == claim_;
}

bool ReplicaReader::is_ahead() const noexcept {
  const Manifest& manifest = head_.manifest;
  if (head_.epoch == 0 || mark_.epoch > head_.epoch) return true;
  if (mark_.base != 0)
    return manifest.base == 0 || (mark_.base == manifest.base && read_revision_ > head_.revision);
  const bool wrote_last = mark_.epoch == head_.epoch || (is_own_claim() && manifest.base == 0);
  return wrote_last && (!lost_tail_ || manifest.base == 0);
}

bool ReplicaReader::is_in_line() const noexcept {
  return !is_ahead() && mark_.base != 0 && mark_.base == head_.manifest.base &&
         read_revision_ + 1 >= head_.manifest.kept_from_revision;
}

bool ReplicaReader::is_vacant() const noexcept {
  // If the replica has lost its data, the side that was active will fill it again.
  if (head_.epoch == 0) return mark_.deployment == 0 || written_epoch_ != 0;
  return head_.manifest.released || is_own_claim() ||
         (written_epoch_ == head_.epoch && head_.manifest.holder == holder_);
}

bool ReplicaReader::has_expired() const noexcept {
  constexpr std::int64_t unknown_lease_ms = 10'000;
  const std::int64_t lease_ms = head_.epoch != 0 ? head_.manifest.lease_ms : unknown_lease_ms;
  return still_since_ns_ && looked_ns_ - *still_since_ns_ >= lease_ms * millisecond_ns;
}

void ReplicaReader::look() {
  for (bool is_all = false; !is_all && entries_bytes_ < most_gathered_bytes;) {
    ReplicaLink::Page page =
        read(ACKLINE_STREAM_LOG, read_revision_, mark_.base != 0 ? entries_per_read : 0);
    if (!is_in_line()) return;
    is_all = page.entries.size() < entries_per_read;
    read_revision_ = is_all ? head_.revision : page.revisions.back();
    for (std::string& entry : page.entries)
      entries_bytes_ += entries_.emplace_back(std::move(entry)).size();
  }
}

bool ReplicaReader::follow(JournalFile& file, bool is_pressed) {
  const ackline_time now = services_.worker_now();
  const bool in_line = is_in_line();
  if (!entries_.empty()) {
    if (in_line && !is_pressed && entries_bytes_ < most_gathered_bytes &&
        now.monotonic_ns - committed_ns_ < gather_ns) {
      return false;
    }
    ReplicaMark mark = mark_;
    mark.revision = read_revision_;
    if (in_line) mark.epoch = head_.epoch;
    JournalChanges changes = read_entries(entries_);
    changes.settings["replica"] = mark.encode();
    if (!file.commit(changes, file.log_state(), now.unix_ns, false))
      sdk::fail(ACKLINE_UNAVAILABLE, "another program holds the journal's write lock");
    mark_ = mark;
    entries_.clear();
    entries_bytes_ = 0;
    committed_ns_ = now.monotonic_ns;
    if (!is_pressed) file.checkpoint_if_due();
  }
  if (in_line) return read_revision_ == head_.revision;
  if (is_ahead()) return true;
  if (head_.manifest.base != 0) load_snapshot(file);
  return false;
}

void ReplicaReader::load_snapshot(JournalFile& file) {
  const ReplicaHead wanted = head_;
  const Manifest::Snapshot& snapshot = wanted.manifest.snapshot;
  std::vector<std::string> parts;
  std::uint64_t bytes = 0;
  for (std::uint64_t after = snapshot.first_revision - 1; after < snapshot.last_revision;) {
    ReplicaLink::Page page = read(ACKLINE_STREAM_SNAPSHOT, after, entries_per_read / 4);
    // A later one has taken its place.
    if (head_.manifest.base != wanted.manifest.base ||
        head_.manifest.kept_from_revision > after + 1)
      return;
    after = page.entries.empty() ? snapshot.last_revision : page.revisions.back();
    for (std::size_t at = 0; at < page.entries.size(); ++at) {
      if (page.revisions[at] <= snapshot.last_revision)
        bytes += parts.emplace_back(std::move(page.entries[at])).size();
    }
  }
  if (bytes != snapshot.bytes) {
    sdk::fail(ACKLINE_DATA_LOSS, "the replica's snapshot has ", bytes, " bytes, and should have ",
              snapshot.bytes);
  }
  const ReplicaMark mark{wanted.name, wanted.manifest.deployment, wanted.epoch,
                         wanted.manifest.base, snapshot.last_revision};
  JournalChanges changes = read_entries(parts);
  parts = {};
  changes.settings["replica"] = mark.encode();
  file.rebase(changes,
              {snapshot.floor_sequence, wanted.manifest.agreed_with(mark_.epoch),
               snapshot.has_dropped_chains},
              services_.worker_now().unix_ns);
  mark_ = mark;
  read_revision_ = mark.revision;
  file.checkpoint_if_due();
  services_.host().log(ACKLINE_LOG_INFO, "the journal has the replica's snapshot, of ", bytes,
                       " bytes");
}

std::optional<Lease> ReplicaReader::claim(const JournalFile& file, const ReplicaSettings& settings,
                                          const AccountNames& accounts) {
  const bool needs_base = !is_in_line();
  const std::uint64_t last_stored = last_stored_sequence(file.database());
  // Sequences carry the epoch, so it must pass any that this journal has given.
  const std::uint64_t given = std::max(last_stored, file.log_state().last_sequence) >> epoch_shift;
  ReplicaHead next = head_;
  next.epoch = std::max({head_.epoch, mark_.epoch, given}) + 1;
  ++next.revision;
  Manifest& manifest = next.manifest;
  if (head_.epoch == 0)
    manifest.deployment = mark_.deployment != 0 ? mark_.deployment : random_id();
  // The same for each try, so that one which lands late is known for ours.
  if (claim_ == 0) claim_ = random_id();
  manifest.claim = claim_;
  manifest.format = JournalFile::latest_format();
  manifest.holder = holder_;
  manifest.lease_ms = settings.lease_ms;
  manifest.released = false;
  manifest.accounts = accounts;
  manifest.forks.push_back({next.epoch, last_stored});
  if (manifest.forks.size() > kept_forks) manifest.forks.erase(manifest.forks.begin());

  const std::string json = manifest.encode();
  const std::int64_t claimed_ns = services_.worker_now().monotonic_ns;
  if (!link_.write({sizeof(ackline_replica_write),
                    head_.epoch,
                    head_.revision,
                    next.epoch,
                    sdk::str(json),
                    {},
                    {},
                    0,
                    manifest.kept_from_revision})) {
    return std::nullopt;
  }
  return Lease{std::move(link_), std::move(next), claimed_ns, needs_base};
}

}  // namespace ackline::runtime
