#include "journal/untouched_journal.hpp"

#include <unistd.h>

#include <array>
#include <cstring>

#include "journal/journal_file.hpp"

namespace ackline::runtime {
namespace {

std::string readable_path(const std::string& path) {
  if (access(path.c_str(), R_OK) == 0) return std::filesystem::canonical(path);
  sdk::fail(ACKLINE_FAILED_PRECONDITION,
            errno == ENOENT ? "there is no such file" : std::strerror(errno));
}

}  // namespace

UntouchedJournal::UntouchedJournal(const std::string& path) : UntouchedJournal(path, MayBeBlank()) {
  if (JournalFile::format_of(database_) == 0) sdk::fail(ACKLINE_FAILED_PRECONDITION, "it is empty");
}

UntouchedJournal::UntouchedJournal(const std::string& path, MayBeBlank)
    : path_(readable_path(path)),
      files_(files_at(path_)),
      modified_(std::filesystem::last_write_time(path_)),
      database_(uri_of(path_, files_), SQLITE_OPEN_READONLY | SQLITE_OPEN_URI) {
  sqlite3_db_config(database_.get(), SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, nullptr);
  // This keeps the WAL's index in memory. Under unix-none it locks nothing.
  if (files_ == Files::with_wal) database_.execute("PRAGMA locking_mode = EXCLUSIVE");
}

bool UntouchedJournal::is_blank(const std::string& path) {
  return !std::filesystem::exists(path) ||
         JournalFile::format_of(UntouchedJournal(path, MayBeBlank()).database_) == 0;
}

UntouchedJournal::Files UntouchedJournal::files_at(const std::string& path) {
  if (access((path + "-wal").c_str(), F_OK) != 0) return Files::alone;
  return access((path + "-shm").c_str(), F_OK) != 0 ? Files::with_wal : Files::with_wal_and_shm;
}

std::string UntouchedJournal::uri_of(const std::string& path, Files files) {
  std::string uri = "file:";
  for (const char letter : path)
    uri += letter == '%' ? "%25" : letter == '?' ? "%3F" : letter == '#' ? "%23" : sdk::cat(letter);
  constexpr std::array options{"?immutable=1", "?vfs=unix-none", "?readonly_shm=1"};
  return uri + options[static_cast<std::size_t>(files)];
}

bool UntouchedJournal::may_be_in_use(const std::string& path) {
  std::error_code ignored;
  return files_at(std::filesystem::canonical(path, ignored)) == Files::with_wal_and_shm;
}

bool UntouchedJournal::has_table(std::string_view name) const {
  return Statement(database_, "SELECT count(*) FROM sqlite_schema WHERE name = ?")
             .bind(name)
             .scalar() != 0;
}

bool UntouchedJournal::is_steady() const {
  return files_ == Files::with_wal_and_shm ||
         (files_at(path_) == files_ && std::filesystem::last_write_time(path_) == modified_);
}

}  // namespace ackline::runtime
