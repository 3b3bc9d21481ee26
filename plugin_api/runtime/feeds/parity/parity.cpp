// Carries sightings from the owner thread to the ledger's worker, and the report back.
#include "feeds/parity/parity.hpp"

#include <ackline/sdk/records.hpp>
#include <boost/lockfree/spsc_queue.hpp>

#include <ackline/sdk/condition.hpp>
#include <atomic>
#include <mutex>
#include <thread>

#include "feeds/parity/parity_ledger.hpp"
#include "support/signals.hpp"

namespace ackline::runtime {
namespace {

constexpr std::size_t queue_bytes = 32 << 20;
// The worker wakes by itself, so that the owner thread makes no system call.
constexpr std::chrono::milliseconds work_interval(20);
constexpr std::int64_t no_time = std::numeric_limits<std::int64_t>::min();

}  // namespace

class Parity::State {
 public:
  State(const ackline_feed_schema& schema, const sdk::Host& host, bool threaded)
      : host_(host),
        descriptor_set_(sdk::view(schema.descriptor_set)),
        execution_type_(sdk::view(schema.execution_type)),
        cancel_reject_type_(sdk::view(schema.cancel_reject_type)),
        ledger_(host) {
    if (!threaded) {
      bind();
      return;
    }
    queue_.emplace(queue_bytes);
    publish();
    const SignalsBlocked blocked;
    worker_ = std::thread([this] { run(); });
  }

  ~State() {
    if (!worker_.joinable()) return;
    {
      const std::lock_guard lock(mutex_);
      stopping_ = true;
    }
    stop_signal_.notify_all();
    worker_.join();
  }

  template <class View>
  void observe(Side side, const View& view, std::int64_t arrival_ns) {
    encode_sighting(encoded_, side, arrival_ns, view);
    if (!queue_) return ledger_.add(encoded_);
    const std::size_t size = encoded_.size();
    encoded_.insert(0, reinterpret_cast<const char*>(&size), sizeof size);
    if (queue_->write_available() >= encoded_.size()) {
      queue_->push(encoded_.data(), encoded_.size());
      return;
    }
    Skips& skips = skips_[static_cast<std::size_t>(side)];
    skips.last_arrival_ns = arrival_ns;
    ++skips.count;
  }

  void advance(std::int64_t now_ns) {
    if (!queue_) return ledger_.expire(now_ns);
    now_ns_.store(now_ns, std::memory_order_release);
  }

  boost::json::object report() {
    if (!queue_) return ledger_.report();
    const std::lock_guard lock(mutex_);
    return published_;
  }

 private:
  struct Skips {
    std::atomic<std::uint64_t> count{0};
    std::atomic<std::int64_t> last_arrival_ns{0};
  };

  void bind() {
    if (descriptor_set_.empty()) return;
    try {
      ledger_.bind(descriptor_set_, execution_type_, cancel_reject_type_);
    } catch (const sdk::Error& failure) {
      host_.log(ACKLINE_LOG_WARN, "parity compares the flat views alone: ", failure.what());
    }
  }

  void run() {
    sdk::ErrorSlot error;
    const ackline_status status = sdk::guard(&error, [this] {
      bind();
      do {
        work();
        publish();
      } while (!wait_for_stop());
    });
    if (status != ACKLINE_OK) host_.log(ACKLINE_LOG_ERROR, "parity has stopped: ", error.message);
  }

  bool wait_for_stop() {
    std::unique_lock lock(mutex_);
    return stop_signal_.wait_for(lock, work_interval, [this] { return stopping_.load(); });
  }

  void work() {
    // Read first, so that all that arrived by then is paired before anything expires.
    const std::int64_t now_ns = now_ns_.load(std::memory_order_acquire);
    std::string sighting;
    for (std::size_t left = queue_->read_available(); left > 0 && !stopping_;) {
      std::size_t size = 0;
      left -= queue_->pop(reinterpret_cast<char*>(&size), sizeof size);
      sighting.resize(size);
      left -= queue_->pop(sighting.data(), size);
      ledger_.add(sighting);
    }
    for (const Side side : {Side::active, Side::shadow}) {
      Skips& skips = skips_[static_cast<std::size_t>(side)];
      const std::uint64_t count = skips.count.exchange(0);
      if (count > 0) ledger_.skip(side, count, skips.last_arrival_ns);
    }
    if (now_ns != no_time && !stopping_) ledger_.expire(now_ns);
  }

  void publish() {
    boost::json::object report = ledger_.report();
    const std::lock_guard lock(mutex_);
    published_.swap(report);
  }

  const sdk::Host host_;
  const std::string descriptor_set_, execution_type_, cancel_reject_type_;
  ParityLedger ledger_;
  std::string encoded_;

  std::optional<boost::lockfree::spsc_queue<char>> queue_;  // Each sighting follows its size.
  std::array<Skips, 2> skips_;
  std::atomic<std::int64_t> now_ns_{no_time};

  std::mutex mutex_;
  sdk::Condition stop_signal_;
  std::atomic<bool> stopping_{false};
  boost::json::object published_;
  std::thread worker_;
};

Parity::Parity(const ackline_feed_schema& schema, sdk::Host host, bool threaded)
    : state_(std::make_unique<State>(schema, host, threaded)) {}

Parity::~Parity() = default;

void Parity::observe(Side side, const ackline_batch& batch, std::int64_t arrival_monotonic_ns) {
  for (const ackline_execution& execution : sdk::executions(batch)) {
    state_->observe(side, execution, arrival_monotonic_ns);
  }
  for (const ackline_cancel_reject& reject : sdk::cancel_rejects(batch)) {
    state_->observe(side, reject, arrival_monotonic_ns);
  }
}

void Parity::advance(std::int64_t now_monotonic_ns) { state_->advance(now_monotonic_ns); }

boost::json::object Parity::report() const { return state_->report(); }

}  // namespace ackline::runtime
