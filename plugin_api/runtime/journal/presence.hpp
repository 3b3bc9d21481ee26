// Who uses a journal: the lock of the process that writes it, and the report of a standby.
#pragma once

#include <boost/json/object.hpp>
#include <optional>

#include "support/file_descriptor.hpp"

namespace ackline::runtime {

// The file PATH.lock. One thread at a time.
class JournalLock {
 public:
  explicit JournalLock(const std::string& journal_path);

  // False if another process has it.
  bool try_take();
  void release() noexcept { file_ = {}; }

 private:
  std::string path_;
  FileDescriptor file_;
};

// What a standby says of itself, a few times a second.
struct StandbyReport {
  static constexpr std::uint32_t lifetime_ms = 2'000;
  // How often the active side looks for one while a handover waits for it.
  static constexpr std::int64_t awaited_period_ns = 5'000'000;

  std::string id;
  std::string version;
  bool is_local = false;  // It follows the active side's own files.
  bool warm = false;
  std::int64_t lag_ms = 0;
  std::uint64_t beat = 0;  // Counts its reports.
  std::string detail;

  [[nodiscard]] boost::json::object describe() const;
  // Empty if it is not one.
  static std::optional<StandbyReport> decode(std::string_view json) noexcept;
};

// The file PATH.standby, which a standby on this machine locks and writes its report to.
class Presence {
 public:
  // Throws if another standby has it.
  explicit Presence(const std::string& journal_path);

  void write(const StandbyReport& report) const;
  // Empty if no standby is there, or it has fallen silent.
  [[nodiscard]] static std::optional<StandbyReport> read(const std::string& journal_path);

 private:
  FileDescriptor file_;
};

}  // namespace ackline::runtime
