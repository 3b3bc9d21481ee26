// Starts the embedded broker, or makes sure that a given one is safe to produce to.
#include "simulator/broker.hpp"

#include <librdkafka/rdkafka_mock.h>

#include <algorithm>
#include <array>
#include <span>
#include <stdexcept>

#include "simulator/bus_records.hpp"
#include "simulator/loopback.hpp"
#include "simulator/market.hpp"

namespace ackline::sim {
namespace {

constexpr int answer_timeout_ms = 15'000;
constexpr std::int32_t embedded_broker_id = 1;

void check(rd_kafka_resp_err_t error, const std::string& action) {
  if (error != RD_KAFKA_RESP_ERR_NO_ERROR) {
    throw std::runtime_error("cannot " + action + ": " + rd_kafka_err2str(error));
  }
}

// The topic's partition count, or 0 if it is missing.
int inspect_cluster(rd_kafka_t* client, const std::string& brokers) {
  const rd_kafka_metadata_t* reply = nullptr;
  check(rd_kafka_metadata(client, 1, nullptr, &reply, answer_timeout_ms), "reach " + brokers);
  const KafkaMetadata metadata(reply);
  // A local port may be a tunnel, and then the cluster gives its real addresses.
  for (const auto& broker :
       std::span(reply->brokers, static_cast<std::size_t>(reply->broker_cnt))) {
    if (!is_loopback_host(broker.host)) {
      throw std::invalid_argument(brokers + " names the broker " + broker.host +
                                  ", which is not on loopback");
    }
  }
  for (const auto& topic : std::span(reply->topics, static_cast<std::size_t>(reply->topic_cnt))) {
    if (std::string_view(topic.topic) == events_topic) return topic.partition_cnt;
  }
  return 0;
}

void create_topic(rd_kafka_t* client) {
  const KafkaQueue replies(rd_kafka_queue_new(client));
  rd_kafka_NewTopic_t* topic = rd_kafka_NewTopic_new(events_topic, partition_count, 1, nullptr, 0);
  rd_kafka_CreateTopics(client, &topic, 1, nullptr, replies.get());
  rd_kafka_NewTopic_destroy(topic);
  // The request has a timeout of its own, so a reply always comes.
  const std::unique_ptr<rd_kafka_event_t, Destroy<rd_kafka_event_destroy>> reply(
      rd_kafka_queue_poll(replies.get(), -1));
  check(rd_kafka_event_error(reply.get()), "create the topic");
  std::size_t count = 0;
  const auto* result = rd_kafka_event_CreateTopics_result(reply.get());
  check(rd_kafka_topic_result_error(*rd_kafka_CreateTopics_result_topics(result, &count)),
        "create the topic");
}

void require_own_record(const rd_kafka_message_t& record) {
  check(record.err, "read the topic");
  rd_kafka_headers_t* headers = nullptr;
  const void* value = nullptr;
  std::size_t size = 0;
  if (rd_kafka_message_headers(&record, &headers) != RD_KAFKA_RESP_ERR_NO_ERROR ||
      rd_kafka_header_get_last(headers, origin_header, &value, &size) !=
          RD_KAFKA_RESP_ERR_NO_ERROR) {
    throw std::invalid_argument(std::string("topic '") + events_topic +
                                "' holds a record that the simulator did not write, at partition " +
                                std::to_string(record.partition) + " offset " +
                                std::to_string(record.offset) + "; give it a broker of its own");
  }
}

// Reads every partition from its beginning for as long as it lives.
class TopicReader {
 public:
  TopicReader(rd_kafka_t* client, int partitions)
      : topic_(rd_kafka_topic_new(client, events_topic, nullptr)),
        queue_(rd_kafka_queue_new(client)),
        partitions_(partitions) {
    for (int i = 0; i < partitions_; ++i) {
      rd_kafka_consume_start_queue(topic_.get(), i, RD_KAFKA_OFFSET_BEGINNING, queue_.get());
    }
  }
  TopicReader(const TopicReader&) = delete;
  TopicReader& operator=(const TopicReader&) = delete;
  ~TopicReader() {
    for (int i = 0; i < partitions_; ++i) rd_kafka_consume_stop(topic_.get(), i);
  }

  Offsets check_to_end() {
    Offsets ends(static_cast<std::size_t>(partitions_), -1);
    while (std::find(ends.begin(), ends.end(), -1) != ends.end()) {
      const KafkaRecord record(rd_kafka_consume_queue(queue_.get(), answer_timeout_ms));
      if (!record) throw std::runtime_error("cannot read the topic: the broker stopped answering");
      if (record->err == RD_KAFKA_RESP_ERR__PARTITION_EOF) {
        ends.at(static_cast<std::size_t>(record->partition)) = record->offset;
      } else {
        require_own_record(*record);
      }
    }
    return ends;
  }

