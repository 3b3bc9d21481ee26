// The subcommands of `ackline`. Each returns its exit code or throws sdk::Error.
#pragma once

#include <string>

namespace ackline::cli {

inline constexpr int exit_failure = 1;
inline constexpr int exit_bad_usage = 2;

struct CheckOptions {
  std::string config;
};
int run_check(const CheckOptions& options);

}  // namespace ackline::cli
