// feed.h's rules for each status of start and poll.
#include "feed_run.hpp"

#include <ackline/sdk/records.hpp>

#include <thread>

namespace ackline::validate {
namespace {

using namespace std::chrono_literals;

constexpr auto retry_pause = 100ms;
constexpr auto quiet_end = 200ms;

bool is_transient(ackline_status status) {
  return status != ACKLINE_OUT_OF_RANGE && status != ACKLINE_DATA_LOSS &&
         status != ACKLINE_FAILED_PRECONDITION;
}

}  // namespace

FeedRun::FeedRun(const Subject& subject, Tally& tally, std::chrono::milliseconds patience, int gaps)
    : feed_(subject), tally_(tally), patience_(patience), gaps_left_(gaps) {}

void FeedRun::start(const std::string& token) {
  for (const auto give_up = Clock::now() + patience_;; std::this_thread::sleep_for(retry_pause)) {
    sdk::ErrorSlot error;
    const ackline_status status = feed_.starting(token)(&error);
    if (status == ACKLINE_OK) break;
    require(is_transient(status) && Clock::now() < give_up, "start failed with ",
            sdk::status_name(status), ": ", error.message);
  }
  if (marks_.empty()) progress_at_ = Clock::now();
  add_mark();
  if (barrier_ != 0) feed_.api.request_barrier(feed_.handle, barrier_);
}

void FeedRun::restart() {
  feed_.api.stop(feed_.handle);
  start(feed_.token());
}

void FeedRun::add_mark() {
  Mark mark{feed_.token(), tally_.delivered().size()};
  if (marks_.empty() || marks_.back().token != mark.token || marks_.back().count != mark.count) {
    marks_.push_back(std::move(mark));
  }
}

void FeedRun::recover(ackline_status status, std::string_view message) {
  trouble_ = sdk::cat("poll failed with ", sdk::status_name(status), ": ", message);
  require(is_transient(status) || (status == ACKLINE_OUT_OF_RANGE && gaps_left_-- > 0), trouble_);
  std::this_thread::sleep_for(retry_pause);
  restart();
}

void FeedRun::turn() {
  auto batch = sdk::sized<ackline_batch>();
  sdk::ErrorSlot error;
  const ackline_status status = feed_.polling(&batch)(&error);
  if (status != ACKLINE_OK) return recover(status, error.message);
  if (batch.present == 0) return std::this_thread::sleep_for(2ms);
  require_well_formed(batch);
  for (const ackline_execution& execution : sdk::executions(batch)) tally_.add(execution);
  for (const ackline_cancel_reject& reject : sdk::cancel_rejects(batch)) tally_.add(reject);
  add_mark();
  if (batch.execution_count + batch.cancel_reject_count == 0) return;
  progress_at_ = Clock::now();
  trouble_.clear();
}

void FeedRun::require_progress() const {
  if (Clock::now() < progress_at_ + patience_) return;
  const std::string wait = sdk::cat("within ", patience_.count(), " ms of the last delivery",
                                    trouble_.empty() ? "" : sdk::cat(" (", trouble_, ')'));
  tally_.require_complete(wait);
  require(false, "its barrier did not pass ", wait);
}

void FeedRun::read_until(std::size_t count) {
  for (; tally_.delivered().size() < count; turn()) require_progress();
}

bool FeedRun::has_passed_barrier() const {
  auto health = sdk::sized<ackline_feed_health>();
  return feed_.api.health(feed_.handle, sdk::monotonic_ns(), &health) == ACKLINE_OK &&
         health.barrier_passed >= barrier_;
}

void FeedRun::finish() {
  progress_at_ = Clock::now();
  if ((feed_.api.flags & ACKLINE_FEED_HAS_BARRIER) != 0) {
    feed_.api.request_barrier(feed_.handle, ++barrier_);
    for (; !has_passed_barrier(); turn()) require_progress();
    tally_.require_complete("before its barrier passed");
  }
  for (; !tally_.is_complete(); turn()) require_progress();
  for (const auto end = Clock::now() + quiet_end; Clock::now() < end;) turn();
}

}  // namespace ackline::validate
