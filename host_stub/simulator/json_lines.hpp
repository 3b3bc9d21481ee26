// Reads a JSON Lines file, and names the line in any error about it. `ackline` uses it too.
#pragma once

#include <ackline/sdk/config.hpp>
#include <boost/json/parse.hpp>

#include <fstream>

namespace ackline {

class JsonLines {
 public:
  explicit JsonLines(const std::string& path) : path_(path), file_(path, std::ios::binary) {
    if (!file_) cannot_read();
  }

  // Skips blank lines. False at the end.
  bool next() {
    while (std::getline(file_, text_)) {
      ++number_;
      const std::string_view text = sdk::without_byte_order_mark(text_);
      if (text.find_first_not_of(" \t\r") == std::string_view::npos) continue;
      if (text.find('\0') != std::string_view::npos) {
        refuse("it holds NUL bytes; save the file as UTF-8, not UTF-16");
      }
      boost::system::error_code error;
      line_ = boost::json::parse(text, error);
      if (error) refuse("it is not one whole JSON object in UTF-8: " + error.message());
      if (!line_.is_object()) refuse("it is not a JSON object");
      return true;
    }
    if (file_.bad()) cannot_read();
    return false;
  }

  [[nodiscard]] const boost::json::object& line() const { return line_.get_object(); }
  [[nodiscard]] std::int64_t number() const noexcept { return number_; }

  // A line that cannot be read may have held a fill.
  [[noreturn]] void refuse(std::string_view problem) const {
    sdk::fail(ACKLINE_DATA_LOSS, path_, " line ", number_, ": ", problem);
  }

 private:
  [[noreturn]] void cannot_read() const {
    const int cause = errno;
    sdk::fail(ACKLINE_INVALID_ARGUMENT, "cannot read ", path_, ": ",
              std::generic_category().message(cause));
  }

  std::string path_;
  std::ifstream file_;
  std::string text_;
  boost::json::value line_;
  std::int64_t number_ = 0;
};

}  // namespace ackline