 private:
  KafkaTopic topic_;
  KafkaQueue queue_;
  int partitions_;
};

}  // namespace

KafkaClient make_client(rd_kafka_type_t type, const KafkaSettings& settings,
                        rd_kafka_conf_t* conf) {
  std::array<char, 512> error{};
  // Broker outages are made on purpose here, and whatever fails for good is thrown.
  rd_kafka_conf_set_log_cb(conf, nullptr);
  const bool accepted = std::all_of(settings.begin(), settings.end(), [&](const auto& setting) {
    return rd_kafka_conf_set(conf, setting.first.c_str(), setting.second.c_str(), error.data(),
                             error.size()) == RD_KAFKA_CONF_OK;
  });
  KafkaClient client(accepted ? rd_kafka_new(type, conf, error.data(), error.size()) : nullptr);
  if (!client) {
    rd_kafka_conf_destroy(conf);
    throw std::runtime_error(error.data());
  }
  return client;
}

rd_kafka_resp_err_t produce_record(rd_kafka_t* producer, rd_kafka_topic_t* topic,
                                   const Record& record, void* ticket) {
  rd_kafka_headers_t* headers = rd_kafka_headers_new(record.headers.size());
  for (const auto& [name, value] : record.headers) {
    rd_kafka_header_add(headers, name.data(), std::ssize(name), value.data(), std::ssize(value));
  }
  const rd_kafka_resp_err_t error = rd_kafka_producev(
      producer, RD_KAFKA_V_RKT(topic), RD_KAFKA_V_PARTITION(record.partition),
      RD_KAFKA_V_MSGFLAGS(RD_KAFKA_MSG_F_COPY),
      RD_KAFKA_V_VALUE(const_cast<char*>(record.value.data()), record.value.size()),
      RD_KAFKA_V_HEADERS(headers), RD_KAFKA_V_OPAQUE(ticket), RD_KAFKA_V_END);
  // Otherwise the producer owns them.
  if (error != RD_KAFKA_RESP_ERR_NO_ERROR) rd_kafka_headers_destroy(headers);
  return error;
}

EmbeddedBroker::EmbeddedBroker(int partitions)
    : owner_(make_client(RD_KAFKA_PRODUCER, {})),
      cluster_(rd_kafka_mock_cluster_new(owner_.get(), 1)) {
  if (cluster_ == nullptr) throw std::runtime_error("cannot start the embedded broker");
  rd_kafka_mock_topic_create(cluster_, events_topic, partitions, 1);
  // A client newer than librdkafka 2.0 cannot read that release's mock answers to later versions.
  constexpr std::int16_t list_offsets = 2, last_sound_version = 3;
  check(rd_kafka_mock_set_apiversion(cluster_, list_offsets, 0, last_sound_version),
        "limit the broker's protocol");
}

EmbeddedBroker::~EmbeddedBroker() { rd_kafka_mock_cluster_destroy(cluster_); }

std::string EmbeddedBroker::address() const { return rd_kafka_mock_cluster_bootstraps(cluster_); }

void EmbeddedBroker::set_state(State state) {
  constexpr int a_day_ms = 86'400'000;
  check(rd_kafka_mock_broker_set_rtt(cluster_, embedded_broker_id,
                                     state == State::black_hole ? a_day_ms : 0),
        "set the broker's delay");
  check(state == State::down ? rd_kafka_mock_broker_set_down(cluster_, embedded_broker_id)
                             : rd_kafka_mock_broker_set_up(cluster_, embedded_broker_id),
        "switch the broker");
}

Offsets claim_topic(const std::string& brokers) {
  require_loopback_brokers(brokers);
  const KafkaClient client = make_client(RD_KAFKA_CONSUMER, {{"bootstrap.servers", brokers},
                                                             {"enable.partition.eof", "true"},
                                                             {"enable.auto.offset.store", "false"},
                                                             {"fetch.wait.max.ms", "5"}});
  const int partitions = inspect_cluster(client.get(), brokers);
  if (partitions == 0) {
    create_topic(client.get());
    return Offsets(partition_count);
  }
  if (partitions < partition_count) {
    throw std::invalid_argument(
        std::string("topic '") + events_topic + "' has " + std::to_string(partitions) +
        " partitions, and the simulator needs " + std::to_string(partition_count));
  }
  return TopicReader(client.get(), partitions).check_to_end();
}

}  // namespace ackline::sim
