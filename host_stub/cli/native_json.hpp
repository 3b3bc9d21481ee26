// Native messages to and from protobuf JSON, in whatever schema a feed was given.
#pragma once

#include <ackline/feed.h>

#include <memory>
#include <string>

namespace ackline::cli {

class NativeJson {
 public:
  enum class Type { execution, cancel_reject };

  // Throws InvalidArgument if libprotobuf refuses the descriptor set.
  explicit NativeJson(const ackline_feed_schema& schema);
  ~NativeJson();
  NativeJson(const NativeJson&) = delete;
  NativeJson& operator=(const NativeJson&) = delete;

  // Both throw DataLoss for what is not such a message.
  [[nodiscard]] std::string to_json(Type type, std::string_view native) const;
  [[nodiscard]] std::string from_json(Type type, const std::string& json) const;

  // A line of `tail` and of dropcopy.jsonl is open_line(batch), then end_line(token).
  [[nodiscard]] std::string open_line(const ackline_batch& batch) const;
  static std::string end_line(std::string_view token);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace ackline::cli
