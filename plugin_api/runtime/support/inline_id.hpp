// An id that needs no allocation at the lengths in use. glibc also merges small freed blocks only
// later, all at once, which after a large cancel-all is a pause of milliseconds.
#pragma once

#include <boost/container/small_vector.hpp>
#include <string_view>

namespace ackline::runtime {

class InlineId {  // NOLINT(bugprone-exception-escape): moving one never allocates.
 public:
  explicit InlineId(std::string_view text) : text_(text.begin(), text.end()) {}
  [[nodiscard]] std::string_view view() const noexcept { return {text_.data(), text_.size()}; }

 private:
  boost::container::small_vector<char, 40> text_;
};

}  // namespace ackline::runtime
