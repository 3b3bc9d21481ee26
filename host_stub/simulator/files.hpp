// Writes a whole file, or throws an error that names it.
#pragma once

#include <filesystem>
#include <fstream>
#include <string>
#include <system_error>

namespace ackline::sim {

// A reader sees the old content or the new, never a part.
inline void write_file(const std::filesystem::path& path, const std::string& content) {
  const std::string draft = path.string() + ".new";
  std::ofstream file(draft, std::ios::binary);
  file << content;
  file.close();
  if (!file) throw std::system_error(errno, std::generic_category(), "cannot write " + draft);
  std::filesystem::rename(draft, path);
}

}  // namespace ackline::sim
