// Standing by, taking over, handing over and being replaced. docs/standby.md gives the rules.
#include "control/config_check.hpp"
#include "runtime.hpp"

namespace ackline::runtime {
namespace {

// If no standby has taken over by then, this side takes its journal back.
constexpr std::int64_t successor_wait_ns = 5 * second_ns;

void run_to_end(Steps steps) {
  while (steps.advance()) {
  }
}

}  // namespace

void Runtime::start(const ackline_runtime_options& options) {
  const bool may_wait = services_.callbacks().standby != 0;
  Standby::Update update;
  if (settings_.journal) {
    if (options.cursor.size != 0) {
      sdk::fail(ACKLINE_INVALID_ARGUMENT,
                "the journal keeps the cursor, so the host must not pass one");
    }
    standby_.emplace(services_, settings_, lock_.emplace(settings_.journal->path), may_wait);
    standby_->catch_up();
    update = standby_->poll(services_.now()).value();
  } else {
    if (may_wait)
      sdk::fail(ACKLINE_INVALID_ARGUMENT, "a standby needs a \"journal\" in its config");
    update.contents.cursor = sdk::view(options.cursor);
  }
  reloaded_ = update.contents.point.setup.reloaded;
  if (update.run || !standby_) {
    take_over(std::move(update));
  } else {
    build(update.contents, true);
    run_to_end(trading_->restore(update.contents, false));
    standby_->set_unfit(trading_->stand_by());
    standby_->note_applied(update, {});
    role_ = standby_->holds_lock() ? ACKLINE_ROLE_STANDBY : ACKLINE_ROLE_LOCAL_STANDBY;
  }
  if (role_ != ACKLINE_ROLE_LOCAL_STANDBY) outlets_.open();
  if (standby_) standby_->start();
}

void Runtime::build(const JournalContents& stored, bool stands_by) {
  drop_trading();
  trading_ =
      std::make_unique<Trading>(Trading::Shared{services_, settings_, outlets_.exporters(),
                                                counters_, stopwatch_ ? &*stopwatch_ : nullptr},
                                stored, stands_by);
  outlets_.prepare(trading_->loader(), trading_->selection().telemetry);
  if (stands_by && !trading_->can_follow()) {
    services_.host().log(ACKLINE_LOG_WARN, "chain ", trading_->selection().chain,
                         " has no drop_record, so a takeover will first load every order");
  }
}

void Runtime::drop_trading() {
  if (trading_ && trading_->orders() != nullptr) trading_->orders()->release_margin();
  trading_.reset();
}

void Runtime::stand_by(bool ticked) {
  if (journal_) return become_standby();
  if (!standby_) return;
  try {
    if (!applying_.under_way()) {
      std::optional<Standby::Update> update = standby_->poll(services_.now());
      if (update) applying_ = apply(std::move(*update));
    }
    applying_.advance();
  } catch (...) {
    close();  // A takeover has failed, so another side must be free to try.
    throw;
  }
  if (is_active()) return;
  if (handover_) follow_handover();
  if (!standby_) return;
  if (ticked && trading_ && !handover_) standby_->set_unfit(trading_->stand_by());
  role_ = standby_->holds_lock() ? ACKLINE_ROLE_STANDBY : ACKLINE_ROLE_LOCAL_STANDBY;
  if (standby_->holds_lock()) outlets_.keep_open();
}

Steps Runtime::apply(Standby::Update update) {
  const JournalContents& stored = update.contents;
  // A key that the active side has revoked, or a limit that it has lowered, must not come back.
  const bool was_reloaded = reloaded_ && *reloaded_ != stored.point.setup.reloaded;
  reloaded_ = stored.point.setup.reloaded;
  if (was_reloaded && services_.callbacks().read_config != nullptr)
    reloads_.push_back({{"reload"}, {}, 0, [](std::string_view, bool) {}});
  if (stored.is_whole && !reloads_.empty()) co_await reload_standby();
  if (update.run) {
    take_over(std::move(update));
    co_return;
  }
  std::string failure;
  try {
    if (stored.is_whole) build(stored, true);
    co_await trading_->restore(stored, false);
  } catch (const sdk::Error& error) {
    failure = sdk::cat("it cannot load what the active side runs: ", error.what());
    services_.host().log(ACKLINE_LOG_ERROR, "this standby will not take over, as ", failure);
    drop_trading();
  }
  if (trading_) standby_->set_unfit(trading_->stand_by());
  standby_->note_applied(update, std::move(failure));
}

// The whole journal is at hand, so the new config takes effect as a start's would.
Steps Runtime::reload_standby() {
  for (WaitingReload& reload : std::exchange(reloads_, {})) {
    Operation& operation = reload.operation;
    std::optional<ConfigReading> reading;
    std::optional<sdk::Error> failure;
    try {
      co_await read_for_reload(services_, settings_, operation, reading);
      co_await services_.run_on_worker([&] { check_config(reading->settings, services_); });
    } catch (const sdk::Error& error) {
      failure = error;
    }
    if (failure) {
      services_.host().log(ACKLINE_LOG_ERROR, "this standby cannot reload: ", failure->what());
      reload.respond(result_of(operation, failure->code(), failure->what()), true);
      continue;
    }
    const std::string changes =
        reading->changes.empty() ? "nothing differs" : first_few(reading->changes);
    operation.conclude(
        (operation.dry_run ? "dry run: the config passes its check; " : "reloaded; ") + changes);
    if (!operation.dry_run) {
      drop_trading();
      apply_disabled_metrics(services_, settings_, reading->settings);
      settings_ = std::move(reading->settings);
      const ackline_runtime_options& host = services_.callbacks();
      if (host.on_reload != nullptr) host.on_reload(host.context);
    }
    services_.host().log(ACKLINE_LOG_INFO, operation.message());
    reload.respond(result_of(operation, ACKLINE_OK, {}), true);
  }
}

void Runtime::take_over(Standby::Update update) {
  JournalContents& stored = update.contents;
  const bool has_stood_by = role_ != 0;
  if (!stored.is_whole && !trading_->can_follow()) {
    stored.chains = read_contents(update.run->file->database(), {}).chains;
    stored.is_whole = true;
  }
  // First, as it renews the lease.
  if (update.run) {
    auto journal = std::make_unique<Journal>(settings_, services_, std::move(*update.run),
                                             std::move(update.lease), !stored.cursor.empty());
    const std::scoped_lock lock(journal_mutex_);
    journal_ = std::move(journal);
  }
  if (stored.is_whole) build(stored, has_stood_by);
  run_to_end(trading_->restore(stored, true));
  trading_->activate(journal_.get(), std::move(stored));
  role_ = ACKLINE_ROLE_ACTIVE;
  if (has_stood_by) {
    trading_->start_feeds_now();
    outlets_.keep_open();
    expects_standby_ = true;
    gauges_.takeovers.record(1);
    services_.host().log(ACKLINE_LOG_INFO, "this side has taken over");
    services_.wake();
  }
  standby_.reset();
  for (WaitingReload& reload : std::exchange(reloads_, {}))
    request(reload.json, reload.uid, std::move(reload.respond));
}

// The rest waits for the next poll, so that the host can first drop its clients.
void Runtime::step_down() {
  if (!handover_) {
    gauges_.replaced.record(1);
    services_.host().log(ACKLINE_LOG_ERROR, "this side was replaced, and becomes a standby: ",
                         journal_->replica()->view().failure);
  }
  trading_->control().abandon();
  trading_->end_call();
  last_former_command_id_ = counters_.command_id;
  role_ = handover_ ? ACKLINE_ROLE_LOCAL_STANDBY : ACKLINE_ROLE_STANDBY;
  services_.wake();
}

void Runtime::become_standby() {
  std::optional<Standby::Yield> yield;
  if (handover_) {
    yield = {std::string(handover_->operation.result.at("standby").as_string()),
             journal_->replica() != nullptr ? journal_->replica()->epoch() : 0};
    close();  // Freeing the chains now would only hold the successor up.
    yield->until_ns = services_.worker_now().monotonic_ns + successor_wait_ns;
  } else {
    trading_->close();
    drop_trading();  // With the calls that its entry plugin has yet to make.
    const std::scoped_lock lock(journal_mutex_);
    journal_.reset();
  }
  reloaded_.reset();
  standby_.emplace(services_, settings_, *lock_, true, std::move(yield)).start();
}

void Runtime::follow_handover() {
  if (standby_->is_yielding() && !standby_->is_succeeded()) return;
  Control::Handover handover = std::exchange(handover_, std::nullopt).value();
  Operation& operation = handover.operation;
  if (!standby_->is_succeeded()) {
    const std::string cause = "the standby has not taken over";
    services_.host().log(ACKLINE_LOG_ERROR, cause, ", so this side tries to take its place again");
    drop_trading();
    operation.result.erase("message");
    operation.impact = "clients were dropped, and no side has taken orders since";
    operation.next = "read the standby's log, and see with ackline ctl status which side is active";
    return handover.respond(result_of(operation, ACKLINE_DEADLINE_EXCEEDED, cause), true);
  }
  standby_.reset();
  role_ = ACKLINE_ROLE_HANDED_OVER;
  operation.conclude("handed over: a standby is now the active side");
  services_.host().log(ACKLINE_LOG_INFO, operation.message());
  handover.respond(result_of(operation, ACKLINE_OK, {}), true);
}

// A standby can take over before the chains are freed and the feeds have stopped.
void Runtime::close() noexcept {
  applying_ = {};
  standby_.reset();
  if (trading_) trading_->close();
  sdk::guard(nullptr, [this] { outlets_.close(); });
  {
    const std::scoped_lock lock(journal_mutex_);
    journal_.reset();
  }
  if (lock_) lock_->release();
}

}  // namespace ackline::runtime
