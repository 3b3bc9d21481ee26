// The log on disk: a preallocated file that is written round and round.
#pragma once

#include <array>
#include <optional>

#include "support/file_descriptor.hpp"

namespace ackline::runtime {

// Offsets are the log's. One thread may write while another reads what was written before.
class LogFile {
 public:
  // Beside the file that journal_path leads to, as SQLite's own files are.
  static std::string path_for(const std::string& journal_path);
  // Takes the place of any file there, and is synced.
  static LogFile create(const std::string& path, std::uint64_t run_id,
                        std::uint64_t capacity_bytes);
  // Read-only. Empty if it is missing or another run's. Throws DATA_LOSS if its head is damaged.
  static std::optional<LogFile> find(const std::string& path, std::uint64_t run_id);

  [[nodiscard]] const std::string& path() const noexcept { return path_; }
  [[nodiscard]] std::uint64_t capacity_bytes() const noexcept { return head_.capacity_bytes; }
  // Whole groups up to here have been on the disk.
  [[nodiscard]] std::uint64_t synced_offset() const noexcept { return head_.synced_offset; }

  void write(std::uint64_t offset, std::string_view bytes) const;
  // Syncs what has been written, which includes whole groups up to sealed_offset.
  void sync(std::uint64_t sealed_offset);
  // Gives at most one lap, and less if the file has been cut short.
  [[nodiscard]] std::string read(std::uint64_t from, std::uint64_t to) const;

 private:
  struct Head {
    std::array<char, 8> magic;
    std::uint64_t run_id;
    std::uint64_t capacity_bytes;
    std::uint64_t synced_offset;
    std::uint64_t checksum;  // Of the fields above.
  };

  LogFile(std::string path, FileDescriptor file, const Head& head)
      : path_(std::move(path)), file_(std::move(file)), head_(head) {}
  static std::string_view bytes_of(const Head& head) noexcept;
  static std::uint64_t checksum_of(const Head& head) noexcept;
  void write_head();
  void write_at(std::uint64_t position, std::string_view bytes) const;

  std::string path_;
  FileDescriptor file_;
  Head head_;
};

}  // namespace ackline::runtime
