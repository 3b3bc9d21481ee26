// Strict reading of JSON config: every error names its key, and a key nobody read is an error.
#pragma once

#include <ackline/sdk/error.hpp>
#include <boost/json/stream_parser.hpp>
#include <boost/json/value.hpp>

#include <cerrno>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <initializer_list>
#include <memory>
#include <system_error>
#include <utility>
#include <vector>

namespace ackline::sdk {

inline std::string read_file(const std::string& path) {
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> file(std::fopen(path.c_str(), "rbe"),
                                                             std::fclose);
  std::string bytes;
  std::array<char, 16384> block;
  while (file) {
    const std::size_t size = std::fread(block.data(), 1, block.size(), file.get());
    if (size == 0) break;
    bytes.append(block.data(), size);
  }
  if (!file || std::ferror(file.get()) != 0) {
    const int cause = errno;
    fail(ACKLINE_INVALID_ARGUMENT, "cannot read ", path, ": ",
         std::generic_category().message(cause));
  }
  return bytes;
}

inline std::string_view without_byte_order_mark(std::string_view text) noexcept {
  return text.starts_with("\xEF\xBB\xBF") ? text.substr(3) : text;
}

// JSON as people save it: comments, trailing commas and a byte-order mark are fine.
inline boost::json::object parse_object(std::string_view text, std::string_view what) {
  text = without_byte_order_mark(text);
  if (text.find('\0') != std::string_view::npos) {
    fail(ACKLINE_INVALID_ARGUMENT, what, " holds NUL bytes; save it as UTF-8, not UTF-16");
  }
  boost::json::parse_options options;
  options.allow_comments = true;
  options.allow_trailing_commas = true;
  boost::json::stream_parser parser({}, options);
  boost::system::error_code error;
  const std::size_t read = parser.write(text.data(), text.size(), error);
  if (!error) parser.write("\n", 1, error);  // Ends a comment on the last line.
  if (!error) parser.finish(error);
  if (error) {
    // Boost's count is wild when it stops at a / in the place of a value.
    if (read > text.size())
      fail(ACKLINE_INVALID_ARGUMENT, what, " is not valid JSON: a stray / or an open comment");
    const auto line = 1 + std::count(text.begin(), text.begin() + read, '\n');
    fail(ACKLINE_INVALID_ARGUMENT, what, " is not valid JSON in UTF-8 at line ", line, ": ",
         error.message());
  }
  boost::json::value value = parser.release();
  if (!value.is_object()) fail(ACKLINE_INVALID_ARGUMENT, what, " must be a JSON object");
  return std::move(value.as_object());
}

// One object of a config. Reading a key takes it out, and finish() refuses whatever is left.
// A null counts as absent.
class Config {
 public:
  Config(boost::json::object keys, std::string prefix, std::string base_dir)
      : keys_(std::move(keys)), prefix_(std::move(prefix)), base_dir_(std::move(base_dir)) {}

  static Config parse(std::string_view text, std::string_view base_dir) {
    return {parse_object(text, "the config"), "", std::string(base_dir)};
  }

  [[nodiscard]] bool has(std::string_view key) const {
    const boost::json::value* value = keys_.if_contains(key);
    return value != nullptr && !value->is_null();
  }

  // The keys not yet read, for an object whose keys the user chooses.
  [[nodiscard]] std::vector<std::string> keys() const {
    std::vector<std::string> names;
    for (const auto& entry : keys_) names.emplace_back(entry.key());
    return names;
  }

  boost::json::value take(std::string_view key) {
    auto* const entry = keys_.find(key);
    if (entry == keys_.end()) return nullptr;
    boost::json::value value = std::move(entry->value());
    keys_.erase(entry);
    return value;
  }

  // All that is not yet read, to hand on.
  boost::json::object rest() { return std::exchange(keys_, {}); }

  std::string text(std::string_view key) {
    if (!has(key)) refuse(key, "is missing");
    return text(key, "");
  }

  std::string text(std::string_view key, std::string_view fallback) {
    const boost::json::value value = take(key);
    if (value.is_null()) return std::string(fallback);
    if (!value.is_string()) refuse(key, "must be a string");
    return std::string(value.get_string());
  }

