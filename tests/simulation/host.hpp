// A host of the real runtime, through its C API, that can crash between any two callbacks.
#pragma once

#include <sqlite3.h>

#include <filesystem>

#include "disk.hpp"
#include "entry_plugins.hpp"

namespace ackline::simulation {

class Host {
 public:
  // The config's journal is journal/ackline.db, under the directory. In some runs the host adds
  // an entry plugin to it, and then makes no calls of its own.
  Host(Timeline& timeline, OrderEntry& order_entry, Ledger& ledger, const std::string& config,
       std::filesystem::path directory);
  Host(const Host&) = delete;
  Host& operator=(const Host&) = delete;
  ~Host() { stop(); }

  void start();
  void stop();
  // The process dies at that callback from now, or at once for 0. It restarts a little later. In
  // some runs its ring may die with it, or the power be cut.
  void crash_after(int callbacks);
  void cancel_crashes() {
    callbacks_left_ = 0;
    seeks_rare_crashes = may_crash_ = false;
  }

  // No commit ends for that long, and none fails: another connection holds the write lock.
  void stall_journal(std::int64_t for_ns);
  // Each write to the log's file fails for that long.
  void fail_log(std::int64_t for_ns);

  // These do nothing while the process is dead.
  void poll();
  void submit(ackline_request request);
  void control(const std::string& json);

  // Null while the process is dead.
  [[nodiscard]] ackline_runtime* runtime() const { return crashed_ ? nullptr : runtime_; }
  [[nodiscard]] ackline_health health() const;
  [[nodiscard]] std::string journal_path() const { return directory_ / "journal/ackline.db"; }
  [[nodiscard]] bool is_idle() const { return controls_.empty(); }  // Of control requests.
  [[nodiscard]] ConfigFile& config() { return config_; }
  // Null if the host makes its own calls.
  [[nodiscard]] EntryPlugins* entry() { return entry_ ? &*entry_ : nullptr; }

  bool seeks_rare_crashes = false;  // In a repair, or with the ring full.

 private:
  ackline_runtime_options options();
  void create_runtime();
  // Counts one callback or call to the exchange. False if the process has died, or dies at it.
  bool survives();
  // Passes a callback on, unless the process has died or dies at this one.
  template <auto method, class... Arguments>
  static void relay(void* context, Arguments... arguments);
  void crash();
  [[nodiscard]] bool ring_is_full() const;
  [[nodiscard]] bool sqlite_is_behind() const;
  void bury();
  // The journal may be behind for that long, and until it has caught up.
  void note_journal_trouble(std::int64_t for_ns);

  void on_batch(const ackline_batch* batch, std::uint64_t sequence);
  void on_gap(ackline_str cause) { ledger_.feeds.on_gap(sdk::view(cause)); }
  void on_event(const ackline_event* event);
  void on_reply(const ackline_reply* reply) { ledger_.on_reply(*reply); }
  void on_command(const ackline_command* command);
  void on_control(std::uint64_t control_id, ackline_str json, std::uint8_t done);

  Timeline& timeline_;
  OrderEntry& order_entry_;
  Ledger& ledger_;
  ConfigFile config_;
  std::filesystem::path directory_;
  std::optional<EntryPlugins> entry_;
  ackline_runtime* runtime_ = nullptr;
  std::unique_ptr<sqlite3, int (*)(sqlite3*)> journal_lock_{nullptr, sqlite3_close};
  Disk disk_{timeline_};
  std::int64_t journal_troubled_until_ns_ = 0;
  bool confirms_ = timeline_.chance(30);
  std::uint64_t last_sequence_ = 0;
  std::uint64_t last_event_sequence_ = 0;
  bool repairing_ = false;
  int crashes_ = 0;
  int callbacks_left_ = 0;
  bool may_crash_ = true;
  bool crashed_ =
      false;  // The runtime lives on until its call returns, but nothing it does counts.
  std::uint64_t last_id_ = 0;
  std::map<std::uint64_t, std::string> controls_;
};

}  // namespace ackline::simulation
