#include "runtime.hpp"

namespace ackline::runtime {

using sdk::cat;

// Each is kept whole, in memory and in the journal.
constexpr std::size_t max_ended_ahead_of_feed = 1'000'000;

Runtime::Runtime(const ackline_runtime_options& options, Settings read)
    : settings(std::move(read)),
      services(options, settings.threaded),
      loader(settings.plugins, services.for_plugins()),
      feeds(services, settings.feeds, *this) {
  const sdk::Host& host = services.host();
  for (const std::string& name : settings.disabled_metrics) services.recorder().enable(name, false);
  ready_ = host.metric(ACKLINE_METRIC_GAUGE, "ackline_ready",
                       "1 while a feed delivers and orders are taken");

  JournalContents stored;
  if (settings.journal) {
    if (options.cursor.size != 0)
      sdk::fail(ACKLINE_INVALID_ARGUMENT,
                "the journal keeps the cursor, so the host must not pass one");
    journal = std::make_unique<Journal>(*settings.journal, services, stored);
    journal_healthy_ = host.metric(ACKLINE_METRIC_GAUGE, "ackline_journal_healthy",
                                   "1 while the journal can write");
    counters.sequence = stored.last_sequence;
    unconfirmed_events_ = std::move(stored.unconfirmed_events);
    cursor_keeper_.emplace(*journal, options.confirms != 0,
                           unconfirmed_events_.empty() ? stored.last_sequence : 0);
  } else {
    stored.cursor = sdk::view(options.cursor);
  }

  const Selection selection = choose_selection(stored.selection);
  start_feeds(selection, decode_cursor(stored.cursor), stored.latches);
  // Left in the journal, one would stop its feed at a later start, long after its cause.
  for (const auto& [name, latch] : stored.latches) journal->put_latch(name, std::nullopt);
  if (!selection.chain.empty()) {
    desk.emplace(services, settings.orders, journal.get(), counters, feeds,
                 std::make_unique<HostedChain>(loader, selection.chain));
    desk->restore(stored);
    recovery.emplace(services, settings.orders, *desk, feeds, journal.get(), stored);
  } else if (!stored.chains.empty()) {
    sdk::fail(ACKLINE_FAILED_PRECONDITION,
              "the journal holds orders, and with no \"chain\" its cursor would pass their fills");
  }
  Exporters::List started;
  for (const std::string& name : selection.telemetry) {
    started.emplace_back(std::make_shared<Exporter>(loader.exporter(name)))->start();
  }
  exporters.set(std::move(started));
  if (journal) journal->seal();
  services.doorbell().ring();
}

Runtime::~Runtime() {
  if (cursor_keeper_) sdk::guard(nullptr, [this] { save_cursor(true); });
}

void Runtime::save_cursor(bool tick) {
  if (!recovery || recovery->held() == 0) cursor_keeper_->follow(feeds, counters.sequence, tick);
}

Selection Runtime::choose_selection(const std::string& stored) {
  selection_detail = "the config names the plugins";
  if (stored.empty()) return settings.selection;
  const std::optional<Selection> swapped = decode_selection(stored, settings.fingerprint);
  if (!swapped) {
    selection_detail = "the config or the environment has changed since the last swap, so it wins";
    journal->put_selection({});  // Or the old swap would come back with the old config.
    return settings.selection;
  }
  selection_from_journal = *swapped != settings.selection;
  if (selection_from_journal)
    selection_detail = "a swap outlasted the restart, as the config has not changed";
  return *swapped;
}

// Leaves the latches of feeds that do not run.
void Runtime::start_feeds(const Selection& selection, const Cursor& cursor,
                          std::map<std::string, Latch>& latches) {
  if (selection.feeds.empty()) {
    if (!cursor.token.empty())
      feeds.gap_at_start("a feed added while running does not resume from the stored position");
    return;
  }
  const auto add = [&](const std::string& name, Role role) {
    std::unique_ptr<SupervisedFeed> feed = feeds.supervise(loader.feed(name));
    if (const auto latch = latches.extract(name)) {
      feed->restore_latch(latch.mapped());
      services.host().log(ACKLINE_LOG_ERROR, "feed ", name,
                          " is still latched: ", latch.mapped().message);
    }
    return feeds.add(std::move(feed), role);
  };
  std::vector<std::string> names = selection.feeds;
  const auto owner = cursor.feed.empty() ? names.begin() : std::ranges::find(names, cursor.feed);
  std::string lost;
  if (owner != names.end()) {
    std::iter_swap(owner, names.begin());
  } else {
    // Tokens do not translate, so only the feed that made this one can tell what came since.
    sdk::ErrorSlot error;
    if (sdk::guard(&error, [&] { add(cursor.feed, Role::active); }) == ACKLINE_OK) {
      feeds.restore(cursor);
      unreached_selection = selection;
      add(names.front(), Role::active);
      return;
    }
    lost = cat("the stored position is feed ", cursor.feed,
               "'s, which cannot be loaded: ", error.message);
  }
  add(names.front(), Role::active);
  if (lost.empty()) {
    feeds.restore(cursor);
  } else {
    feeds.gap_at_start(lost);
  }
  if (names.size() > 1) add(names.back(), Role::active);
  if (!selection.shadow.empty()) add(selection.shadow, Role::shadow);
}

void Runtime::poll(std::uint32_t max_batches) {
  repeat_unconfirmed();
  const std::int64_t now_ns = services.now().monotonic_ns;
  // Half the period, so that a timer a little early still counts.
  ticked_ = now_ns - ticked_ns_ >= tick_ns / 2;
  if (ticked_) ticked_ns_ = now_ns;

  if (journal) journal->poll();
  if (desk) desk->advance();
  feeds.poll(journal && journal->backed_up() ? 0 : max_batches, ticked_);
  if (recovery) {
    recovery->poll(ticked_);
    count_silent_loss();
    if (ticked_) desk->tick();
    desk->advance();
    report_chain_latch();
  }
  if (!ticked_) return;
  services.recorder().advance(system_time().monotonic_ns);
  services.reap_discarded();
  ready_.record(why_not_ready().empty() ? 1 : 0);
  if (journal) journal_healthy_.record(journal->healthy() ? 1 : 0);
}

// The chains have moved past these, so a replay of the feed would not give them again.
void Runtime::repeat_unconfirmed() {
  const ackline_runtime_options& host = services.callbacks();
  for (const std::string& bytes : std::exchange(unconfirmed_events_, {})) {
    const DecodedEvent stored(bytes);
    if (host.on_event != nullptr) host.on_event(host.context, &stored.event);
  }
}

void Runtime::end_call() {
  if (!journal) return;
  save_cursor(std::exchange(ticked_, false));
  journal->seal();
}

void Runtime::on_batch(const ackline_batch& batch, std::int64_t arrival_monotonic_ns) {
  const ackline_runtime_options& host = services.callbacks();
  if (host.on_batch != nullptr) host.on_batch(host.context, &batch, ++counters.sequence);
  if (recovery) recovery->offer(batch, arrival_monotonic_ns);
}

// A total is restated when fills were lost in silence and cannot be fetched, or after a bust.
void Runtime::count_silent_loss() {
  if (desk->take_restated() && !resyncing_gap_) {
    feeds.count_gap("an order has filled more or less than the feed told", Remedy::resync);
  }
  resyncing_gap_ = resyncing_gap_ && !recovery->why_not_ready().empty();
}

// As a gap too, since a host with no journal keeps the cursor itself.
void Runtime::report_chain_latch() {
  if (desk->latch().code == ACKLINE_OK || chain_latch_reported_) return;
  feeds.count_gap(
      cat("an output of chain ", desk->chain().module().name,
          " was lost, so new orders are refused until a restart: ", desk->latch().message),
      Remedy::resync);
  chain_latch_reported_ = true;
}

void Runtime::on_gap(const std::string& cause, Remedy remedy,
                     std::optional<std::int64_t> lost_unix_ns) {
  resyncing_gap_ = true;
  ++counters.sequence;  // A host that confirms is told again until it has confirmed what follows.
  const ackline_runtime_options& host = services.callbacks();
  if (host.on_gap != nullptr) host.on_gap(host.context, sdk::str(cause));
  if (recovery) return recovery->on_gap(remedy, lost_unix_ns);
  feeds.close_gaps(false);
}

void Runtime::on_doubt(std::string_view cause) {
  resyncing_gap_ = false;  // What is found lost from now on may be a loss of its own.
  services.host().log(ACKLINE_LOG_INFO, cause,
                      recovery ? "; checking open orders against a snapshot" : "");
  if (recovery) recovery->on_doubt();
}

void Runtime::on_latch(const std::string& feed, const std::optional<Latch>& latch) {
  if (!journal) return;
  journal->put_latch(feed, latch);
  journal->expedite();
}

Desk& Runtime::need_desk() {
  if (!desk) sdk::fail(ACKLINE_FAILED_PRECONDITION, "the config names no \"chain\"");
  return *desk;
}

ackline_status Runtime::submit(const ackline_request& request, ackline_error* error) {
  repeat_unconfirmed();
  std::string_view not_ready = why_not_ready();
  if (not_ready.empty() && recovery && recovery->owes_snapshot(sdk::view(request.account)))
    not_ready = "the account's open orders are being squared with the exchange";
  const ackline_status status = need_desk().submit(request, not_ready, error);
  desk->advance();
  return status;
}

void Runtime::complete(const ackline_completion& completion) {
  if (!need_desk().complete(completion)) recovery->complete(completion);
  desk->advance();
}

void Runtime::confirm(std::uint64_t sequence) {
  if (sequence > counters.sequence)
    sdk::fail(ACKLINE_INVALID_ARGUMENT, "sequence ", sequence, " has not been given yet");
  if (cursor_keeper_) cursor_keeper_->confirm(sequence);
}

const std::string& Runtime::why_not_ready() {
  const SupervisedFeed* const leader = feeds.leader();
  const auto because = [this](std::string summary, std::string_view cause) {
    not_ready_detail_ = cause.empty() ? summary : cat(summary, ": ", cause);
    not_ready_ = std::move(summary);
  };
  not_ready_.clear();
  not_ready_detail_.clear();
  if (desk && desk->latch().code != ACKLINE_OK) {
    because("the order chain is latched until a restart", desk->latch().message);
  } else if (leader != nullptr && !(desk ? feeds.serving() : feeds.healthy())) {
    because(cat("feed ", leader->name(), leader->latch() ? " is latched" : " is not healthy"),
            leader->detail());
  } else if (journal && !journal->healthy()) {
    because("the journal cannot write", journal->failure());
  } else if (journal && journal->backed_up()) {
    because("the journal is far behind", {});
  } else if (recovery && !recovery->why_not_ready().empty()) {
    because(std::string(recovery->why_not_ready()), recovery->failure());
  } else if (desk && desk->ended().awaited_count() >= max_ended_ahead_of_feed) {
    because("the feed is far behind what searches have shown", {});
  }
  return not_ready_;
}

ackline_health Runtime::health() {
  const SupervisedFeed* const leader = feeds.leader();
  auto health = sdk::sized<ackline_health>();
  health.feed_healthy = feeds.healthy();
  health.ready = why_not_ready().empty();
  health.detail = sdk::str(not_ready_detail_);
  health.summary = sdk::str(not_ready_);
  if (desk) {
    health.latch = desk->latch().code;
    health.cancels_standing = desk->standing().count();
  }
  if (leader != nullptr && leader->latch()) health.latch = leader->latch()->code;
  return health;
}

std::string Runtime::cursor() const {
  std::optional<Cursor> position = feeds.cursor();
  if (!position) return {};
  const std::vector<std::string>& configured = settings.selection.feeds;
  if (position->marks.empty() && !configured.empty() && position->feed == configured.front())
    position->feed.clear();
  return encode(*position);
}

Selection Runtime::running_selection() const {
  Selection selection;
  for (const Slot slot : feeds.slots()) {
    const std::string& name = feeds[slot].feed->name();
    if (feeds[slot].role == Role::shadow) {
      selection.shadow = name;
    } else {
      selection.feeds.push_back(name);
    }
  }
  if (desk) selection.chain = desk->chain().module().name;
  for (const std::shared_ptr<Exporter>& exporter : exporters.list())
    selection.telemetry.push_back(exporter->module().name);
  return selection;
}

Journal::Ticket Runtime::save_selection() {
  const Selection selection = running_selection();
  selection_from_journal = journal && selection != settings.selection;
  selection_detail =
      selection == settings.selection ? "the config names the plugins"
      : journal
          ? "a swap has changed the plugins, and outlasts a restart unless the config changes"
          : "a swap has changed the plugins; with no journal, a restart goes back to the config";
  if (!journal) return 0;
  journal->put_selection(encode_selection(selection, settings.fingerprint));
  return journal->expedite();
}

}  // namespace ackline::runtime
