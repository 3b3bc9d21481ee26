// A consumer with no group, set up as the Kafka feed's is, so that neither feed has the better one.
#include "simulator/bus_reader.hpp"

namespace ackline::sim {
namespace {

KafkaSettings reader_settings(const BusAddress& bus) {
  return {{"bootstrap.servers", bus.brokers},
          {"client.id", "ackline-sim-dropcopy"},
          {"enable.auto.commit", "false"},
          {"enable.auto.offset.store", "false"},
          {"allow.auto.create.topics", "false"},
          // Retention and a recreated topic move EP3's drop copy on silently too.
          {"auto.offset.reset", "earliest"},
          {"check.crcs", "true"},
          {"enable.partition.eof", "true"},
          {"fetch.min.bytes", "1"},
          // A new record does not end the embedded broker's wait.
          {"fetch.wait.max.ms", bus.embedded ? "1" : "50"},
          {"fetch.max.bytes", "16384"},
          {"message.max.bytes", "1000"},  // To a consumer, only the least that the above may be.
          {"receive.message.max.bytes", "134217728"},
          {"fetch.error.backoff.ms", "10"},
          {"topic.metadata.refresh.fast.interval.ms", "20"},
          {"topic.metadata.refresh.interval.ms", "5000"},
          {"queued.min.messages", "1000000"},
          {"queued.max.messages.kbytes", "262144"},
          {"socket.nagle.disable", "true"},
          {"socket.timeout.ms", "5000"},
          {"socket.connection.setup.timeout.ms", "3000"},
          {"reconnect.backoff.ms", "20"},
          {"reconnect.backoff.max.ms", "200"}};
}

}  // namespace

BusReader::BusReader(const BusAddress& bus, Offsets start)
    : consumer_(make_client(RD_KAFKA_CONSUMER, reader_settings(bus))),
      topic_(rd_kafka_topic_new(consumer_.get(), events_topic, nullptr)),
      queue_(rd_kafka_queue_get_main(consumer_.get())),
      fetched_(std::move(start)) {
  int partition = 0;
  for (const std::int64_t offset : fetched_) {
    rd_kafka_consume_start_queue(topic_.get(), partition++, offset, queue_.get());
  }
}

BusReader::~BusReader() {
  for (int i = 0; i < std::ssize(fetched_); ++i) rd_kafka_consume_stop(topic_.get(), i);
}

void BusReader::fetch(std::chrono::milliseconds wait) {
  for (auto wait_ms = static_cast<int>(wait.count());; wait_ms = 0) {
    const KafkaRecord record(rd_kafka_consume_queue(queue_.get(), wait_ms));
    if (!record) return;
    // librdkafka retries whatever else goes wrong.
    const bool at_end = record->err == RD_KAFKA_RESP_ERR__PARTITION_EOF;
    if (record->err != RD_KAFKA_RESP_ERR_NO_ERROR && !at_end) continue;
    fetched_.at(static_cast<std::size_t>(record->partition)) = record->offset + (at_end ? 0 : 1);
  }
}

}  // namespace ackline::sim
