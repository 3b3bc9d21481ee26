// Child processes that never outlive us, and the signals that ask us to end.
#pragma once

#include <sys/types.h>

#include <chrono>
#include <string>
#include <vector>

namespace ackline::rig {

// Not a std::exception, so that no handler for failures takes it for one.
struct Interrupted {
  int signal;
};

// From now on SIGINT, SIGTERM and SIGHUP make the rig's waits throw Interrupted.
void catch_interrupts();
void throw_if_interrupted();

// The kernel kills the child when the thread that started it ends, so even our kill -9 leaves
// nothing. It does not inherit EP3_* or OTEL_*, which could point it at a real broker or collector.
class ChildProcess {
 public:
  // Its stderr is appended to log_path.
  ChildProcess(std::vector<std::string> command, std::string log_path);
  ChildProcess(const ChildProcess&) = delete;
  ChildProcess& operator=(const ChildProcess&) = delete;
  ~ChildProcess();

  [[nodiscard]] pid_t pid() const noexcept { return pid_; }

  // The next line of its stdout. Throws, with the end of its log, if it exits or stays silent.
  std::string read_line(std::chrono::milliseconds timeout = std::chrono::seconds(60));

  // Signals it and waits. Returns the exit code, or 128 plus the signal that ended it. One that is
  // still there after 30 seconds is killed.
  int stop(int signal) noexcept;

  [[nodiscard]] std::string log_tail() const;

 private:
  std::string name_;
  std::string log_path_;
  std::string unread_;
  pid_t pid_ = 0;  // 0 once it has been reaped.
  int exit_code_ = 0;
  int stdout_ = -1;
};

}  // namespace ackline::rig
