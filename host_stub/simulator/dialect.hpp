// The schema that the simulator speaks. It works in the stand-in's generated messages, and
// translates them at its edges. Thread-safe.
#pragma once

#include <memory>

#include "simulator/translation.hpp"

namespace ackline::sim {

class Dialect {
 public:
  using Proto = google::protobuf::Message;

  // The stand-in, which needs no translation.
  Dialect();
  // Throws std::invalid_argument, listing every cause, for a schema that it cannot speak.
  Dialect(std::string_view descriptor_set, std::string_view mapping);
  ~Dialect();
  static const Dialect& stand_in();

  [[nodiscard]] bool translates() const noexcept { return theirs_ != nullptr; }
  // What it speaks only in part.
  [[nodiscard]] const std::set<std::string>& warnings() const noexcept { return warnings_; }
  // /package.Service/Method for the stand-in's name of it. Empty if it is not served.
  [[nodiscard]] const std::string& method_path(const std::string& name) const;
  [[nodiscard]] std::string type_name(const Proto& ours) const;

  // Both throw std::range_error for a value that the schema cannot hold. Maps go in key order.
  [[nodiscard]] std::string encode(const Proto& ours, const Relatives& relatives = {}) const;
  [[nodiscard]] std::string json(const Proto& ours) const;
  // Throws std::invalid_argument.
  void decode(std::string_view request, Proto& ours) const;

  // Empty until one of those values has come up. From then on the feeds do not match the book.
  [[nodiscard]] std::string failure() const;

 private:
  struct Theirs;

  const Proto& translated(const Proto& ours, const Relatives& relatives,
                          google::protobuf::Arena& arena) const;
  void link_message(const google::protobuf::Descriptor& ours);
  void link_method(const std::string& name, const std::string& path);

  Mapping mapping_;
  std::unique_ptr<Theirs> theirs_;
  std::set<std::string> warnings_;
};

}  // namespace ackline::sim
