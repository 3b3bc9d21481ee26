// A host of the real runtime that is one of a pair. It can be frozen, stopped or killed.
#pragma once

#include <boost/json/object.hpp>
#include <filesystem>

#include "pair_ledger.hpp"

namespace ackline::simulation {

class Side {
 public:
  struct World {
    Timeline& timeline;
    OrderEntry& order_entry;
    PairLedger& ledger;
    ReplicaModel& replica;
  };

  // If the config names a replica, the side adds its own link to it.
  Side(char name, const World& world, boost::json::object config, std::filesystem::path folder);
  Side(const Side&) = delete;
  Side& operator=(const Side&) = delete;
  ~Side() { destroy(); }

  // As a standby. If it cannot reach the replica, it tries again later.
  void start();
  // Each of these starts it again a little later.
  void stop();
  void kill(bool loses_disk);
  // It is not polled for that long.
  void freeze(std::int64_t for_ns);
  // The same, at its next call of that kind. The call is caught on its way out, and leaves when it
  // wakes.
  void freeze_at(std::int32_t command_kind, std::int64_t for_ns);
  void catch_nothing() { kind_to_catch_ = 0; }

  // These do nothing unless it is running.
  void poll();
  // Returns whether it was admitted.
  bool submit(ackline_request request);
  void note(const std::string& bytes);
  void control(const std::string& json, std::function<void(bool ok)> on_result = {});

  [[nodiscard]] bool is_running() const { return runtime_ != nullptr && !is_frozen_; }
  [[nodiscard]] ackline_runtime* runtime() const { return runtime_; }
  [[nodiscard]] ackline_health health() const;
  [[nodiscard]] const Spell& spell() const { return spell_; }
  [[nodiscard]] bool is_active() const { return is_active_; }
  [[nodiscard]] const Margin& margin() const { return margin_; }

  ReplicaModel::Link link;
  std::function<void(const ackline_event&)> on_event;

 private:
  ackline_runtime_options options();
  void follow_role();
  void on_command(const ackline_command& command);
  void when_awake(std::function<void()> action);
  void thaw();
  void destroy();
  void restart_later();

  const char name_;
  Timeline& timeline_;
  OrderEntry& order_entry_;
  PairLedger& ledger_;
  std::string config_;
  std::filesystem::path folder_;
  ackline_runtime* runtime_ = nullptr;
  int life_ = 0;
  bool is_active_ = false;
  bool has_new_role_ = false;
  Spell spell_;
  Margin margin_;
  bool is_frozen_ = false;
  std::int32_t kind_to_catch_ = 0;
  std::int64_t freeze_for_ns_ = 0;  // Once it has caught a call.
  bool has_caught_ = false;
  std::vector<std::function<void()>> at_waking_;
  std::uint64_t last_id_ = 0;
  std::map<std::uint64_t, std::function<void(bool)>> controls_;
};

}  // namespace ackline::simulation
