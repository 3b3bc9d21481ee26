// Reads the records, and produces them in the file's order.
#include "simulator/captured_bus.hpp"

#include <absl/strings/escaping.h>

#include <set>

#include "simulator/json_lines.hpp"
#include "simulator/market.hpp"

namespace ackline::sim {
namespace {

constexpr int most_partitions = 1024;
constexpr int publish_timeout_ms = 60'000;
// The embedded broker keeps 5 MiB of a partition, framing included.
constexpr std::size_t surely_kept_bytes = std::size_t{4} << 20;
constexpr std::size_t framing_bytes = 100;

std::string decoded(sdk::Config& keys, std::string_view key) {
  std::string bytes;
  if (!absl::Base64Unescape(keys.text(key), &bytes)) keys.refuse(key, "is not base64");
  return bytes;
}

}  // namespace

CapturedBus::CapturedBus(const std::string& path) : bytes_(partition_count) {
  std::set<std::pair<int, std::int64_t>> places;
  for (JsonLines lines(path); lines.next();) {
    try {
      sdk::Config keys(lines.line(), "", "");
      for (const char* key : {"partition", "offset"}) {
        if (!keys.has(key)) keys.refuse(key, "is missing");
      }
      Record record{static_cast<int>(keys.integer("partition", 0, 0, most_partitions - 1))};
      const std::int64_t offset = keys.integer("offset", 0, 0, INT64_MAX);
      record.value = decoded(keys, "value");
      std::size_t size = record.value.size() + framing_bytes;
      sdk::Config headers = keys.section("headers");
      for (const std::string& name : headers.keys()) {
        size +=
            name.size() + record.headers.emplace_back(name, decoded(headers, name)).second.size();
      }
      // A record that was fetched twice was on the bus once.
      if (!places.emplace(record.partition, offset).second) continue;
      const auto partition = static_cast<std::size_t>(record.partition);
      bytes_.resize(std::max(bytes_.size(), partition + 1));
      bytes_[partition] += size;
      records_.push_back(std::move(record));
    } catch (const sdk::Error& error) {
      lines.refuse(error.what());
    }
  }
  if (records_.empty()) sdk::fail(ACKLINE_INVALID_ARGUMENT, path, " holds no record");
}

bool CapturedBus::is_large() const { return std::ranges::max(bytes_) > surely_kept_bytes; }

// Only a trial tells how well it compresses.
bool CapturedBus::fits() const { return !is_large() || publish(EmbeddedBroker(partitions())); }

bool CapturedBus::publish(const EmbeddedBroker& broker) const {
  // Every client reads gzip. The long linger leaves batches to fill, so each run makes the same.
  const KafkaClient producer =
      make_client(RD_KAFKA_PRODUCER, {{"bootstrap.servers", broker.address()},
                                      {"compression.codec", is_large() ? "gzip" : "none"},
                                      {"batch.size", "131072"},
                                      {"linger.ms", "10000"},
                                      {"max.in.flight", "1"},
                                      {"message.max.bytes", "1000000000"},
                                      {"queue.buffering.max.messages", "10000000"},
                                      {"queue.buffering.max.kbytes", "2147483647"},
                                      {"socket.nagle.disable", "true"}});
  const KafkaTopic topic(rd_kafka_topic_new(producer.get(), events_topic, nullptr));
  Offsets counts(bytes_.size());
  for (const Record& record : records_) {
    const rd_kafka_resp_err_t error = produce_record(producer.get(), topic.get(), record, nullptr);
    if (error != RD_KAFKA_RESP_ERR_NO_ERROR) {
      throw std::runtime_error(sdk::cat("cannot publish the capture: ", rd_kafka_err2str(error)));
    }
    ++counts[static_cast<std::size_t>(record.partition)];
  }
  rd_kafka_flush(producer.get(), publish_timeout_ms);
  bool kept = true;
  for (int partition = 0; partition < partitions(); ++partition) {
    const std::int64_t count = counts[static_cast<std::size_t>(partition)];
    if (count == 0) continue;
    std::int64_t oldest = 0, end = -1;
    rd_kafka_query_watermark_offsets(producer.get(), events_topic, partition, &oldest, &end,
                                     publish_timeout_ms);
    if (end != count) {
      throw std::runtime_error(sdk::cat("the embedded broker did not take the ", count,
                                        " records of partition ", partition));
    }
    kept = kept && oldest == 0;
  }
  return kept;
}

}  // namespace ackline::sim
