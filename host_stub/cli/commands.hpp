// The subcommands of `ackline`. Each returns its exit code or throws sdk::Error.
#pragma once

#include <cstdint>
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
  bool standby = false;
};
int run_serve(const ServeOptions& options);

struct DemoOptions {
  std::string schema, mapping;
  bool json = false;
};
int run_demo(const DemoOptions& options);

struct CtlOptions {
  std::string config, socket;
  std::string op, kind = "feed", role, replacing, reason;
  std::vector<std::string> names;
  bool json = false, watch = false, dry_run = false, skip = false, cancel = false;
  int timeout_s = 0;
};
int run_ctl(const CtlOptions& options);

struct ExplainOptions {
  std::string config, order_id;
  std::uint32_t slowest = 0;
  bool json = false;
};
int run_explain(const ExplainOptions& options);

// How to read a bus.jsonl.
struct BusFileOptions {
  std::string schema, mapping, chunk_headers;
  std::vector<std::string> symbols;
};

struct ValidateOptions {
  std::string plugin, config, capture;
  BusFileOptions bus;
  std::size_t resumes = 12;
  int timeout_s = 60;
  bool json = false;
};
int run_validate(const ValidateOptions& options);

struct TailOptions {
  std::string config, feed, file, token;
  BusFileOptions bus;
  std::size_t count = 0;
};
int run_tail(const TailOptions& options);

struct CaptureOptions {
  std::string config, directory;
  int seconds = 0;
  int margin_ms = 1000;
};
int run_capture(const CaptureOptions& options);

struct CompareOptions {
  std::string directory;
  BusFileOptions bus;
  bool json = false;
};
int run_compare(const CompareOptions& options);

}  // namespace ackline::cli
