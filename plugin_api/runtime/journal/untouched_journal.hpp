// A connection to a journal's SQLite file that writes nothing. An ordinary read-only one would make
// a -wal and a -shm beside a stopped gateway's file, and rewrite a killed one's -shm.
#pragma once

#include <filesystem>

#include "journal/sqlite.hpp"

namespace ackline::runtime {

class UntouchedJournal {
 public:
  // Throws FAILED_PRECONDITION unless it is a journal that this release can read.
  explicit UntouchedJournal(const std::string& path);

  // Missing, or with nothing in it yet. Throws as the constructor does at any other file.
  [[nodiscard]] static bool is_blank(const std::string& path);
  [[nodiscard]] static bool may_be_in_use(const std::string& path);

  [[nodiscard]] const Database& database() const noexcept { return database_; }
  [[nodiscard]] bool has_table(std::string_view name) const;
  // False if a runtime has started on it where no lock could guard us, so a read may be unsound.
  [[nodiscard]] bool is_steady() const;

 private:
  enum class Files : std::uint8_t { alone, with_wal, with_wal_and_shm };

  struct MayBeBlank {};

  UntouchedJournal(const std::string& path, MayBeBlank);
  static Files files_at(const std::string& path);
  static std::string uri_of(const std::string& path, Files files);

  std::string path_;
  Files files_;
  std::filesystem::file_time_type modified_;
  Database database_;
};

}  // namespace ackline::runtime
