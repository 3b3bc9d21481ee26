// Finds the rest of the build tree or installed tree from the running program.
#pragma once

#include <filesystem>

namespace ackline::cli {

inline std::filesystem::path own_program() { return std::filesystem::canonical("/proc/self/exe"); }

// The folder that holds bin/, lib/ and share/.
inline std::filesystem::path install_prefix() { return own_program().parent_path().parent_path(); }

inline std::filesystem::path shipped_plugin_dir() { return install_prefix() / "lib/ackline"; }

inline std::filesystem::path stand_in_schema() {
  return install_prefix() / "share/ackline/ep3.binpb";
}

}  // namespace ackline::cli
