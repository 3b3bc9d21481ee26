#include "replica_model.hpp"

#include "journal/replica/manifest.hpp"

namespace ackline::simulation {

void ReplicaModel::Link::reach() const {
  if (is_of_a_dead_process ||
      model_.timeline_.now_ns() < std::max(cut_until_ns, model_.down_until_ns_)) {
    sdk::fail(ACKLINE_UNAVAILABLE, "no answer");
  }
}

ackline_replica_head ReplicaModel::Link::read(const ackline_replica_query& query,
                                              sdk::GiveBytes give) {
  reach();
  const Entries& entries = query.stream == ACKLINE_STREAM_LOG ? model_.log_ : model_.snapshot_;
  auto entry = entries.upper_bound(query.after_revision);
  for (std::uint64_t left = query.limit; left != 0 && entry != entries.end(); --left, ++entry)
    give(entry->first, entry->second);
  return {sizeof(ackline_replica_head), model_.epoch_, model_.revision_, sdk::str(model_.manifest_),
          sdk::str("desk")};
}

void ReplicaModel::Link::write(const ackline_replica_write& write) {
  reach();
  Timeline& timeline = model_.timeline_;
  const Write copy{write, text(write.manifest), text(write.log), text(write.snapshot)};
  if (!timeline.chance(model_.fault_percent)) {
    if (model_.apply(copy)) return;
    if (write.epoch < model_.epoch_) timeline.count("write from an old epoch");
    sdk::fail(ACKLINE_ABORTED, "another write has come first");
  }
  if (timeline.chance(50)) {
    if (model_.apply(copy)) timeline.count("write whose answer was lost");
  } else {
    timeline.after(timeline.pick({1, 100, 2'000}) * ms, [&model = model_, copy] {
      if (model.apply(copy)) model.timeline_.count("write that landed late");
    });
  }
  sdk::fail(ACKLINE_UNAVAILABLE, "no answer");
}

void ReplicaModel::Link::meet(std::string_view id, std::string_view report, std::uint32_t within_ms,
                              sdk::GiveBytes give) {
  reach();
  const std::int64_t now_ns = model_.timeline_.now_ns();
  model_.reports_[std::string(id)] = {std::string(report), now_ns};
  // Oldest first, as ids are not drawn from the seed.
  std::multimap<std::int64_t, std::string_view> recent;
  for (const auto& [each, latest] : model_.reports_) {
    if (!latest.first.empty() && now_ns - latest.second < within_ms * ms)
      recent.emplace(latest.second, latest.first);
  }
  for (const auto& [made_ns, json] : recent) give(0, json);
}

bool ReplicaModel::apply(const Write& write) {
  const ackline_replica_write& numbers = write.numbers;
  if (numbers.after_epoch != epoch_ || numbers.after_revision != revision_) return false;
  if (numbers.epoch != epoch_) timeline_.trace("epoch ", numbers.epoch);
  epoch_ = numbers.epoch;
  ++revision_;
  if (!write.manifest.empty()) manifest_ = write.manifest;
  for (const auto& [entries, bytes] :
       {std::tie(log_, write.log), std::tie(snapshot_, write.snapshot)}) {
    if (!bytes.empty()) written_ += entries[revision_] = bytes;
    if (numbers.drop_from_revision >= numbers.drop_before_revision) continue;
    entries.erase(entries.lower_bound(numbers.drop_from_revision),
                  entries.lower_bound(numbers.drop_before_revision));
  }
  return true;
}

void ReplicaModel::restart(std::int64_t for_ns) {
  timeline_.count("replica's restart", for_ns / ms);
  down_until_ns_ = timeline_.now_ns() + for_ns;
  reports_.clear();
}

std::string ReplicaModel::excess(std::size_t snapshot_bytes) const {
  const auto manifest = runtime::Manifest::decode(manifest_, INT64_MAX);
  std::size_t logged_bytes = 0;
  for (const auto& [revision, bytes] : log_)
    logged_bytes += revision > manifest.snapshot.last_revision ? bytes.size() : 0;
  if (logged_bytes > 2 * std::max<std::size_t>(snapshot_bytes, manifest.snapshot.bytes))
    return sdk::cat("the replica has ", logged_bytes, " bytes of log after its snapshot");
  for (const Entries* entries : {&log_, &snapshot_}) {
    if (!entries->empty() && entries->begin()->first < manifest.kept_from_revision)
      return "the replica has entries that a snapshot has overtaken";
  }
  return {};
}

}  // namespace ackline::simulation
