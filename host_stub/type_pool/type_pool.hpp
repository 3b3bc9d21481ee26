// An operator's descriptor set as libprotobuf's own types, files of edition 2023 included.
#pragma once

#include <google/protobuf/descriptor.h>

namespace ackline {

class TypePool {
 public:
  // Throws std::invalid_argument for bytes that are no FileDescriptorSet. A file that does not
  // build is only left out, as it may be one that nobody needs.
  explicit TypePool(std::string_view descriptor_set);

  [[nodiscard]] const google::protobuf::DescriptorPool& pool() const noexcept { return pool_; }
  // Empty, or why the first file was left out, as a clause to end a message with.
  [[nodiscard]] const std::string& first_failure() const noexcept { return first_failure_; }

 private:
  google::protobuf::DescriptorPool pool_;
  std::string first_failure_;
};

}  // namespace ackline
