#include "journal/presence.hpp"

#include <sys/file.h>

#include <ackline/sdk/config.hpp>
#include <boost/json/serialize.hpp>
#include <filesystem>

#include "support/time_units.hpp"

namespace ackline::runtime {
namespace {

constexpr std::size_t max_report_bytes = 32'768;

std::string beside(const std::string& journal_path, const char* suffix) {
  return std::filesystem::weakly_canonical(journal_path).native() + suffix;
}

FileDescriptor open_to_lock(const std::string& path) {
  return {open(path.c_str(), O_CREAT | O_RDWR | O_CLOEXEC, 0600), "open " + path};
}

// Unlike flock's, this kind can be tested without being taken.
struct flock whole_file_lock() {
  struct flock lock {};
  lock.l_type = F_WRLCK;
  return lock;
}

}  // namespace

JournalLock::JournalLock(const std::string& journal_path) : path_(beside(journal_path, ".lock")) {}

// It stays open meanwhile. If the file is deleted, a new one's lock would say nothing of the
// holder.
bool JournalLock::try_take() {
  if (file_.get() < 0) file_ = open_to_lock(path_);
  if (flock(file_.get(), LOCK_EX | LOCK_NB) != 0) return false;
  if (file_.status().st_nlink != 0) return true;
  file_ = open_to_lock(path_);
  return flock(file_.get(), LOCK_EX | LOCK_NB) == 0;
}

boost::json::object StandbyReport::describe() const {
  return {{"id", id},         {"version", version}, {"local", is_local}, {"warm", warm},
          {"lag_ms", lag_ms}, {"beat", beat},       {"detail", detail}};
}

std::optional<StandbyReport> StandbyReport::decode(std::string_view json) noexcept {
  std::optional<StandbyReport> report;
  sdk::guard(nullptr, [&] {
    sdk::Config keys = sdk::Config::parse(json, "");
    report = {keys.text("id"),
              keys.text("version"),
              keys.flag("local", false),
              keys.flag("warm", false),
              keys.integer("lag_ms", 0, 0, INT64_MAX),
              keys.count("beat", 0, 0, INT64_MAX),
              keys.text("detail", "")};
  });
  return report;
}

Presence::Presence(const std::string& journal_path)
    : file_(open_to_lock(beside(journal_path, ".standby"))) {
  struct flock lock = whole_file_lock();
  if (fcntl(file_.get(), F_OFD_SETLK, &lock) != 0)
    sdk::fail(ACKLINE_FAILED_PRECONDITION, "another standby is following it");
  checked(ftruncate(file_.get(), 0), "clear the last standby's report");
}

void Presence::write(const StandbyReport& report) const {
  const std::string line = boost::json::serialize(report.describe()) + '\n';
  checked(pwrite(file_.get(), line.data(), line.size(), 0), "write the standby's report");
}

std::optional<StandbyReport> Presence::read(const std::string& journal_path) {
  const int opened = open(beside(journal_path, ".standby").c_str(), O_RDONLY | O_CLOEXEC);
  if (opened < 0) return std::nullopt;
  const FileDescriptor file(opened, {});
  struct flock lock = whole_file_lock();
  const timespec written = file.status().st_mtim;
  if (fcntl(opened, F_OFD_GETLK, &lock) != 0 || lock.l_type == F_UNLCK ||
      sdk::unix_ns() - (written.tv_sec * second_ns + written.tv_nsec) >
          StandbyReport::lifetime_ms * millisecond_ns) {
    return std::nullopt;
  }
  std::string text(max_report_bytes, '\n');
  std::ignore = pread(opened, text.data(), text.size(), 0);
  // What follows the line is left of a longer one.
  return StandbyReport::decode(std::string_view(text).substr(0, text.find('\n')));
}

}  // namespace ackline::runtime
