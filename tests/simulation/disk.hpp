// The disk under the journal's folder. This program takes the place of the C library's fsync,
// fdatasync and pwrite, so it knows what the runtime and SQLite have really synced.
#pragma once

#include <filesystem>

#include "timeline.hpp"

namespace ackline::simulation {

// One at a time.
class Disk {
 public:
  explicit Disk(Timeline& timeline);
  ~Disk();
  Disk(const Disk&) = delete;
  Disk& operator=(const Disk&) = delete;

  // These work on a copy of the folder.
  static void lose_memory(const std::filesystem::path& copy);
  // Each page that was written since its file's last sync is either on the disk or not.
  void cut_power(const std::filesystem::path& copy);

  void on_sync(int descriptor);
  [[nodiscard]] bool refuses_write(int descriptor) const;

  bool tracks_syncs = false;  // It costs a copy of the file, so only runs that cut the power do.
  bool is_of_a_dead_process = false;
  bool fails_log_writes = false;

 private:
  Timeline& timeline_;
  std::map<std::string, std::string> synced_;  // By file name.
};

}  // namespace ackline::simulation
