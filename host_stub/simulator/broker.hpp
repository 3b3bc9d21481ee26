// The simulator's Kafka broker: an embedded one, or a given one whose topic is checked first.
#pragma once

#include <librdkafka/rdkafka.h>

#include <memory>
#include <utility>

#include "simulator/market.hpp"
#include "simulator/resume_token.hpp"

struct rd_kafka_mock_cluster_s;

namespace ackline::sim {

struct Record;

inline constexpr const char* events_topic = "events";

template <auto destroy>
struct Destroy {
  void operator()(auto* handle) const { destroy(handle); }
};
using KafkaClient = std::unique_ptr<rd_kafka_t, Destroy<rd_kafka_destroy>>;
using KafkaTopic = std::unique_ptr<rd_kafka_topic_t, Destroy<rd_kafka_topic_destroy>>;
using KafkaQueue = std::unique_ptr<rd_kafka_queue_t, Destroy<rd_kafka_queue_destroy>>;
using KafkaRecord = std::unique_ptr<rd_kafka_message_t, Destroy<rd_kafka_message_destroy>>;
using KafkaMetadata =
    std::unique_ptr<const rd_kafka_metadata_t, Destroy<rd_kafka_metadata_destroy>>;
using KafkaSettings = std::vector<std::pair<std::string, std::string>>;

// Takes `conf`, and throws if a setting is refused.
KafkaClient make_client(rd_kafka_type_t type, const KafkaSettings& settings,
                        rd_kafka_conf_t* conf = rd_kafka_conf_new());

// Queues a copy of the record. `ticket` comes back with its confirmation.
rd_kafka_resp_err_t produce_record(rd_kafka_t* producer, rd_kafka_topic_t* topic,
                                   const Record& record, void* ticket);

// librdkafka's mock cluster, with one broker and the events topic.
class EmbeddedBroker {
 public:
  enum class State { up, down, black_hole };

  explicit EmbeddedBroker(int partitions = partition_count);
  EmbeddedBroker(const EmbeddedBroker&) = delete;
  EmbeddedBroker& operator=(const EmbeddedBroker&) = delete;
  ~EmbeddedBroker();

  [[nodiscard]] std::string address() const;
  void set_state(State state);

 private:
  KafkaClient owner_;
  rd_kafka_mock_cluster_s* cluster_;
};

// Creates the events topic if it is missing, and returns each partition's end. Throws
// std::invalid_argument if the cluster is off loopback or any record is not a simulator's.
Offsets claim_topic(const std::string& brokers);

}  // namespace ackline::sim
