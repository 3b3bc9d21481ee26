// Reads the windows on a handle of its own, which is gone when the stream begins.
#include "feed_kafka/dedup_rebuild.hpp"

#include "feed_kafka/client.hpp"
#include "feed_kafka/closing.hpp"

namespace ackline::kafka {
namespace {

constexpr std::int64_t fewest_records_worth_a_handle = 2000;
constexpr std::chrono::seconds longest_rebuild{2};
constexpr int pause_step_ms = 10, longest_pause_ms = 500;

// No more than some 2,000 batches fit a response, so it unpacks to under 400 MiB.
class BulkReader {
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
    handle_.query_leaders(deadline);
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
};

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

void rebuild_dedup_windows(bus::Bus& bus, std::span<const bus::Responses::Offsets> answers,
                           const Settings& settings, const sdk::Host& host) {
  std::map<std::int32_t, std::int64_t> unread = plan_rebuild(bus, answers);
  if (unread.empty()) return;
  const Clock::time_point deadline = Clock::now() + longest_rebuild;
  std::unique_ptr<BulkReader, CloseInBoundedTime> reader;
  const ackline_status opened = sdk::guard(nullptr, [&] {
    reader.reset(new BulkReader(settings, host));
    reader->start(unread, deadline);
  });
  while (opened == ACKLINE_OK && !unread.empty() && Clock::now() < deadline) {
    using Kind = Client::Event::Kind;
    const Client::Event event = reader->next();
    const bus::Record& record = event.record;
    if (event.kind != Kind::record && event.kind != Kind::end_of_partition) return;
    if (!unread.contains(record.partition)) continue;
    const std::int64_t emit = bus.position(record.partition).emit;
    if (event.kind == Kind::record && record.offset < emit) {
      bus.accept(record);
      if (record.offset + 1 < emit) continue;
    }
    unread.erase(record.partition);
    reader->stop(record.partition);
  }
}

}  // namespace ackline::kafka
