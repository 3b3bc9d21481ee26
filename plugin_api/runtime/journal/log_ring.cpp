#include "journal/log_ring.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include <filesystem>

#include "journal/codec.hpp"

namespace ackline::runtime {
namespace {

constexpr std::array ring_magic{'A', 'C', 'K', 'R', 'I', 'N', 'G', '1'};
constexpr std::size_t ring_head_bytes = 4096;
static_assert(sizeof(LogRing::Head) <= ring_head_bytes);

}  // namespace

std::string LogRing::path_for(const std::string& directory, const std::string& log_path,
                              std::uint64_t run_id) {
  return sdk::cat(directory, "/ackline-", crc32_of(log_path), '-', run_id, ".ring");
}

LogRing::LogRing(std::string path, FileDescriptor file, std::size_t size_bytes)
    : path_(std::move(path)), file_(std::move(file)), head_(nullptr, {size_bytes}) {
  void* const start =
      mmap(nullptr, size_bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_POPULATE, file_.get(), 0);
  checked(start == MAP_FAILED ? -1 : 0, "map " + path_);
  head_.reset(static_cast<Head*>(start));
}

void LogRing::Unmap::operator()(Head* head) const noexcept { munmap(head, size_bytes); }

LogRing LogRing::create(const std::string& path, const std::string& log_path,
                        std::uint64_t capacity_bytes) {
  const std::string what = "make " + path + " (see journal.ring_dir)";
  FileDescriptor file(open(path.c_str(), O_CREAT | O_EXCL | O_RDWR | O_CLOEXEC, 0600), what);
  try {
    // The lock tells a sweep that it is in use.
    checked(flock(file.get(), LOCK_SH), what);
    // Or a write to a page for which there is no room would raise SIGBUS.
    file.reserve(ring_head_bytes + capacity_bytes, what);
    LogRing ring(path, std::move(file), ring_head_bytes + capacity_bytes);
    // Takes each page's first write fault now, off the order path.
    std::memset(ring.data(), 0, capacity_bytes);
    Head& head = ring.head();
    head.capacity_bytes = capacity_bytes;
    log_path.copy(head.log_path.data(), head.log_path.size() - 1);
    head.magic = ring_magic;
    return ring;
  } catch (const sdk::Error&) {
    unlink(path.c_str());
    throw;
  }
}

std::optional<LogRing> LogRing::find(const std::string& path) {
  const int opened = open(path.c_str(), O_RDWR | O_CLOEXEC | O_NOFOLLOW);
  if (opened < 0) return std::nullopt;
  FileDescriptor file(opened, {});
  const struct stat status = file.status();
  const auto size_bytes = static_cast<std::size_t>(status.st_size);
  // Anyone can make a file in that folder.
  if (status.st_uid != geteuid() || size_bytes <= ring_head_bytes) return std::nullopt;
  LogRing ring(path, std::move(file), size_bytes);
  const Head& head = ring.head();
  const bool sound = head.magic == ring_magic && head.log_path.back() == '\0' &&
                     head.capacity_bytes == size_bytes - ring_head_bytes &&
                     head.written_offset - head.copied_offset <= head.capacity_bytes;
  return sound ? std::optional(std::move(ring)) : std::nullopt;
}

void LogRing::sweep(const std::string& directory) {
  std::error_code ignored;
  for (const auto& entry : std::filesystem::directory_iterator(directory, ignored)) {
    const std::string name = entry.path().filename();
    if (!name.starts_with("ackline-") || !name.ends_with(".ring")) continue;
    const std::optional<LogRing> ring = find(entry.path());
    if (ring && access(ring->head().log_path.data(), F_OK) != 0 && errno == ENOENT &&
        flock(ring->file_.get(), LOCK_EX | LOCK_NB) == 0) {
      unlink(ring->path().c_str());
    }
  }
}

bool LogRing::is_deleted() const { return access(path_.c_str(), F_OK) != 0; }

char* LogRing::data() const noexcept {
  return reinterpret_cast<char*>(head_.get()) + ring_head_bytes;
}

std::size_t LogRing::append(std::string_view bytes) noexcept {
  const std::uint64_t offset = head_->written_offset.load(std::memory_order_relaxed);
  const std::uint64_t used_bytes = offset - head_->copied_offset.load(std::memory_order_acquire);
  bytes = bytes.substr(0, capacity_bytes() - used_bytes);
  const std::uint64_t at = offset % capacity_bytes();
  const std::size_t before_wrap = bytes.copy(data() + at, capacity_bytes() - at);
  bytes.copy(data(), bytes.size(), before_wrap);
  head_->written_offset.store(offset + bytes.size(), std::memory_order_release);
  return bytes.size();
}

std::array<std::string_view, 2> LogRing::between(std::uint64_t from,
                                                 std::uint64_t to) const noexcept {
  const std::string_view all(data(), capacity_bytes());
  const std::string_view first = all.substr(from % all.size(), to - from);
  return {first, all.substr(0, to - from - first.size())};
}

}  // namespace ackline::runtime
