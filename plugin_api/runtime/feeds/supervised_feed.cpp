#include "feeds/supervised_feed.hpp"

#include <fcntl.h>

#include <ackline/sdk/backoff.hpp>
#include <ackline/sdk/records.hpp>

#include "support/sha256.hpp"

namespace ackline::runtime {
namespace {

constexpr sdk::Backoff restart_backoff{100 * millisecond_ns, 5 * second_ns};
constexpr std::size_t max_barriers = 64;
constexpr std::size_t max_partitions = 65'536;

ackline_feed_schema schema_of(const FeedInstance& feed) {
  auto schema = sdk::sized<ackline_feed_schema>();
  return feed.api->schema(feed.get(), &schema) == ACKLINE_OK ? schema
                                                             : sdk::sized<ackline_feed_schema>();
}

}  // namespace

std::string schema_sha256_of(const FeedInstance& feed) {
  const std::string_view descriptors = sdk::view(schema_of(feed).descriptor_set);
  return descriptors.empty() ? "" : sha256_hex(descriptors);
}

SupervisedFeed::Metrics::Metrics(const sdk::Host& host, std::string_view feed) {
  const auto open = [&](std::int32_t kind, std::string_view name, std::string_view help) {
    return host.metric(kind, name, help, {{"feed", feed}});
  };
  delivery_ms = open(ACKLINE_METRIC_LATENCY, "og_dropcopy_delivery_latency_ms",
                     "From an execution's transact_time to its arrival");
  negative_deliveries =
      open(ACKLINE_METRIC_COUNTER, "ackline_negative_delivery_total",
           "Executions that arrived before their transact_time, as the clocks disagree");
  delivered = open(ACKLINE_METRIC_COUNTER, "ackline_feed_executions_total",
                   "Executions that this feed was first to deliver");
  duplicates = open(ACKLINE_METRIC_COUNTER, "ackline_feed_duplicates_total",
                    "Executions and cancel rejects that had been delivered already");
  healthy = open(ACKLINE_METRIC_GAUGE, "ackline_feed_healthy",
                 "1 while the feed is in contact with its source; NaN once it is removed");
  latched =
      open(ACKLINE_METRIC_GAUGE, "ackline_feed_latched", "1 while the feed waits for an operator");
  lag_records = open(ACKLINE_METRIC_GAUGE, "ackline_feed_lag_records",
                     "Records published and not yet read; -1 if the feed cannot tell");
  silence_seconds = open(ACKLINE_METRIC_GAUGE, "ackline_feed_silence_seconds",
                         "Time since the source last answered");
}

SupervisedFeed::SupervisedFeed(Services& services, const FeedSettings& settings,
                               FeedInstance instance)
    : services_(services),
      settings_(settings),
      instance_(std::move(instance)),
      optional_(instance_.table()),
      schema_(schema_of(instance_)),
      schema_sha256_(schema_sha256_of(instance_)),
      metrics_(services.host(), name()) {}

void SupervisedFeed::restore_latch(Latch latch) {
  state_ = State::latched;
  detail_ = latch.message;
  latch_ = std::move(latch);
}

void SupervisedFeed::prepare(const std::string& token) {
  if (optional_.prepare == nullptr || token == prepared_token_ || (job_ && !job_->done())) return;
  prepared_token_ = token;
  job_.emplace(services_, [this, token] { optional_.prepare(instance_.get(), sdk::str(token)); });
}

void SupervisedFeed::resume_from(std::string token) {
  token_ = std::move(token);
  stopped_offsets_ = offsets_of(token_);
}

void SupervisedFeed::restart_from(std::string token) {
  if (!running()) return;
  resume_from(std::move(token));
  state_ = State::waiting;
  retry_at_ns_ = INT64_MIN;
  health_.healthy = 0;
  troubled_partitions_.clear();
  detail_ = "it is starting again from an earlier position";
  stop_on_worker({});
}

std::vector<std::int64_t> SupervisedFeed::offsets_of(std::string_view token) const {
  if (token.empty() || !has_bus_offsets()) return {};
  const auto read = [&](std::vector<std::int64_t>& offsets) {
    return optional_.bus_offsets(instance_.get(), sdk::str(token), offsets.data(), offsets.size());
  };
  std::vector<std::int64_t> offsets;
  offsets.resize(std::min(read(offsets), max_partitions));
  return read(offsets) == offsets.size() ? offsets : std::vector<std::int64_t>();
}

std::vector<std::int64_t> SupervisedFeed::bus_offsets() const {
  return running() ? offsets_of(token()) : stopped_offsets_;
}

std::string SupervisedFeed::token_at(std::span<const std::int64_t> offsets) const {
  std::string token;
  if (running() && optional_.token_at != nullptr)
    optional_.token_at(instance_.get(), offsets.data(), offsets.size(), sdk::append_to(token));
  return token;
}

bool SupervisedFeed::advance(std::int64_t now_ns) {
  if (job_ && !job_->done()) return false;
  sdk::ErrorSlot error;
  const ackline_status status = job_ ? sdk::guard(&error, [this] { job_->check(); }) : ACKLINE_OK;
  job_.reset();
  if (state_ != State::starting) {
    if (status != ACKLINE_OK)
      services_.host().log(ACKLINE_LOG_ERROR, "feed ", name(), ": ", error.message);
    if (state_ == State::waiting && now_ns >= retry_at_ns_) {
      job_.emplace(services_, [this, token = token_] {
        sdk::ErrorSlot failure;
        failure.check(instance_.api->start(instance_.get(), sdk::str(token), &failure));
      });
      state_ = State::starting;
    }
    return false;
  }
  if (status != ACKLINE_OK) {
    ++failed_starts_;
    fail(status, error.message, now_ns);
    return false;
  }
  state_ = State::running;
  started_unix_ns_ = services_.now().unix_ns;
  if (!barriers_.empty() && has_flag(ACKLINE_FEED_HAS_BARRIER))
    instance_.api->request_barrier(instance_.get(), barriers_.back().number);
  services_.host().log(ACKLINE_LOG_INFO, "feed ", name(),
                       resumed() ? " resumed from its token" : " started at the live edge");
  check_health(now_ns);
  return true;
}

const ackline_batch* SupervisedFeed::poll(std::int64_t now_ns) {
  if (!running()) return nullptr;
  batch_ = sdk::sized<ackline_batch>();
  sdk::ErrorSlot error;
  if (const ackline_status status = instance_.api->poll(instance_.get(), now_ns, &batch_, &error);
      status != ACKLINE_OK) {
    halt(status, error.message, now_ns);
  } else if (batch_.present == 0) {
    drained_ns_ = received_ns_;
  } else if (!sdk::executions(batch_).well_formed() || !sdk::cancel_rejects(batch_).well_formed()) {
    halt(ACKLINE_DATA_LOSS, "it gave a batch with a bad pointer or stride", now_ns);
  } else {
    return &batch_;
  }
  return nullptr;
}

std::string SupervisedFeed::token() const {
  if (!running()) return token_;
  std::string token;
  instance_.api->token(instance_.get(), sdk::append_to(token));
  return token;
}

void SupervisedFeed::halt(ackline_status code, const std::string& message, std::int64_t now_ns) {
  if (!running()) return;
  // With no position, a restart begins at the live edge and would skip what came meanwhile.
  resume_from(token());
  if (token_.empty() && code != ACKLINE_DATA_LOSS && code != ACKLINE_FAILED_PRECONDITION)
    code = ACKLINE_OUT_OF_RANGE;
  std::string records;
  if (code == ACKLINE_DATA_LOSS)
    instance_.api->failed_records(instance_.get(), sdk::append_to(records));
  fail(code, message, now_ns);
  stop_on_worker(std::move(records));
}

void SupervisedFeed::fail(ackline_status code, const std::string& message, std::int64_t now_ns) {
  // A start that fails gives no token past the gap, so a retry would only fail again.
  const bool gap = code == ACKLINE_OUT_OF_RANGE && running();
  const bool latches = code == ACKLINE_DATA_LOSS || code == ACKLINE_FAILED_PRECONDITION ||
                       (code == ACKLINE_OUT_OF_RANGE && !gap);
  if (healthy() && now_ns - healthy_since_ns_ >= restart_backoff.longest_ns) failures_ = 0;
  health_.healthy = 0;
  troubled_partitions_.clear();
  unhealthy_since_ns_ = unhealthy_since_ns_.value_or(now_ns);
  state_ = State::waiting;
  detail_ = sdk::cat(sdk::status_name(code), ": ", message);
  if (latches) {
    restore_latch({code, detail_, {}});
    failure_ = {Failure::Kind::latch, detail_};
    services_.host().log(ACKLINE_LOG_ERROR, "feed ", name(),
                         " has latched until an operator retries or swaps it: ", detail_);
    return;
  }
  const std::int64_t backoff_ns = restart_backoff.after_ns(failures_++);
  retry_at_ns_ = now_ns + backoff_ns;
  failure_ = {gap ? Failure::Kind::gap : Failure::Kind::transient, detail_};
  services_.host().log(ACKLINE_LOG_WARN, "feed ", name(), " failed and will restart in ",
                       backoff_ns / millisecond_ns, " ms: ", detail_);
}

void SupervisedFeed::stop_on_worker(std::string failed_records) {
  std::string path;
  if (!failed_records.empty()) {
    path = latch_->records_file = sdk::cat(settings_.records_directory, "/latched-", name(), '-',
                                           services_.now().unix_ns / millisecond_ns, ".jsonl");
    services_.host().log(ACKLINE_LOG_ERROR, "read the records at fault with: ackline tail --file ",
                         path);
  }
  job_.emplace(services_, [this, path, records = std::move(failed_records)] {
    instance_.api->stop(instance_.get());
    if (path.empty()) return;
    const std::string what = "save the records at fault to " + path;
    FileDescriptor(open(path.c_str(), O_CREAT | O_TRUNC | O_WRONLY | O_CLOEXEC, 0600), what)
        .write_all(records, what);
  });
}

void SupervisedFeed::check_health(std::int64_t now_ns) {
  if (!running()) return;
  const bool was_healthy = healthy();
  health_ = sdk::sized<ackline_feed_health>();
  if (instance_.api->health(instance_.get(), now_ns, &health_) != ACKLINE_OK) {
    health_ = sdk::sized<ackline_feed_health>();
    health_.lag_records = -1;
    health_.detail = sdk::str("it cannot report its health");
  }
  detail_ = healthy() ? "" : sdk::view(health_.detail);
  const bool partly = !healthy() && health_.troubled_partitions != nullptr;
  troubled_partitions_.assign(
      health_.troubled_partitions,
      health_.troubled_partitions + (partly ? health_.troubled_partition_count : 0));
  if (healthy()) {
    if (!was_healthy) healthy_since_ns_ = now_ns;
    unhealthy_since_ns_.reset();
  } else {
    if (was_healthy)
      services_.host().log(ACKLINE_LOG_WARN, "feed ", name(), " is unhealthy: ", detail_);
    unhealthy_since_ns_ = unhealthy_since_ns_.value_or(now_ns);
  }
  if (has_flag(ACKLINE_FEED_HAS_BARRIER)) {
    barrier_passed_ = std::max(barrier_passed_, health_.barrier_passed);
  } else if (healthy()) {
    received_ns_ = now_ns - health_.silence_ns;
    pass_drained_barriers();
  }
  while (!barriers_.empty() && barriers_.front().number <= barrier_passed_) barriers_.pop_front();
}

// Only unbroken healthy time counts, and it must end with nothing left to read. It ends at the
// source's last message, since a dead link passes for healthy until its silence is noticed.
void SupervisedFeed::pass_drained_barriers() {
  for (const Barrier& barrier : barriers_) {
    if (drained_ns_ - std::max(barrier.requested_ns, healthy_since_ns_) >= settings_.drain_ns)
      barrier_passed_ = barrier.number;
  }
}

void SupervisedFeed::request_barrier(std::uint64_t barrier, std::int64_t now_ns) {
  if (barriers_.size() == max_barriers) barriers_.pop_back();  // The new one passes for it too.
  barriers_.push_back({barrier, now_ns});
  if (running() && has_flag(ACKLINE_FEED_HAS_BARRIER))
    instance_.api->request_barrier(instance_.get(), barrier);
}

void SupervisedFeed::record_arrival(const ackline_batch& batch, std::int64_t arrival_unix_ns) {
  for (const ackline_execution& execution : sdk::executions(batch)) {
    if (execution.transact_unix_ns > arrival_unix_ns) {
      metrics_.negative_deliveries.record(1);
    } else if (execution.transact_unix_ns >=
               started_unix_ns_) {  // A backlog is no delay of the feed's.
      metrics_.delivery_ms.record(to_ms(arrival_unix_ns - execution.transact_unix_ns));
    }
  }
}

void SupervisedFeed::record_outcome(std::size_t delivered, std::size_t duplicates) {
  delivered_ += delivered;
  duplicates_ += duplicates;
  if (delivered != 0) metrics_.delivered.record(static_cast<double>(delivered));
  if (duplicates != 0) metrics_.duplicates.record(static_cast<double>(duplicates));
}

void SupervisedFeed::record_state() const {
  metrics_.healthy.record(healthy() ? 1 : 0);
  metrics_.latched.record(latch_ ? 1 : 0);
  metrics_.lag_records.record(static_cast<double>(health_.lag_records));
  metrics_.silence_seconds.record(static_cast<double>(health_.silence_ns) / second_ns);
}

// A series cannot be deleted, and one left at its last value would keep an alert firing.
void SupervisedFeed::record_retired() const {
  metrics_.healthy.record(std::numeric_limits<double>::quiet_NaN());
  metrics_.latched.record(0);
  metrics_.lag_records.record(0);
  metrics_.silence_seconds.record(0);
}

}  // namespace ackline::runtime
