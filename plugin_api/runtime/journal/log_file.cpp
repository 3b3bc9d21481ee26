#include "journal/log_file.hpp"

#include <fcntl.h>

#include <filesystem>

#include "journal/codec.hpp"

namespace ackline::runtime {
namespace {

constexpr std::array log_magic{'A', 'C', 'K', 'L', 'O', 'G', '0', '1'};
// A page of its own, so that a torn write of records cannot reach it.
constexpr std::uint64_t log_head_bytes = 4096;

}  // namespace

std::string LogFile::path_for(const std::string& journal_path) {
  return std::filesystem::weakly_canonical(journal_path).native() + "-log";
}

LogFile LogFile::create(const std::string& path, std::uint64_t run_id,
                        std::uint64_t capacity_bytes) {
  const std::string what = "make " + path;
  unlink(path.c_str());
  LogFile log(path, {open(path.c_str(), O_CREAT | O_EXCL | O_RDWR | O_CLOEXEC, 0644), what},
              {log_magic, run_id, capacity_bytes, 0, 0});
  try {
    log.file_.reserve(log_head_bytes + capacity_bytes, what);
    log.write_head();
    checked(fsync(log.file_.get()), what);
    const std::string folder = std::filesystem::path(path).parent_path();
    checked(fsync(FileDescriptor(open(folder.c_str(), O_RDONLY | O_CLOEXEC), what).get()), what);
  } catch (const sdk::Error&) {
    unlink(path.c_str());
    throw;
  }
  return log;
}

std::optional<LogFile> LogFile::find(const std::string& path, std::uint64_t run_id) {
  const int opened = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (opened < 0 && errno == ENOENT) return std::nullopt;
  FileDescriptor file(opened, "open " + path);
  Head head{};
  if (checked(pread(file.get(), &head, sizeof head, 0), "read " + path) != sizeof head)
    return std::nullopt;
  if (head.magic != log_magic || head.checksum != checksum_of(head) || head.capacity_bytes == 0)
    sdk::fail(ACKLINE_DATA_LOSS, "the head of ", path, " fails its checksum");
  if (head.run_id != run_id) return std::nullopt;
  return LogFile(path, std::move(file), head);
}

std::string_view LogFile::bytes_of(const Head& head) noexcept {
  return {reinterpret_cast<const char*>(&head), sizeof head};
}

std::uint64_t LogFile::checksum_of(const Head& head) noexcept {
  return crc32_of(bytes_of(head).substr(0, offsetof(Head, checksum)));
}

void LogFile::write_head() {
  head_.checksum = checksum_of(head_);
  write_at(0, bytes_of(head_));
}

void LogFile::write_at(std::uint64_t position, std::string_view bytes) const {
  while (!bytes.empty()) {
    const auto written = static_cast<std::size_t>(
        checked(pwrite(file_.get(), bytes.data(), bytes.size(), static_cast<off_t>(position)),
                "write the log"));
    bytes.remove_prefix(written);
    position += written;
  }
}

void LogFile::write(std::uint64_t offset, std::string_view bytes) const {
  const std::uint64_t at = offset % capacity_bytes();
  const std::string_view before_wrap = bytes.substr(0, capacity_bytes() - at);
  write_at(log_head_bytes + at, before_wrap);
  write_at(log_head_bytes, bytes.substr(before_wrap.size()));
}

// The head is written second and goes to the disk with the next sync, so it never claims too much.
void LogFile::sync(std::uint64_t sealed_offset) {
  checked(fdatasync(file_.get()), "sync the log");
  head_.synced_offset = sealed_offset;
  write_head();
}

std::string LogFile::read(std::uint64_t from, std::uint64_t to) const {
  std::string bytes(std::min(to - from, capacity_bytes()), '\0');
  for (std::size_t done = 0; done < bytes.size();) {
    const std::uint64_t at = (from + done) % capacity_bytes();
    const auto got = static_cast<std::size_t>(checked(
        pread(file_.get(), &bytes[done], std::min(bytes.size() - done, capacity_bytes() - at),
              static_cast<off_t>(log_head_bytes + at)),
        "read the log"));
    if (got == 0) bytes.resize(done);
    done += got;
  }
  return bytes;
}

}  // namespace ackline::runtime
