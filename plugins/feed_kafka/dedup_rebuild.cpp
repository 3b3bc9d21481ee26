// Reads the windows on a handle of its own, which is gone when the stream begins.
#include "feed_kafka/dedup_rebuild.hpp"

#include "feed_kafka/client.hpp"

namespace ackline::kafka {
namespace {

constexpr std::int64_t fewest_records_worth_a_handle = 2000;
constexpr std::chrono::seconds longest_rebuild{2};
constexpr int pause_step_ms = 10, longest_pause_ms = 500;

}  // namespace

// No more than some 2,000 batches fit a response, so it unpacks to under 400 MiB.
class DedupRebuild::BulkReader {
 public:
  BulkReader(const Settings& settings, const sdk::Host& host)
      : host_(host),
        handle_(settings,
                {{"statistics.interval.ms", "0"},
                 {"fetch.max.bytes", "163840"},
                 {"receive.message.max.bytes", "180224"}},
                host_),
        client_(handle_, nullptr) {}

  DetachableHost& host() noexcept { return host_; }

  void start(const std::map<std::int32_t, std::int64_t>& offsets, Clock::time_point deadline) {
    if (!std::exchange(has_started_, true)) handle_.query_leaders(deadline);
    for (const auto& [partition, offset] : offsets) client_.start_reading(partition, offset);
  }

  void stop(std::int32_t partition) { client_.stop_reading(partition); }

  // None at an error, or if nothing more is likely to come.
  Client::Event next() {
    Client::Event event;
    sdk::guard(nullptr, [&] {
      for (int ms = 0; ms < longest_pause_ms; ms += pause_step_ms) {
        event = client_.next(pause_step_ms);
        if (event.kind != Client::Event::Kind::none || handle_.has_failed_fetch()) return;
      }
    });
    return handle_.take_unknown() ? Client::Event{} : event;
  }

 private:
  DetachableHost host_;
  Handle handle_;
  Client client_;
  bool has_started_ = false;
};

namespace {

// Where to begin, in each partition whose position its leader can certainly serve.
std::map<std::int32_t, std::int64_t> plan_rebuild(
    bus::Bus& bus, std::span<const bus::Responses::Offsets> answers) {
  std::map<std::int32_t, std::int64_t> starts;
  std::int64_t records = 0;
  for (const bus::Responses::Offsets& answer : answers) {
    const bus::Position& at = bus.position(answer.partition);
    if (!answer.oldest || *answer.oldest > at.fetch() || answer.edge < at.emit) continue;
    if (const auto gap = bus.attach(answer.partition, {*answer.oldest, answer.edge})) {
      throw sdk::Error(ACKLINE_OUT_OF_RANGE, *gap);
    }
    const std::int64_t start = bus.start_offset(answer.partition);
    if (start < at.emit) starts[answer.partition] = start;
    records += at.emit - start;
  }
  if (records < fewest_records_worth_a_handle) starts.clear();
  return starts;
}

}  // namespace

DedupRebuild::DedupRebuild(const Settings& settings, const sdk::Host& host)
    : settings_(settings), host_(host) {}

DedupRebuild::~DedupRebuild() = default;

void DedupRebuild::keep_up(bus::Bus& bus) {
  std::map<std::int32_t, std::int64_t> starts;
  for (const bus::Position& at : bus.token().positions) {
    const std::int64_t start = bus.start_offset(at.partition);
    if (start + 1 < at.emit) starts[at.partition] = start;
  }
  if (!read(bus, std::move(starts))) reader_.reset();
}

void DedupRebuild::finish(bus::Bus& bus, std::span<const bus::Responses::Offsets> answers) {
  try {
    read(bus, plan_rebuild(bus, answers));
  } catch (...) {
    reader_.reset();
    throw;
  }
  reader_.reset();
}

bool DedupRebuild::read(bus::Bus& bus, std::map<std::int32_t, std::int64_t> unread) {
  if (unread.empty()) return true;
  const Clock::time_point deadline = Clock::now() + longest_rebuild;
  const ackline_status opened = sdk::guard(nullptr, [&] {
    if (!reader_) reader_.reset(new BulkReader(settings_, host_));
    reader_->start(unread, deadline);
  });
  while (opened == ACKLINE_OK && !unread.empty() && Clock::now() < deadline) {
    using Kind = Client::Event::Kind;
    const Client::Event event = reader_->next();
    const bus::Record& record = event.record;
    if (event.kind != Kind::record && event.kind != Kind::end_of_partition) break;
    if (!unread.contains(record.partition)) continue;
    const std::int64_t emit = bus.position(record.partition).emit;
    if (event.kind == Kind::record && record.offset < emit) {
      bus.accept(record);
      if (record.offset + 1 < emit) continue;
    }
    unread.erase(record.partition);
    reader_->stop(record.partition);
  }
  return unread.empty();
}

}  // namespace ackline::kafka
