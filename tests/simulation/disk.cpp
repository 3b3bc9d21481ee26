#include "disk.hpp"

#include <sys/syscall.h>
#include <unistd.h>

#include <ackline/sdk/config.hpp>
#include <fstream>
#include <set>

namespace ackline::simulation {
namespace {

constexpr std::size_t disk_page_bytes = 4096;

Disk* current_disk = nullptr;

std::filesystem::path path_of(int descriptor) {
  return std::filesystem::read_symlink(sdk::cat("/proc/self/fd/", descriptor));
}

std::set<std::filesystem::path> paths_in(const std::filesystem::path& folder) {
  return {std::filesystem::directory_iterator(folder), {}};
}

int sync_file(int descriptor) {
  if (current_disk != nullptr) current_disk->on_sync(descriptor);
  return 0;
}

}  // namespace

Disk::Disk(Timeline& timeline) : timeline_(timeline) { current_disk = this; }

Disk::~Disk() { current_disk = nullptr; }

void Disk::on_sync(int descriptor) {
  if (!tracks_syncs || is_of_a_dead_process) return;
  const std::filesystem::path path = path_of(descriptor);
  if (!std::filesystem::is_regular_file(path)) return;
  // By its own descriptor: closing another would drop SQLite's locks.
  std::string& bytes = synced_[path.filename()];
  bytes.resize(std::filesystem::file_size(path));
  std::ignore = pread(descriptor, bytes.data(), bytes.size(), 0);
}

bool Disk::refuses_write(int descriptor) const {
  return fails_log_writes && path_of(descriptor).native().ends_with("-log");
}

void Disk::lose_memory(const std::filesystem::path& copy) {
  for (const std::filesystem::path& path : paths_in(copy)) {
    if (path.extension() == ".ring" || path.native().ends_with("-shm"))
      std::filesystem::remove(path);
  }
}

void Disk::cut_power(const std::filesystem::path& copy) {
  const int written_percent = timeline_.pick({0, 50, 90});
  for (const std::filesystem::path& path : paths_in(copy)) {
    // One draw a file, so that later draws do not depend on its size.
    std::mt19937_64 random(timeline_.index(1'000'000));
    const std::string written = sdk::read_file(path);
    std::string& bytes = synced_[path.filename()];
    bytes.resize(written.size());
    for (std::size_t at = 0; at < written.size(); at += disk_page_bytes) {
      if (static_cast<int>(random() % 100) < written_percent)
        written.copy(&bytes[at], disk_page_bytes, at);
    }
    std::ofstream(path) << bytes;
  }
}

}  // namespace ackline::simulation

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
#pragma GCC visibility push(default)
extern "C" {

int fsync(int descriptor) { return ackline::simulation::sync_file(descriptor); }
int fdatasync(int descriptor) { return ackline::simulation::sync_file(descriptor); }

ssize_t pwrite(int descriptor, const void* bytes, std::size_t size, off_t at) {
  using ackline::simulation::current_disk;
  if (current_disk == nullptr || !current_disk->refuses_write(descriptor))
    return syscall(SYS_pwrite64, descriptor, bytes, size, at);
  errno = EIO;
  return -1;
}
}
#pragma GCC visibility pop
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
