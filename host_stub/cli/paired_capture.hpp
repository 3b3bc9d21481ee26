// Reads a capture's folder: bus.jsonl, dropcopy.jsonl and perhaps capture.json.
#pragma once

#include <filesystem>
#include <functional>

#include "bus_file.hpp"

namespace ackline::cli {

// An execution or a cancel reject.
struct CapturedReport {
  bool is_reject = false;
  std::string_view native;
  // It came while a live capture was starting or stopping, so the other side may well lack it.
  bool in_margin = false;
  std::int32_t partition = -1;  // Of an execution on the bus.
};

class PairedCapture {
 public:
  using ReportVisitor = std::function<void(const CapturedReport&)>;
  using GapVisitor = std::function<void(const char* cause, bool in_margin)>;

  explicit PairedCapture(std::filesystem::path directory);

  // What capture.json says of how to read the bus, in the form of the Kafka feed's config.
  [[nodiscard]] const boost::json::object& feed_keys() const noexcept { return feed_keys_; }

  [[nodiscard]] BusFile open_bus(sdk::Config keys) const;
  // Both throw DataLoss, naming the place, at what they cannot read.
  void read_drop_copy(const ackline_feed_schema& schema, const ReportVisitor& visit) const;
  void read_bus(BusFile& file, const ReportVisitor& visit, const GapVisitor& visit_gap) const;

 private:
  // The lines of one file that came while a live capture was on. A written capture has no margins.
  struct Window {
    std::int64_t after_line = 0, through_line = INT64_MAX;
    [[nodiscard]] bool excludes(std::int64_t line) const {
      return line <= after_line || line > through_line;
    }
  };

  std::filesystem::path directory_;
  boost::json::object feed_keys_;
  Window bus_window_, native_window_;
};

}  // namespace ackline::cli
