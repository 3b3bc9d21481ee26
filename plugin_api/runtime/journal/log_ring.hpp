// The newest bytes of the log, in shared memory. They outlive the process, and unlike a file on a
// disk, mapped or not, a write here cannot block.
#pragma once

#include <array>
#include <atomic>
#include <memory>
#include <optional>

#include "support/file_descriptor.hpp"

namespace ackline::runtime {

class LogRing {
 public:
  // The first page. Offsets are the log's.
  struct Head {
    std::array<char, 8> magic;
    std::uint64_t capacity_bytes;
    // The owner thread writes these.
    alignas(64) std::atomic<std::uint64_t> written_offset;
    std::atomic<std::uint64_t> sealed_offset;
    std::atomic<std::uint64_t> seals;
    std::atomic<std::uint64_t> last_sequence;
    // The host may have events that the ring lacks. Not a bool, which damage could make invalid.
    std::atomic<std::uint8_t> trails_host;
    // The bytes before this are in the log's file, so their room is free.
    alignas(64) std::atomic<std::uint64_t> copied_offset;
    std::array<char, 3'840> log_path;
  };

  // A copy of the journal in another folder does not find the original's ring.
  static std::string path_for(const std::string& directory, const std::string& log_path,
                              std::uint64_t run_id);
  static LogRing create(const std::string& path, const std::string& log_path,
                        std::uint64_t capacity_bytes);
  // Empty if it is missing or unfit to be read.
  static std::optional<LogRing> find(const std::string& path);
  // Removes the rings that killed processes left, once their journals are gone.
  static void sweep(const std::string& directory);

  [[nodiscard]] Head& head() const noexcept { return *head_; }
  [[nodiscard]] std::uint64_t capacity_bytes() const noexcept { return head_->capacity_bytes; }
  [[nodiscard]] const std::string& path() const noexcept { return path_; }
  [[nodiscard]] bool is_deleted() const;

  // For the owner thread. Appends as much as there is room for, and returns how much.
  std::size_t append(std::string_view bytes) noexcept;
  // The second part is what lies past the wrap.
  [[nodiscard]] std::array<std::string_view, 2> between(std::uint64_t from,
                                                        std::uint64_t to) const noexcept;

 private:
  struct Unmap {
    std::size_t size_bytes;
    void operator()(Head* head) const noexcept;
  };

  LogRing(std::string path, FileDescriptor file, std::size_t size_bytes);
  [[nodiscard]] char* data() const noexcept;

  std::string path_;
  FileDescriptor file_;
  std::unique_ptr<Head, Unmap> head_;
};

}  // namespace ackline::runtime
