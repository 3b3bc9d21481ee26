// Runs the Kafka feed's own pipeline over a bus.jsonl.
#pragma once

#include "commands.hpp"
#include "feed_kafka/bus.hpp"
#include "simulator/json_lines.hpp"

namespace ackline::cli {

// Adds the options that were given to keys, which are in the form of the Kafka feed's config.
// With no schema from either, it is the stand-in.
sdk::Config bus_file_keys(const BusFileOptions& options, boost::json::object keys = {});

class BusFile {
 public:
  // An empty token reads from the file's start.
  BusFile(const std::string& path, sdk::Config keys, std::string_view token);

  [[nodiscard]] ackline_feed_schema schema() const noexcept { return synthesizer_.schema(); }

  // Reads on to the next batch; false at the end. Throws as the feed would. It can carry on after
  // OutOfRange.
  bool next();
  [[nodiscard]] ackline_batch batch() const noexcept { return bus_.batch(); }
  [[nodiscard]] bus::Token token() const { return bus_.token(); }
  [[nodiscard]] std::int64_t line_number() const noexcept { return lines_.number(); }

 private:
  bool read_record();

  JsonLines lines_;
  ep3::Synthesizer synthesizer_;
  bus::Bus bus_;
  std::optional<bus::StoredRecord> record_;
  bool pending_ = false;  // record_ has yet to be accepted.
  std::map<std::int32_t, std::vector<std::int64_t>> offsets_;
};

}  // namespace ackline::cli
