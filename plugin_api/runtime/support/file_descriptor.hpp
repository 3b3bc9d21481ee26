// An owned file descriptor, and errors from system calls.
#pragma once

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <ackline/sdk/error.hpp>
#include <cerrno>
#include <system_error>
#include <utility>

namespace ackline::runtime {

// Throws if a system call failed. what ends the sentence "cannot ...".
template <class Result>
Result checked(Result result, std::string_view what) {
  if (result >= 0) return result;
  const int cause = errno;
  sdk::fail(ACKLINE_FAILED_PRECONDITION, "cannot ", what, ": ",
            std::generic_category().message(cause));
}

class FileDescriptor {
 public:
  FileDescriptor() = default;
  FileDescriptor(int number, std::string_view what) : number_(checked(number, what)) {}
  FileDescriptor(FileDescriptor&& other) noexcept : number_(other.release()) {}
  FileDescriptor& operator=(FileDescriptor&& other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~FileDescriptor() {
    if (number_ >= 0) close(number_);
  }

  [[nodiscard]] int get() const noexcept { return number_; }
  int release() noexcept { return std::exchange(number_, -1); }

  [[nodiscard]] struct stat status() const {
    struct stat status {};
    checked(fstat(number_, &status), "examine a file");
    return status;
  }

  // Takes the room now, so that no later write finds the disk full.
  void reserve(std::uint64_t size_bytes, std::string_view what) const {
    errno = posix_fallocate(number_, 0, static_cast<off_t>(size_bytes));
    checked(errno == 0 ? 0 : -1, what);
  }

  void write_all(std::string_view bytes, std::string_view what) const {
    while (!bytes.empty()) {
      bytes.remove_prefix(
          static_cast<std::size_t>(checked(write(number_, bytes.data(), bytes.size()), what)));
    }
  }

 private:
  int number_ = -1;
};

}  // namespace ackline::runtime
