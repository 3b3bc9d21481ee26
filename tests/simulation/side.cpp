#include "side.hpp"

#include <bit>
#include <boost/json/serialize.hpp>

#include "journal/log_run.hpp"
#include "support/owned.hpp"

namespace ackline::simulation {

Side::Side(char name, const World& world, boost::json::object config, std::filesystem::path folder)
    : link(world.replica),
      name_(name),
      timeline_(world.timeline),
      order_entry_(world.order_entry),
      ledger_(world.ledger),
      folder_(std::move(folder)) {
  std::filesystem::create_directories(folder_);
  if (config.contains("replica")) {
    config["plugins"].as_object()["replica_scripted"] = {
        {"source", std::bit_cast<std::int64_t>(static_cast<ScriptedReplica*>(&link))}};
  }
  config_ = boost::json::serialize(config);
}

ackline_runtime_options Side::options() {
  static constexpr auto side = [](void* context) -> Side& { return *static_cast<Side*>(context); };
  auto options = sdk::sized<ackline_runtime_options>();
  options.context = this;
  options.config = sdk::str(config_);
  options.base_dir = sdk::str(folder_.native());
  options.standby = 1;
  options.log = [](void* context, std::int32_t, ackline_str message) {
    Side& self = side(context);
    self.timeline_.trace(self.name_, " log: ", message);
    for (const char* what :
         {"has taken over", "was replaced", "handed over", "too late", "has the replica's snapshot",
          "is filled again", "lease has run out"}) {
      if (sdk::view(message).find(what) != std::string_view::npos) self.timeline_.count(what);
    }
  };
  options.now = [](void* context) {
    return ackline_time{side(context).timeline_.now_ns(), side(context).timeline_.unix_ns()};
  };
  options.on_event = [](void* context, const ackline_event* event) {
    Side& self = side(context);
    self.timeline_.trace(self.name_, " event ", event->id, " type ", event->type, ' ',
                         event->order->order_id, " seq ", event->sequence, ' ', event->text);
    self.ledger_.on_event(self.spell_, *event);
    self.on_event(*event);
  };
  options.on_command = [](void* context, const ackline_command* command) {
    side(context).on_command(*command);
  };
  options.on_exposure = [](void* context, const ackline_exposure* exposure) -> ackline_status {
    Margin& margin = side(context).margin_;
    margin[text(exposure->chain_id)] = {exposure->price_scaled, exposure->qty_scaled};
    if (exposure->qty_scaled == 0) margin.erase(text(exposure->chain_id));
    return ACKLINE_OK;
  };
  options.on_control = [](void* context, std::uint64_t id, ackline_str json, std::uint8_t done) {
    Side& self = side(context);
    self.timeline_.trace(self.name_, " control ", id, ": ", json);
    if (done == 0) return;
    const auto on_result = self.controls_.extract(id);
    if (!on_result) return self.ledger_.violate("control ", id, " ended twice");
    if (on_result.mapped())
      on_result.mapped()(sdk::view(json).find(R"("ok":true)") != std::string::npos);
  };
  options.on_role = [](void* context, std::int32_t) { side(context).has_new_role_ = true; };
  return options;
}

void Side::start() {
  timeline_.trace(name_, " starts");
  const ackline_runtime_options given = options();
  sdk::ErrorSlot error;
  const ackline_status status = ackline_runtime_create(&given, &runtime_, &error);
  if (status == ACKLINE_UNAVAILABLE) return restart_later();
  error.check(status);
  follow_role();
}

void Side::follow_role() {
  const ackline_health now = health();
  const bool was_active = std::exchange(is_active_, now.role == ACKLINE_ROLE_ACTIVE);
  if (was_active && !is_active_) ledger_.end_spell(spell_);
  if (is_active_ && !was_active) {
    const bool has_replica = config_.find("replica_scripted") != std::string::npos;
    spell_ = ledger_.begin_spell(has_replica ? now.sequence >> runtime::epoch_shift : 0);
  }
  if (now.role == ACKLINE_ROLE_HANDED_OVER) stop();
}

void Side::destroy() {
  if (runtime_ != nullptr) ackline_runtime_destroy(std::exchange(runtime_, nullptr));
  if (std::exchange(is_active_, false)) ledger_.end_spell(spell_);
  ++life_;
  kind_to_catch_ = 0;
  margin_.clear();
  controls_.clear();
}

void Side::restart_later() {
  margin_.clear();
  timeline_.after(timeline_.pick({1, 200, 1'500}) * ms, [this] { start(); });
}

void Side::stop() {
  if (!is_running()) return;
  timeline_.trace(name_, " stops");
  destroy();
  restart_later();
}

// Nothing that the runtime does on its way out counts.
void Side::kill(bool loses_disk) {
  if (!is_running()) return;
  timeline_.count(loses_disk ? "lost machine" : "kill", name_);
  const std::filesystem::path at_death = folder_.native() + "-at-death";
  std::filesystem::create_directory(at_death);
  if (!loses_disk) std::filesystem::copy(folder_, at_death);
  link.is_of_a_dead_process = true;
  destroy();
  link.is_of_a_dead_process = false;
  std::filesystem::remove_all(folder_);
  std::filesystem::rename(at_death, folder_);
  restart_later();
}

void Side::freeze_at(std::int32_t command_kind, std::int64_t for_ns) {
  kind_to_catch_ = command_kind;
  freeze_for_ns_ = for_ns;
}

void Side::freeze(std::int64_t for_ns) {
  if (!is_running()) return;
  kind_to_catch_ = 0;
  timeline_.count("freeze", name_, ' ', for_ns / ms);
  is_frozen_ = true;
  timeline_.after(for_ns, [this] { thaw(); });
}

void Side::thaw() {
  timeline_.trace(name_, " wakes");
  is_frozen_ = false;
  for (const auto& action : std::exchange(at_waking_, {})) action();
}

void Side::when_awake(std::function<void()> action) {
  is_frozen_ ? at_waking_.push_back(std::move(action)) : action();
}

void Side::on_command(const ackline_command& command) {
  timeline_.trace(name_, " command ", command.kind, ' ', command.clord_id);
  ledger_.on_command(spell_, command);
  const auto done = [this, life = life_](const ackline_completion& completion) {
    if (life != life_) return;
    // What it has not read when it wakes has timed out.
    auto late = sdk::sized<ackline_completion>();
    late.status = ACKLINE_DEADLINE_EXCEEDED;
    late.command_id = completion.command_id;
    when_awake([this, answer = is_frozen_ ? late : completion] {
      sdk::ErrorSlot error;
      error.check(ackline_runtime_complete(runtime_, &answer, &error));
    });
  };
  if (command.kind != kind_to_catch_) return order_entry_.call(command, done);
  has_caught_ = true;
  at_waking_.emplace_back(
      [this, done, caught = std::make_shared<runtime::Owned<ackline_command>>(command)] {
        if (!ledger_.is_current(spell_)) timeline_.count("call that landed after a takeover");
        order_entry_.call(**caught, done);
      });
  timeline_.after(0, [this] {
    if (!std::exchange(has_caught_, false)) return;
    is_running() ? freeze(freeze_for_ns_) : thaw();
  });
}

void Side::poll() {
  if (!is_running()) return;
  sdk::ErrorSlot error;
  error.check(ackline_runtime_poll(runtime_, timeline_.pick({1U, 4U, 64U}), &error));
  if (std::exchange(has_new_role_, false)) follow_role();
}

bool Side::submit(ackline_request request) {
  if (!is_running()) return false;
  request.request_id = ++last_id_;
  request.received_unix_ns = timeline_.unix_ns();
  ledger_.on_submit(request);
  sdk::ErrorSlot error;
  const ackline_status status = ackline_runtime_submit(runtime_, &request, &error);
  timeline_.trace(name_, " request kind ", request.kind, ' ', request.order_id, ' ',
                  request.target_id, status == ACKLINE_OK ? "" : " refused: ", error.message);
  if (status == ACKLINE_OK) ledger_.on_admitted(spell_, request);
  return status == ACKLINE_OK;
}

void Side::note(const std::string& bytes) {
  std::uint64_t sequence = 0;
  if (is_running())
    ackline_runtime_note(runtime_, sdk::str("nobody"), sdk::str(bytes), &sequence, nullptr);
}

void Side::control(const std::string& json, std::function<void(bool)> on_result) {
  if (!is_running()) return;
  timeline_.trace(name_, " control ", last_id_ + 1, ' ', json);
  controls_[++last_id_] = std::move(on_result);
  sdk::ErrorSlot error;
  error.check(ackline_runtime_control(runtime_, last_id_, sdk::str(json), &error));
}

ackline_health Side::health() const {
  auto health = sdk::sized<ackline_health>();
  if (is_running()) ackline_runtime_health(runtime_, &health);
  return health;
}

}  // namespace ackline::simulation