  // The first choice is the default.
  std::string choice(std::string_view key, std::initializer_list<std::string_view> choices) {
    std::string value = text(key, *choices.begin());
    std::string names;
    for (const std::string_view name : choices) {
      if (name == value) return value;
      names += cat(names.empty() ? "" : ", ", name);
    }
    refuse(key, cat("is \"", value, "\", but must be one of: ", names));
  }

  std::int64_t integer(std::string_view key, std::int64_t fallback, std::int64_t least,
                       std::int64_t most) {
    const boost::json::value value = take(key);
    if (value.is_null()) return fallback;
    boost::system::error_code error;
    const auto number = value.to_number<std::int64_t>(error);
    if (error || number < least || number > most) {
      refuse(key, cat("must be a whole number from ", least, " to ", most));
    }
    return number;
  }

  std::size_t count(std::string_view key, std::int64_t fallback, std::int64_t least,
                    std::int64_t most) {
    return static_cast<std::size_t>(integer(key, fallback, least, most));
  }

  bool flag(std::string_view key, bool fallback) {
    const boost::json::value value = take(key);
    if (value.is_null()) return fallback;
    if (!value.is_bool()) refuse(key, "must be true or false");
    return value.get_bool();
  }

  // Empty if absent. A relative path starts from the config's own folder.
  std::string path(std::string_view key) {
    std::string value = text(key, "");
    if (value.empty() || value.front() == '/' || base_dir_.empty()) return value;
    return cat(base_dir_, '/', value);
  }

  // A string, {"env": NAME} or {"file": PATH}; empty if absent. No error repeats it.
  std::string secret(std::string_view key) {
    if (!has(key) || keys_.at(key).is_string()) return text(key, "");
    if (!keys_.at(key).is_object()) refuse(key, R"(must be a string, {"env":...} or {"file":...})");
    Config source = section(key);
    const std::string variable = source.text("env", "");
    const std::string file = source.path("file");
    source.finish();
    if (variable.empty() == file.empty()) refuse(key, R"(needs one of "env" and "file")");
    if (!file.empty()) return read_secret_file(file);
    const char* value = std::getenv(variable.c_str());
    if (value == nullptr) refuse(key, cat("names the variable ", variable, ", which is not set"));
    return value;
  }

  static std::string read_secret_file(const std::string& path) {
    const std::string bytes = read_file(path);
    const std::string_view value = without_byte_order_mark(bytes);
    return std::string(value.substr(0, value.find_last_not_of(" \t\r\n") + 1));
  }

  std::vector<std::string> texts(std::string_view key) {
    std::vector<std::string> values;
    for (const boost::json::value& item : list(key)) {
      if (!item.is_string()) refuse(key, "must be a list of strings");
      values.emplace_back(item.get_string());
    }
    return values;
  }

  // Empty if absent. The caller finishes it.
  Config section(std::string_view key) { return child(take(key), key); }

  std::vector<Config> sections(std::string_view key) {
    std::vector<Config> items;
    for (boost::json::value& item : list(key)) {
      items.push_back(child(std::move(item), cat(key, '[', items.size(), ']')));
    }
    return items;
  }

  void finish() const {
    if (keys_.empty()) return;
    std::string names;
    for (const std::string& key : keys())
      names += cat(names.empty() ? "\"" : ", \"", prefix_, key, '"');
    fail(ACKLINE_INVALID_ARGUMENT, "unknown config key ", names);
  }

  [[noreturn]] void refuse(std::string_view key, std::string_view problem) const {
    fail(ACKLINE_INVALID_ARGUMENT, "config key \"", prefix_, key, "\" ", problem);
  }

 private:
  boost::json::array list(std::string_view key) {
    boost::json::value value = take(key);
    if (value.is_null()) return {};
    if (!value.is_array()) refuse(key, "must be a list");
    return std::move(value.get_array());
  }

  [[nodiscard]] Config child(boost::json::value value, std::string_view key) const {
    if (value.is_null()) value.emplace_object();
    if (!value.is_object()) refuse(key, "must be an object");
    return {std::move(value.get_object()), cat(prefix_, key, '.'), base_dir_};
  }

  boost::json::object keys_;
  std::string prefix_;
  std::string base_dir_;
};

}  // namespace ackline::sdk
