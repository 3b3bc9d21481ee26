// The survey on opening, and the errand thread.
#include "feed_kafka/connection.hpp"

#include "feed_kafka/closing.hpp"
#include "feed_kafka/queries.hpp"

namespace ackline::kafka {
namespace {

using std::chrono::milliseconds;

// How long the leaders who have answered are kept waiting for one who has not.
constexpr milliseconds straggler_wait{200};

// Health rests on the first, and the finding of a new partition on the second.
const Properties& reading_properties() {
  static const Properties properties{{"statistics.interval.ms", "250"},
                                     {"topic.metadata.refresh.interval.ms", "5000"}};
  return properties;
}

// It fetches one batch at a time, and never waits for a new one. It asks for leaders as needed.
const Properties& asking_properties() {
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
      asking_(settings, asking_properties(), host_),
      reading_(settings, reading_properties(), host_),
      reader_(reading_, &host_) {}

Connection::~Connection() {
  {
    const std::lock_guard lock(mutex_);
    closing_ = true;
  }
  changed_.notify_one();
  if (thread_.joinable()) thread_.join();
  lanes_.clear();
}

Connection::Pointer Connection::open(const Settings& settings, const sdk::Host& host, Need need) {
  Pointer connection(new Connection(settings, host));
  connection->make_survey(Clock::now() + settings.start_timeout, need);
  connection->thread_ = std::thread(&Connection::keep_running_errands, connection.get());
  return connection;
}

void Connection::make_survey(Clock::time_point deadline, Need need) {
  // Left to itself, a handle that first tries a hung broker waits a second before the next.
  launch(leaders_lane, [this, deadline] { reading_.query_leaders(deadline); });
  std::map<std::int32_t, bus::News::Offsets> answers;
  while (answers.empty() ||
         (need == Need::every_partition && answers.size() < survey_.leaders.size())) {
    const Clock::time_point next_round = Clock::now() + straggler_wait;
    survey_.leaders = asking_.query_leaders(deadline);
    const auto count = static_cast<std::int32_t>(survey_.leaders.size());
    bus::Errands errands;
    for (std::int32_t i = 0; i < count; ++i) {
      if (!answers.contains(i)) errands.extents.insert(i);
    }
    ask_offsets(errands, survey_.leaders, std::min(deadline, Clock::now() + timeout_));
    const bus::News news = take_news().value_or(bus::News{});
    if (news.refusal) throw sdk::Error(*news.refusal);
    for (const bus::News::Offsets& answer : news.offsets) answers[answer.partition] = answer;
    answers.erase(answers.lower_bound(count), answers.end());
    if (answers.size() == survey_.leaders.size()) break;
    if (!answers.empty() && need == Need::some_partition) break;
    if (Clock::now() + straggler_wait >= deadline) {
      const std::lock_guard lock(mutex_);
      sdk::fail(ACKLINE_UNAVAILABLE, "no leader has answered for ",
                survey_.leaders.size() - answers.size(), " partitions of ", asking_.subject(),
                last_failure_ ? ": " : "", last_failure_ ? last_failure_->what() : "");
    }
    std::this_thread::sleep_until(next_round);
  }
  // Or the stream could begin by reporting an outage that ended during the survey.
  lanes_[leaders_lane].wait();
  for (const auto& [partition, answer] : answers) {
    survey_.news.offsets.push_back(answer);
    if (need != Need::every_partition) continue;
    survey_.extents.push_back({std::min(answer.oldest.value_or(0), answer.edge), answer.edge});
  }
}

void Connection::Close::operator()(Connection* connection) const noexcept {
  connection->host_.mute();
  delete_in_bounded_time([connection] { delete connection; });
}

// What waits is merged with what comes, so it is bounded by the number of partitions.
void Connection::run(const bus::Errands& errands) {
  for (const auto& [partition, offset] : errands.starts) reader_.start_reading(partition, offset);
  if (!errands.has_questions()) return;
  const std::lock_guard lock(mutex_);
  pending_.ticket = errands.ticket;
  pending_.stops.insert(errands.stops.begin(), errands.stops.end());
  pending_.ends.insert(errands.ends.begin(), errands.ends.end());
  pending_.extents.insert(errands.extents.begin(), errands.extents.end());
  for (const auto& [partition, offset] : errands.records) {
    pending_.records[partition] = offset;
  }
  pending_.leaders = pending_.leaders || errands.leaders;
  changed_.notify_one();
}

std::optional<bus::News> Connection::take_news() {
  if (!has_news_.load(std::memory_order_relaxed)) return std::nullopt;
  const std::lock_guard lock(mutex_);
  has_news_ = false;
  return std::exchange(news_, {});
}

std::optional<bus::Sample> Connection::take_sample() {
  std::optional<bus::Sample> sample = reading_.take_sample();
  if (sample) sample->backlog = reader_.has_backlog();
  return sample;
}

void Connection::publish(const std::function<void(bus::News&)>& add) {
  {
    const std::lock_guard lock(mutex_);
    add(news_);
    has_news_ = true;
  }
  host_.wake();
}

ackline_status Connection::attempt(const std::function<void()>& job) {
  sdk::ErrorSlot error;
  const ackline_status status = sdk::guard(&error, job);
  if (status == ACKLINE_OK) return status;
  sdk::guard(nullptr, [&] {
    host_.log(ACKLINE_LOG_DEBUG, error.message);
    publish([&](bus::News& news) {
      last_failure_.emplace(status, error.message);
      if (status == ACKLINE_UNAUTHENTICATED || status == ACKLINE_PERMISSION_DENIED) {
        news.refusal = last_failure_;
      }
    });
  });
  return status;
}

// A job for a busy lane is dropped. The subscription asks again for what it still needs.
void Connection::launch(std::int32_t lane, std::function<void()> job) {
  std::future<void>& done = lanes_[lane];
  if (done.valid() && done.wait_for(milliseconds(0)) != std::future_status::ready) return;
  done = std::async(std::launch::async, [this, job = std::move(job)] { attempt(job); });
}

void Connection::keep_running_errands() {
  std::unique_lock lock(mutex_);
  for (;;) {
    changed_.wait(lock, [this] { return closing_ || pending_.has_questions(); });
    if (closing_) return;
    const bus::Errands errands = std::exchange(pending_, {});
    lock.unlock();
    attempt([&] {
      for (const std::int32_t partition : errands.stops) reader_.stop_reading(partition);
      if (errands.leaders) launch(leaders_lane, [this] { ask_leaders(); });
      if (!errands.records.empty()) launch(records_lane, [this, errands] { ask_records(errands); });
      if (errands.ends.empty() && errands.extents.empty()) return;
      // Asked afresh, since a barrier must cover a new partition, and not trust an old leader.
      const std::vector<std::int32_t> leaders = asking_.query_leaders(Clock::now() + timeout_);
      if (leaders.size() == survey_.leaders.size()) {
        ask_offsets(errands, leaders, Clock::now() + timeout_);
      } else {
        publish([&](bus::News& news) { news.partition_count = leaders.size(); });
      }
    });
    lock.lock();
  }
}

void Connection::ask_offsets(const bus::Errands& errands, const std::vector<std::int32_t>& leaders,
                             Clock::time_point deadline) {
  std::map<std::int32_t, bus::Errands> shares;
  for (std::int32_t partition = 0; partition < std::ssize(leaders); ++partition) {
    const std::int32_t leader = leaders[static_cast<std::size_t>(partition)];
    const bool whole = errands.extents.contains(partition);
    if (leader < 0 || (!whole && !errands.ends.contains(partition))) continue;
    bus::Errands& share = shares[leader];
    share.ticket = errands.ticket;
    share.ends.insert(partition);
    if (whole) share.extents.insert(partition);
  }
  for (const auto& each : shares) {
    launch(each.first, [this, each, deadline] { ask_leader(each.first, each.second, deadline); });
  }
  const Clock::time_point enough = Clock::now() + straggler_wait;
  for (const auto& [leader, share] : shares) lanes_[leader].wait_until(enough);
}

void Connection::ask_leader(std::int32_t leader, const bus::Errands& share,
                            Clock::time_point deadline) {
  const auto oldest = query_offsets(asking_, share.extents, Side::oldest, deadline);
  const auto edges = query_offsets(asking_, share.ends, Side::edge, deadline);
  publish([&](bus::News& news) {
    for (const auto& [partition, edge] : edges) {
      news.offsets.push_back({share.ticket, partition, leader, edge});
      if (oldest.contains(partition)) news.offsets.back().oldest = oldest.at(partition);
    }
  });
}

void Connection::ask_leaders() {
  std::size_t count = 0;
  const ackline_status status =
      attempt([&] { count = reading_.query_leaders(Clock::now() + timeout_).size(); });
  if (status != ACKLINE_OK && status != ACKLINE_NOT_FOUND) return;
  publish([&](bus::News& news) { news.partition_count = count; });
}

// One at a time, since each may be in a batch that is large once unpacked.
void Connection::ask_records(const bus::Errands& errands) {
  for (const auto& each : errands.records) {
    if (closing_) return;
    const ackline_status status = attempt([&] {
      const auto found = query_record(asking_, each.first, each.second, Clock::now() + timeout_);
      publish([&](bus::News& news) {
        news.sightings.push_back({errands.ticket, each.first, found});
      });
    });
    if (status == ACKLINE_OK || closing_) continue;
    asking_.query_leaders(Clock::now() + timeout_);  // Its leader may have been replaced.
  }
}

}  // namespace ackline::kafka
