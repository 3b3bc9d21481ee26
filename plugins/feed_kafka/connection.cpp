// Reads the watermarks on opening, and runs the thread that sends requests.
#include "feed_kafka/connection.hpp"

#include "feed_kafka/queries.hpp"

namespace ackline::kafka {
namespace {

using std::chrono::milliseconds;

// How long the leaders who have answered are kept waiting for one who has not.
constexpr milliseconds straggler_wait{200};

// Health is read from the statistics, and a new partition is found by the metadata refresh.
const Properties& fetch_properties() {
  static const Properties properties{{"statistics.interval.ms", "250"},
                                     {"topic.metadata.refresh.interval.ms", "5000"}};
  return properties;
}

// It fetches one batch at a time, and never waits for a new one. It asks for leaders as needed.
const Properties& query_properties() {
  static const Properties properties{{"statistics.interval.ms", "0"},
                                     {"fetch.max.bytes", "1000"},
                                     {"queued.min.messages", "1"},
                                     {"fetch.wait.max.ms", "1"},
                                     {"topic.metadata.refresh.interval.ms", "300000"}};
  return properties;
}

}  // namespace

Connection::Connection(const Settings& settings, const sdk::Host& host)
    : host_(host),
      timeout_(settings.stale_after),
      query_handle_(settings, query_properties(), host_),
      fetch_handle_(settings, fetch_properties(), host_),
      reader_(fetch_handle_, &host_) {}

Connection::~Connection() {
  {
    const std::lock_guard lock(mutex_);
    closing_ = true;
  }
  changed_.notify_one();
  if (thread_.joinable()) thread_.join();
  workers_.clear();
}

Connection::Pointer Connection::open(const Settings& settings, const sdk::Host& host, Need need) {
  Pointer connection(new Connection(settings, host));
  connection->read_watermarks(Clock::now() + settings.start_timeout, need);
  connection->thread_ = std::thread(&Connection::keep_sending_requests, connection.get());
  return connection;
}

void Connection::read_watermarks(Clock::time_point deadline, Need need) {
  // Left to itself, a handle that first tries a hung broker waits a second before the next.
  launch(leaders_worker, [this, deadline] { fetch_handle_.query_leaders(deadline); });
  std::map<std::int32_t, bus::Responses::Offsets> answers;
  while (answers.empty() ||
         (need == Need::every_partition && answers.size() < watermarks_.leaders.size())) {
    const Clock::time_point next_round = Clock::now() + straggler_wait;
    watermarks_.leaders = query_handle_.query_leaders(deadline);
    const auto count = static_cast<std::int32_t>(watermarks_.leaders.size());
    bus::Requests requests;
    for (std::int32_t i = 0; i < count; ++i) {
      if (!answers.contains(i)) requests.extents.insert(i);
    }
    request_watermarks(requests, watermarks_.leaders, std::min(deadline, Clock::now() + timeout_));
    const bus::Responses responses = take_responses().value_or(bus::Responses{});
    if (responses.refusal) throw sdk::Error(*responses.refusal);
    for (const bus::Responses::Offsets& answer : responses.offsets)
      answers[answer.partition] = answer;
    answers.erase(answers.lower_bound(count), answers.end());
    if (answers.size() == watermarks_.leaders.size()) break;
    if (!answers.empty() && need == Need::some_partition) break;
    if (Clock::now() + straggler_wait >= deadline) {
      const std::lock_guard lock(mutex_);
      sdk::fail(ACKLINE_UNAVAILABLE, "no leader has answered for ",
                watermarks_.leaders.size() - answers.size(), " partitions of ",
                query_handle_.subject(), last_failure_ ? ": " : "",
                last_failure_ ? last_failure_->what() : "");
    }
    std::this_thread::sleep_until(next_round);
  }
  // Otherwise the stream could begin by reporting an outage that ended while we waited.
  workers_[leaders_worker].wait();
  for (const auto& [partition, answer] : answers) {
    watermarks_.responses.offsets.push_back(answer);
    if (need != Need::every_partition) continue;
    watermarks_.extents.push_back({std::min(answer.oldest.value_or(0), answer.edge), answer.edge});
  }
}

// New requests are merged into the pending ones, so the backlog is bounded by the partition count.
void Connection::send(const bus::Requests& requests) {
  for (const auto& [partition, offset] : requests.starts) reader_.start_reading(partition, offset);
  if (!requests.needs_request_thread()) return;
  const std::lock_guard lock(mutex_);
  pending_.sequence = requests.sequence;
  pending_.stops.insert(requests.stops.begin(), requests.stops.end());
  pending_.ends.insert(requests.ends.begin(), requests.ends.end());
  pending_.extents.insert(requests.extents.begin(), requests.extents.end());
  for (const auto& [partition, offset] : requests.records) {
    pending_.records[partition] = offset;
  }
  pending_.leaders = pending_.leaders || requests.leaders;
  changed_.notify_one();
}

std::optional<bus::Responses> Connection::take_responses() {
  if (!has_responses_.load(std::memory_order_relaxed)) return std::nullopt;
  const std::lock_guard lock(mutex_);
  has_responses_ = false;
  return std::exchange(responses_, {});
}

std::optional<bus::Sample> Connection::take_sample() {
  std::optional<bus::Sample> sample = fetch_handle_.take_sample();
  if (sample) sample->backlog = reader_.has_backlog();
  return sample;
}

void Connection::publish(const std::function<void(bus::Responses&)>& add) {
  {
    const std::lock_guard lock(mutex_);
    add(responses_);
    has_responses_ = true;
  }
  host_.wake();
}

ackline_status Connection::attempt(const std::function<void()>& job) {
  sdk::ErrorSlot error;
  const ackline_status status = sdk::guard(&error, job);
  if (status == ACKLINE_OK) return status;
  sdk::guard(nullptr, [&] {
    host_.log(ACKLINE_LOG_DEBUG, error.message);
    publish([&](bus::Responses& responses) {
      last_failure_.emplace(status, error.message);
      if (status == ACKLINE_UNAUTHENTICATED || status == ACKLINE_PERMISSION_DENIED) {
        responses.refusal = last_failure_;
      }
    });
  });
  return status;
}

// A job for a busy worker is dropped. The subscription asks again for what it still needs.
void Connection::launch(std::int32_t worker, std::function<void()> job) {
  std::future<void>& done = workers_[worker];
  if (done.valid() && done.wait_for(milliseconds(0)) != std::future_status::ready) return;
  done = std::async(std::launch::async, [this, job = std::move(job)] { attempt(job); });
}

void Connection::keep_sending_requests() {
  std::unique_lock lock(mutex_);
  for (;;) {
    changed_.wait(lock, [this] { return closing_ || pending_.needs_request_thread(); });
    if (closing_) return;
    const bus::Requests requests = std::exchange(pending_, {});
    lock.unlock();
    attempt([&] {
      for (const std::int32_t partition : requests.stops) reader_.stop_reading(partition);
      if (requests.leaders) launch(leaders_worker, [this] { request_leaders(); });
      if (!requests.records.empty())
        launch(records_worker, [this, requests] { request_records(requests); });
      if (requests.ends.empty() && requests.extents.empty()) return;
      // Queried afresh: a barrier must include a new partition, and must not trust an old leader.
      const std::vector<std::int32_t> leaders =
          query_handle_.query_leaders(Clock::now() + timeout_);
      if (leaders.size() == watermarks_.leaders.size()) {
        request_watermarks(requests, leaders, Clock::now() + timeout_);
      } else {
        publish([&](bus::Responses& responses) { responses.partition_count = leaders.size(); });
      }
    });
    lock.lock();
  }
}

void Connection::request_watermarks(const bus::Requests& requests,
                                    const std::vector<std::int32_t>& leaders,
                                    Clock::time_point deadline) {
  std::map<std::int32_t, bus::Requests> shares;
  for (std::int32_t partition = 0; partition < std::ssize(leaders); ++partition) {
    const std::int32_t leader = leaders[static_cast<std::size_t>(partition)];
    const bool both = requests.extents.contains(partition);
    if (leader < 0 || (!both && !requests.ends.contains(partition))) continue;
    bus::Requests& share = shares[leader];
    share.sequence = requests.sequence;
    share.ends.insert(partition);
    if (both) share.extents.insert(partition);
  }
  for (const auto& each : shares) {
    launch(each.first,
           [this, each, deadline] { request_from_leader(each.first, each.second, deadline); });
  }
  const Clock::time_point enough = Clock::now() + straggler_wait;
  for (const auto& [leader, share] : shares) workers_[leader].wait_until(enough);
}

void Connection::request_from_leader(std::int32_t leader, const bus::Requests& share,
                                     Clock::time_point deadline) {
  const auto oldest = query_offsets(query_handle_, share.extents, Side::oldest, deadline);
  const auto edges = query_offsets(query_handle_, share.ends, Side::edge, deadline);
  publish([&](bus::Responses& responses) {
    for (const auto& [partition, edge] : edges) {
      responses.offsets.push_back({share.sequence, partition, leader, edge});
      if (oldest.contains(partition)) responses.offsets.back().oldest = oldest.at(partition);
    }
  });
}

void Connection::request_leaders() {
  std::size_t count = 0;
  const ackline_status status =
      attempt([&] { count = fetch_handle_.query_leaders(Clock::now() + timeout_).size(); });
  if (status != ACKLINE_OK && status != ACKLINE_NOT_FOUND) return;
  publish([&](bus::Responses& responses) { responses.partition_count = count; });
}

// One at a time, since each may be in a batch that is large once unpacked.
void Connection::request_records(const bus::Requests& requests) {
  for (const auto& each : requests.records) {
    if (closing_) return;
    const ackline_status status = attempt([&] {
      const auto found =
          query_record(query_handle_, each.first, each.second, Clock::now() + timeout_);
      publish([&](bus::Responses& responses) {
        responses.rereads.push_back({requests.sequence, each.first, found});
      });
    });
    if (status == ACKLINE_OK || closing_) continue;
    query_handle_.query_leaders(Clock::now() + timeout_);  // Its leader may have been replaced.
  }
}

}  // namespace ackline::kafka
