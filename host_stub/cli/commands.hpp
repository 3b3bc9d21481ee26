// The subcommands of `ackline`. Each returns its exit code or throws sdk::Error.
#pragma once

#include <string>
#include <vector>

namespace ackline::cli {

inline constexpr int exit_failure = 1;
inline constexpr int exit_bad_usage = 2;

struct CheckOptions {
  std::string config;
  bool json = false;
};
int run_check(const CheckOptions& options);

struct ServeOptions {
  std::string config;
};
int run_serve(const ServeOptions& options);

struct DemoOptions {
  bool json = false;
};
int run_demo(const DemoOptions& options);

struct CtlOptions {
  std::string config, socket;
  std::string op, kind = "feed", role;
  std::vector<std::string> names;
  bool json = false, watch = false, dry_run = false, skip = false;
};
int run_ctl(const CtlOptions& options);

struct ValidateOptions {
  std::string plugin, config;
  int timeout_s = 60;
  bool json = false;
};
int run_validate(const ValidateOptions& options);

}  // namespace ackline::cli
