// The child leaves its verdict in a memory file, so the parent has only its end to wait for.
#include "child.hpp"

#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>
#include <ackline/sdk/config.hpp>

#include <csignal>
#include <cstring>
#include <optional>
#include <thread>

namespace ackline::validate {
namespace {

using sdk::cat;

int checked(int result, const char* call) {
  if (result < 0) throw std::system_error(errno, std::generic_category(), call);
  return result;
}

std::string read_and_close(int file) {
  std::string bytes = sdk::read_file(cat("/proc/self/fd/", file));
  close(file);
  return bytes;
}

[[noreturn]] void be_child(const std::function<std::string()>& work, int verdict_file,
                           int stdout_file) {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  const rlimit no_core{0, 0};
  setrlimit(RLIMIT_CORE, &no_core);
  dup2(stdout_file, STDOUT_FILENO);
  std::string verdict;
  sdk::ErrorSlot error;
  if (sdk::guard(&error, [&] { verdict = '+' + work(); }) != ACKLINE_OK) {
    verdict = cat('-', error.message);
  }
  std::fflush(stdout);
  _exit(write(verdict_file, verdict.data(), verdict.size()) < 0 ? 1 : 0);
}

// Empty if it had to be killed.
std::optional<int> wait_for(pid_t child, std::chrono::seconds timeout) {
  const auto deadline = std::chrono::steady_clock::now() + timeout;
  int status = 0;
  while (checked(waitpid(child, &status, WNOHANG), "waitpid") == 0) {
    if (std::chrono::steady_clock::now() > deadline) {
      kill(child, SIGKILL);
      waitpid(child, &status, 0);
      return std::nullopt;
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
  }
  return status;
}

}  // namespace

Verdict run_in_child(const std::function<std::string()>& work, std::chrono::seconds timeout) {
  const int verdict_file = checked(memfd_create("verdict", MFD_CLOEXEC), "memfd_create");
  const int stdout_file = checked(memfd_create("stdout", MFD_CLOEXEC), "memfd_create");
  std::fflush(stdout);
  const pid_t child = checked(fork(), "fork");
  if (child == 0) be_child(work, verdict_file, stdout_file);
  const std::optional<int> status = wait_for(child, timeout);
  const bool printed = lseek(stdout_file, 0, SEEK_END) > 0;
  close(stdout_file);
  const std::string verdict = read_and_close(verdict_file);

  if (!status) return {false, cat("it did not finish in ", timeout.count(), " s")};
  if (WIFSIGNALED(*status)) return {false, cat("it crashed: ", strsignal(WTERMSIG(*status)))};
  if (verdict.empty()) return {false, cat("it ended the process with code ", WEXITSTATUS(*status))};
  if (verdict[0] == '+' && printed) return {false, "it wrote to stdout, which is the host's"};
  return {verdict[0] == '+', verdict.substr(1)};
}

}  // namespace ackline::validate
