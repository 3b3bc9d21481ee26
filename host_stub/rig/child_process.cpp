// Starts, reads and ends child processes.
#include "child_process.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>
#include <ackline/sdk/config.hpp>

#include <atomic>
#include <csignal>
#include <thread>

namespace ackline::rig {
namespace {

using Clock = std::chrono::steady_clock;
using namespace std::chrono_literals;

std::atomic<int> caught_signal = 0;

std::vector<char*> child_environment() {
  std::vector<char*> kept;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view text = *entry;
    if (!text.starts_with("EP3_") && !text.starts_with("OTEL_")) kept.push_back(*entry);
  }
  kept.push_back(nullptr);
  return kept;
}

// Runs between fork and exec, where only async-signal-safe calls are allowed.
[[noreturn]] void become(char** arguments, char** environment, const char* log_path, int output,
                         pid_t parent) {
  // In a group of its own it misses the terminal's Ctrl-C, and we end the children in order.
  setpgid(0, 0);
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  const int log = open(log_path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
  if (getppid() == parent && dup2(output, STDOUT_FILENO) >= 0 && dup2(log, STDERR_FILENO) >= 0) {
    execve(arguments[0], arguments, environment);
  }
  _exit(127);
}

}  // namespace

void catch_interrupts() {
  for (const int signal : {SIGINT, SIGTERM, SIGHUP}) {
    std::signal(signal, [](int number) { caught_signal = number; });
  }
}

void throw_if_interrupted() {
  if (const int signal = caught_signal) throw Interrupted{signal};
}

ChildProcess::ChildProcess(std::vector<std::string> command, std::string log_path)
    : name_(command.front()), log_path_(std::move(log_path)) {
  std::vector<char*> arguments(command.size() + 1);
  std::transform(command.begin(), command.end(), arguments.begin(),
                 [](std::string& word) { return word.data(); });
  std::vector<char*> environment = child_environment();
  const pid_t parent = getpid();
  std::array<int, 2> pipe{-1, -1};
  const bool can_run = access(name_.c_str(), X_OK) == 0 && pipe2(pipe.data(), O_CLOEXEC) == 0;
  pid_ = can_run ? fork() : -1;
  if (pid_ == 0) become(arguments.data(), environment.data(), log_path_.c_str(), pipe[1], parent);
  const int cause = errno;
  close(pipe[1]);
  stdout_ = pipe[0];
  if (pid_ > 0) return;
  close(stdout_);
  throw std::system_error(cause, std::generic_category(), "cannot start " + name_);
}

ChildProcess::~ChildProcess() {
  stop(SIGKILL);
  close(stdout_);
}

std::string ChildProcess::read_line(std::chrono::milliseconds timeout) {
  const Clock::time_point deadline = Clock::now() + timeout;
  while (unread_.find('\n') == std::string::npos) {
    throw_if_interrupted();
    if (Clock::now() > deadline) {
      sdk::fail(ACKLINE_DEADLINE_EXCEEDED, name_, " is not ready in time:\n", log_tail());
    }
    pollfd readable{stdout_, POLLIN, 0};
    if (poll(&readable, 1, 50) <= 0) continue;
    std::array<char, 4096> block;
    const ssize_t size = read(stdout_, block.data(), block.size());
    if (size <= 0) {
      const int code = stop(0);
      constexpr int bad_usage = 2;
      sdk::fail(code == bad_usage ? ACKLINE_INVALID_ARGUMENT : ACKLINE_UNAVAILABLE, name_,
                " exited with ", code, ":\n", log_tail());
    }
    unread_.append(block.data(), static_cast<std::size_t>(size));
  }
  std::string line = unread_.substr(0, unread_.find('\n'));
  unread_.erase(0, line.size() + 1);
  return line;
}

int ChildProcess::stop(int signal) noexcept {
  if (pid_ == 0) return exit_code_;
  kill(pid_, signal);
  const Clock::time_point deadline = Clock::now() + 30s;
  int status = 0;
  while (waitpid(pid_, &status, WNOHANG) == 0) {
    if (Clock::now() > deadline) kill(pid_, SIGKILL);
    std::this_thread::sleep_for(2ms);
  }
  pid_ = 0;
  return exit_code_ = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

std::string ChildProcess::log_tail() const {
  constexpr std::size_t most_bytes = 4000;
  const std::string log = sdk::read_file(log_path_);
  return log.substr(log.size() - std::min(log.size(), most_bytes));
}

}  // namespace ackline::rig
