// A capture's dropcopy.jsonl, streamed again by the drop copy's method. Its messages are the
// operator's own and are not translated, so a field that the stand-in lacks is served too.
#pragma once

#include <atomic>

#include "simulator/raw_service.hpp"
#include "simulator/schema_files.hpp"

namespace ackline::sim {

class CapturedDropCopy {
 public:
  // Throws sdk::Error or std::invalid_argument for a file or a schema that it cannot serve.
  CapturedDropCopy(const std::string& path, const SchemaFiles& schema);
  CapturedDropCopy(const CapturedDropCopy&) = delete;
  CapturedDropCopy& operator=(const CapturedDropCopy&) = delete;
  ~CapturedDropCopy();

  [[nodiscard]] const std::string& address() const noexcept { return address_; }
  // Until then a stream has only heartbeats.
  void publish() { published_ = batches_.size(); }

 private:
  class Wire;
  struct Report {
    std::string response;  // One that holds it alone. Protobuf joins such messages end to end.
    std::optional<std::string> symbol;  // A cancel reject has none.
  };
  using Batch = std::vector<Report>;

  grpc::Status follow(ServerCall& call, std::string_view request) const;

  std::unique_ptr<Wire> wire_;
  std::vector<Batch> batches_;
  std::atomic<std::size_t> published_ = 0;
  std::string address_;
  RawService server_;  // Last, so that its handlers return before the rest is destroyed.
};

}  // namespace ackline::sim
