// A crash copies the journal's files as they stand. The restart opens that copy, so nothing that
// the old runtime did afterwards survives, its orderly shutdown included.
#include "host.hpp"

#include <bit>

#include "journal/log_ring.hpp"
#include "journal/sqlite.hpp"

namespace ackline::simulation {

namespace fs = std::filesystem;

Host::Host(Timeline& timeline, OrderEntry& order_entry, Ledger& ledger, const std::string& config,
           fs::path directory)
    : timeline_(timeline),
      order_entry_(order_entry),
      ledger_(ledger),
      config_(timeline, config),
      directory_(std::move(directory)) {
  fs::remove_all(directory_);
  fs::create_directories(directory_ / "journal");
  disk_.tracks_syncs = timeline.chance(40);
  if (!timeline.chance(50)) return;
  EntrySource& source =
      entry_.emplace(timeline, order_entry, ledger, [this] { return survives(); });
  boost::json::object& keys = config_.keys();
  keys["entry"] = "scripted";
  keys["plugins"].as_object()["entry_scripted"] = {
      {"source", std::bit_cast<std::int64_t>(&source)}};
}

bool Host::survives() {
  if (callbacks_left_ > 0 && --callbacks_left_ == 0) crash();
  return !crashed_;
}

template <auto method, class... Arguments>
void Host::relay(void* context, Arguments... arguments) {
  Host& host = *static_cast<Host*>(context);
  if (host.survives()) (host.*method)(arguments...);
}

ackline_runtime_options Host::options() {
  auto options = sdk::sized<ackline_runtime_options>();
  options.context = this;
  options.base_dir = sdk::str(directory_.native());
  options.confirms = confirms_;
  options.log = [](void* context, std::int32_t, ackline_str message) {
    static_cast<Host*>(context)->timeline_.trace("log: ", message);
  };
  options.now = [](void* context) {
    const Timeline& timeline = static_cast<Host*>(context)->timeline_;
    return ackline_time{timeline.now_ns(), timeline.unix_ns()};
  };
  options.on_batch = relay<&Host::on_batch>;
  options.on_gap = relay<&Host::on_gap>;
  options.on_event = relay<&Host::on_event>;
  options.on_reply = relay<&Host::on_reply>;
  if (!entry_) options.on_command = relay<&Host::on_command>;
  options.on_control = relay<&Host::on_control>;
  options.read_config = [](void* context, const ackline_config_sink* sink,
                           ackline_error*) -> ackline_status {
    Host& host = *static_cast<Host*>(context);
    if (!host.crashed_) host.ledger_.control.on_read(host.config_);
    sink->write(sink->context, sdk::str(host.config_.text()));
    return ACKLINE_OK;
  };
  options.on_reload = [](void* context) {
    Host& host = *static_cast<Host*>(context);
    if (host.survives()) host.ledger_.control.on_reload();
  };
  options.on_exposure = [](void* context, const ackline_exposure* exposure) -> ackline_status {
    Host& host = *static_cast<Host*>(context);
    if (exposure->may_refuse != 0 && host.timeline_.chance(3)) return ACKLINE_FAILED_PRECONDITION;
    if (!host.crashed_) host.ledger_.on_exposure(*exposure);
    return ACKLINE_OK;
  };
  return options;
}

// An operator whose start is refused mends the file, and tries again.
void Host::start() {
  config_.mend();
  try {
    create_runtime();
  } catch (const sdk::Error& error) {
    ledger_.control.on_refused_start(config_, error);
    config_.list_every_account();
    create_runtime();
  }
  ledger_.control.on_start(config_, runtime_);
}

void Host::create_runtime() {
  const std::string text = config_.text();
  ackline_runtime_options given = options();
  given.config = sdk::str(text);
  sdk::ErrorSlot error;
  error.check(ackline_runtime_create(&given, &runtime_, &error));
}

void Host::stall_journal(std::int64_t for_ns) {
  if (runtime() == nullptr || journal_lock_) return;
  timeline_.count("stalled journal", for_ns / ms);
  sqlite3* opened = nullptr;
  sqlite3_open_v2(journal_path().c_str(), &opened, SQLITE_OPEN_READWRITE, nullptr);
  journal_lock_.reset(opened);
  if (sqlite3_exec(opened, "BEGIN IMMEDIATE", nullptr, nullptr, nullptr) != SQLITE_OK)
    throw std::runtime_error(sqlite3_errmsg(opened));
  note_journal_trouble(for_ns);
  timeline_.after(for_ns, [this] { journal_lock_.reset(); });
}

void Host::fail_log(std::int64_t for_ns) {
  if (runtime() == nullptr || std::exchange(disk_.fails_log_writes, true)) return;
  timeline_.count("failing log", for_ns / ms);
  note_journal_trouble(for_ns);
  timeline_.after(for_ns, [this] { disk_.fails_log_writes = false; });
}

void Host::note_journal_trouble(std::int64_t for_ns) {
  ledger_.dispatch.set_journal_stalled(true);
  journal_troubled_until_ns_ =
      std::max(journal_troubled_until_ns_, timeline_.now_ns() + for_ns + 600 * ms);
}

void Host::stop() {
  journal_lock_.reset();
  disk_.fails_log_writes = false;
  if (runtime_ != nullptr) ackline_runtime_destroy(std::exchange(runtime_, nullptr));
}

void Host::crash_after(int callbacks) {
  if (runtime() == nullptr) return;
  callbacks_left_ = callbacks;
  if (callbacks == 0) crash();
}

void Host::crash() {
  timeline_.count(controls_.empty() ? "crash" : "crash during a control request");
  if (std::exchange(repairing_, false)) timeline_.count("crash during a repair");
  fs::copy(directory_ / "journal", directory_ / "at_crash");
  Ledger::Death death{.ring_was_full = ring_is_full()};
  if (disk_.tracks_syncs && timeline_.chance(60)) {
    death.lost_ring = true;
    const bool cuts_power = timeline_.chance(70);
    timeline_.count(cuts_power ? "power cut" : "lost ring");
    Disk::lose_memory(directory_ / "at_crash");
    if (cuts_power) disk_.cut_power(directory_ / "at_crash");
  }
  if (death.ring_was_full) timeline_.count("crash with the ring full");
  if (sqlite_is_behind()) timeline_.count("crash between the log and SQLite");
  crashed_ = disk_.is_of_a_dead_process = true;
  ++crashes_;
  last_sequence_ = last_event_sequence_ = 0;
  controls_.clear();
  if (entry_) entry_->on_crash();
  ledger_.on_crash(death);
  timeline_.after(0, [this] { bury(); });
}

bool Host::ring_is_full() const {
  return std::ranges::any_of(fs::directory_iterator(directory_ / "journal"), [](const auto& file) {
    if (file.path().extension() != ".ring") return false;
    const runtime::LogRing ring = runtime::LogRing::find(file.path()).value();
    return ring.head().written_offset - ring.head().copied_offset == ring.capacity_bytes();
  });
}

bool Host::sqlite_is_behind() const {
  const runtime::Database database(journal_path(), SQLITE_OPEN_READONLY);
  const std::int64_t applied =
      runtime::Statement(database, "SELECT max(sequence) FROM order_log").scalar();
  return static_cast<std::uint64_t>(applied) < last_event_sequence_;
}

void Host::bury() {
  stop();
  crashed_ = disk_.is_of_a_dead_process = false;
  fs::remove_all(directory_ / "journal");
  fs::rename(directory_ / "at_crash", directory_ / "journal");
  timeline_.after(timeline_.pick({1, 20, 400}) * ms, [this] {
    timeline_.trace("restart");
    start();
  });
}

void Host::poll() {
  if (runtime() == nullptr) return;
  sdk::ErrorSlot error;
  error.check(ackline_runtime_poll(runtime_, timeline_.pick({1U, 4U, 64U}), &error));
  if (timeline_.now_ns() >= journal_troubled_until_ns_ && !crashed_)
    ledger_.dispatch.set_journal_stalled(false);
  if (!crashed_) ledger_.feeds.on_turn_end();
  const bool was_repairing = repairing_;
  repairing_ = sdk::view(health().summary).ends_with("being fetched");
  if (repairing_ && !was_repairing && seeks_rare_crashes && timeline_.chance(30)) {
    timeline_.after(timeline_.draw(0, 3 * search_lag_ns), [this] {
      if (seeks_rare_crashes) crash_after(timeline_.pick({0, 1, 3, 10}));
    });
  }
  if (may_crash_ && !crashed_ && timeline_.now_ns() < journal_troubled_until_ns_ &&
      ring_is_full() && timeline_.chance(seeks_rare_crashes ? 50 : 20)) {
    crash();
  }
  if (confirms_ && !crashed_ && timeline_.chance(5)) {
    error.check(ackline_runtime_confirm(runtime_, last_sequence_, &error));
  }
}

void Host::submit(ackline_request request) {
  if (runtime() == nullptr) return;
  request.request_id = ++last_id_;
  request.received_unix_ns = timeline_.unix_ns();
  request.stamp = {1, timeline_.now_ns()};
  timeline_.trace("request ", request.request_id, " kind ", request.kind, ' ', request.account, ' ',
                  request.order_id, ' ', request.target_id);
  ledger_.on_submit(request);
  sdk::ErrorSlot error;
  const ackline_status status = ackline_runtime_submit(runtime_, &request, &error);
  if (crashed_) return;
  ledger_.control.on_answer(request, status, status == ACKLINE_OK ? "" : error.message);
  if (status == ACKLINE_OK) return ledger_.dispatch.on_taken(request);
  timeline_.trace("refused: ", error.message);
  ledger_.on_refusal(request);
}

void Host::control(const std::string& json) {
  if (runtime() == nullptr) return;
  const std::uint64_t control_id = ++last_id_;
  timeline_.trace("control ", control_id, ' ', json);
  controls_[control_id] = json;
  ledger_.on_control_request(control_id);
  ledger_.control.on_request(control_id, json);
  sdk::ErrorSlot error;
  error.check(ackline_runtime_control(runtime_, control_id, sdk::str(json), &error));
}

ackline_health Host::health() const {
  auto health = sdk::sized<ackline_health>();
  if (runtime() != nullptr) ackline_runtime_health(runtime_, &health);
  return health;
}

void Host::on_batch(const ackline_batch* batch, std::uint64_t sequence) {
  last_sequence_ = sequence;
  ledger_.on_sequence(sequence, {});
  ledger_.feeds.on_batch(*batch);
}

void Host::on_event(const ackline_event* event) {
  last_sequence_ = last_event_sequence_ = event->sequence;
  ledger_.on_event(*event);
}

void Host::on_command(const ackline_command* command) {
  ledger_.on_command(*command);
  order_entry_.call(*command, [this, life = crashes_,
                               kind = command->kind](const ackline_completion& completion) {
    if (life != crashes_) return;
    ledger_.on_return(kind, completion.command_id);
    timeline_.trace("return ", sdk::status_name(completion.status), ' ',
                    completion.exchange_order_id, ' ', completion.order_count);
    sdk::ErrorSlot error;
    error.check(ackline_runtime_complete(runtime_, &completion, &error));
  });
}

void Host::on_control(std::uint64_t control_id, ackline_str json, std::uint8_t done) {
  timeline_.trace("control ", control_id, ": ", json);
  if (done == 0) return;
  ledger_.on_control_result(control_id);
  ledger_.control.on_result(control_id, sdk::view(json));
  if (sdk::view(json).find("had not returned") != std::string_view::npos)
    timeline_.count("call abandoned in a swap");
  const bool ok = sdk::view(json).find(R"("ok":true)") != std::string_view::npos;
  for (const std::string kind : {"feed", "chain", "entry"}) {
    if (controls_[control_id].starts_with(R"({"op":"swap","kind":")" + kind)) {
      timeline_.count(kind + (ok ? " swap" : " swap that failed"));
    }
  }
  controls_.erase(control_id);
}

}  // namespace ackline::simulation
