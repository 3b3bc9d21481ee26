// The reading thread, and what each of the exchange's statuses means to a supervisor.
#include "feed_dropcopy/subscription.hpp"

#include <ackline/sdk/clock.hpp>

namespace ackline::dropcopy {
namespace {

constexpr std::size_t max_queued_bytes = std::size_t{128} << 20;
constexpr std::int64_t not_listening = INT64_MAX;

sdk::Error for_supervisor(const sdk::Error& error) {
  const std::string_view text = error.what();
  // The same code can mean a rate limit, which passes. An oversized message would only come again.
  if (error.code() == ACKLINE_RESOURCE_EXHAUSTED &&
      text.find("larger than max") != std::string_view::npos) {
    return {ACKLINE_DATA_LOSS, sdk::cat(text, "; raise max_message_bytes")};
  }
  const bool refused = error.code() == ACKLINE_INVALID_ARGUMENT;
  return {refused ? ACKLINE_FAILED_PRECONDITION : error.code(), error.what()};
}

}  // namespace

Subscription::Subscription(const Settings& settings, Protocol& protocol, const sdk::Host& host,
                           std::string_view exchange_token)
    : settings_(settings),
      protocol_(protocol),
      host_(host),
      call_(settings, protocol.method_path(), protocol.begin(settings.symbols, exchange_token)) {
  if (std::optional<Batch> first = read(settings.start_timeout)) {
    if (first->executions.empty() && first->cancel_rejects.empty()) {
      opening_token_ = first->exchange_token;
    }
    queued_bytes_ = first->bytes;
    queue_.push_back(std::move(*first));
  }
  thread_ = std::thread(&Subscription::keep_reading, this);
}

Subscription::~Subscription() {
  {
    const std::lock_guard lock(mutex_);
    closing_ = true;
  }
  room_.notify_one();
  call_.cancel();
  thread_.join();
}

std::optional<Batch> Subscription::read(std::chrono::milliseconds timeout) {
  try {
    std::string response = call_.read(timeout);
    received_monotonic_ns_ = sdk::monotonic_ns();
    return protocol_.add(std::move(response));
  } catch (const sdk::Error& error) {
    throw for_supervisor(error);
  }
}

void Subscription::keep_reading() {
  sdk::ErrorSlot error;
  sdk::guard(&error, [this] {
    for (;;) {
      if (std::optional<Batch> batch = read(settings_.idle_timeout)) push(std::move(*batch));
    }
  });
  {
    const std::lock_guard lock(mutex_);
    failure_.emplace(error.code, error.message);
  }
  host_.wake();
}

void Subscription::push(Batch batch) {
  std::unique_lock lock(mutex_);
  if (!queue_.empty() && queued_bytes_ + batch.bytes > max_queued_bytes) {
    received_monotonic_ns_ = not_listening;
    room_.wait(lock, [this] { return closing_ || queued_bytes_ <= max_queued_bytes / 2; });
    received_monotonic_ns_ = sdk::monotonic_ns();
  }
  queued_bytes_ += batch.bytes;
  queue_.push_back(std::move(batch));
  const bool was_empty = queue_.size() == 1;
  lock.unlock();
  if (was_empty) host_.wake();
}

std::optional<Batch> Subscription::take() {
  const std::lock_guard lock(mutex_);
  if (queue_.empty()) {
    if (failure_) throw sdk::Error(*failure_);
    return std::nullopt;
  }
  Batch batch = std::move(queue_.front());
  queue_.pop_front();
  queued_bytes_ -= batch.bytes;
  room_.notify_one();
  return batch;
}

std::int64_t Subscription::silence_ns(std::int64_t now_monotonic_ns) const noexcept {
  const std::int64_t received_ns = received_monotonic_ns_;
  return received_ns < now_monotonic_ns ? now_monotonic_ns - received_ns : 0;
}

}  // namespace ackline::dropcopy
