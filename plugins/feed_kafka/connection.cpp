// The survey thread, and a shutdown that cannot hang its caller.
#include "feed_kafka/connection.hpp"

#include <future>

namespace ackline::kafka {
namespace {

using namespace std::chrono_literals;

constexpr auto survey_interval = 250ms;
constexpr auto close_timeout = 3s;

std::int64_t monotonic_ns() {
  return std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
}

}  // namespace

Connection::Connection(const Settings& settings, const sdk::Host& host)
    : host_(host),
      timeout_(settings.stale_after),
      surveyor_(settings, host_),
      reader_(settings, host_) {}

Connection::~Connection() {
  {
    const std::lock_guard lock(mutex_);
    closing_ = true;
  }
  changed_.notify_one();
  if (thread_.joinable()) thread_.join();
}

Connection::Pointer Connection::open(const Settings& settings, const sdk::Host& host) {
  Pointer connection(new Connection(settings, host));
  connection->latest_.extents = connection->surveyor_.query_extents(settings.start_timeout);
  connection->is_same_log(connection->latest_.extents);  // Sets the anchor.
  connection->latest_.answered_monotonic_ns = monotonic_ns();
  connection->taken_ = connection->latest_;
  connection->thread_ = std::thread(&Connection::keep_surveying, connection.get());
  return connection;
}

void Connection::Close::operator()(Connection* connection) const noexcept {
  connection->host_.mute();
  sdk::guard(nullptr, [connection] {
    std::packaged_task<void()> close([connection] { delete connection; });
    const std::future<void> closed = close.get_future();
    std::thread thread(std::move(close));
    if (closed.wait_for(close_timeout) == std::future_status::ready) {
      thread.join();
    } else {
      thread.detach();  // The module is never unmapped.
    }
  });
}

const Connection::Survey& Connection::survey() {
  if (fresh_.load(std::memory_order_relaxed)) {
    const std::lock_guard lock(mutex_);
    fresh_ = false;
    taken_ = latest_;
  }
  return taken_;
}

std::uint64_t Connection::ask() {
  const std::lock_guard lock(mutex_);
  changed_.notify_one();
  return ++asked_;
}

// This librdkafka gives no topic id. But within one log no partition's end moves back, and nor does
// the offset at which a given moment falls, whatever the clocks say. In a log made since that
// moment, it falls at the start.
bool Connection::is_same_log(const std::vector<bus::Extent>& extents) {
  const std::size_t count = std::min(extents.size(), anchor_.edges.size());
  bool moved = extents.size() != anchor_.edges.size();
  if (count > 0) {
    const std::vector<std::int64_t> found =
        surveyor_.query_offsets_at(count, anchor_.unix_ms, timeout_);
    for (std::size_t i = 0; i < count; ++i) {
      if (extents[i].edge < anchor_.edges[i] || (found[i] >= 0 && found[i] < anchor_.offsets[i])) {
        return false;
      }
      moved = moved || extents[i].edge != anchor_.edges[i];
    }
  }
  if (!moved) return true;
  Anchor next;
  next.unix_ms = std::chrono::system_clock::now().time_since_epoch() / 1ms + 1;
  next.offsets = surveyor_.query_offsets_at(extents.size(), next.unix_ms, timeout_);
  for (std::size_t i = 0; i < extents.size(); ++i) {
    next.edges.push_back(extents[i].edge);
    if (next.offsets[i] < 0) next.offsets[i] = extents[i].edge;
  }
  anchor_ = std::move(next);
  return true;
}

void Connection::keep_surveying() {
  std::unique_lock lock(mutex_);
  for (std::uint64_t ticket = 0;;) {
    changed_.wait_for(lock, survey_interval, [&] { return closing_ || asked_ != ticket; });
    if (closing_) return;
    ticket = asked_;
    lock.unlock();
    std::vector<bus::Extent> extents;
    sdk::ErrorSlot error;
    bool same_log = true;
    sdk::guard(&error, [&] {
      extents = surveyor_.query_extents(timeout_);
      same_log = is_same_log(extents);
    });
    lock.lock();
    const bool log_changed = latest_.log_changed || !same_log || error.code == ACKLINE_NOT_FOUND;
    const bool awaited = latest_.ticket != ticket;
    if (error.code == ACKLINE_OK) {
      latest_ = {std::move(extents), latest_.number + 1, ticket, monotonic_ns(), std::nullopt};
    } else {
      latest_.failure.emplace(error.code, error.message);
    }
    latest_.log_changed = log_changed;
    fresh_ = true;
    if (!awaited) continue;
    lock.unlock();
    host_.wake();
    lock.lock();
  }
}

}  // namespace ackline::kafka
