// Produces the exchange's messages in order, and hands each record that the broker confirms to the
// drop copy. This is the only Kafka producer in Ackline. Thread-safe.
#pragma once

#include <map>
#include <span>
#include <thread>

#include "simulator/broker.hpp"
#include "simulator/bus_records.hpp"
#include "simulator/dropcopy_log.hpp"

namespace ackline::sim {

struct ProducerOptions {
  std::string brokers;
  std::string compression = "none";
  // Without it, a broker outage can repeat or reorder records. With it, librdkafka 2.0's thread
  // spins whenever five records of one partition await their confirmation.
  bool idempotent = true;
};

KafkaSettings producer_settings(const ProducerOptions& options);

class Publisher {
 public:
  Publisher(const ProducerOptions& producer, const BusOptions& options, DropCopyLog& log);
  Publisher(const Publisher&) = delete;
  Publisher& operator=(const Publisher&) = delete;
  ~Publisher();

  // Never waits for the broker.
  void publish(Messages messages);
  // Call it now and then, to discard the producer's reports of outages.
  void tick();
  // While held, messages wait here and reach neither feed.
  void hold(bool held);
  // Waits until the broker has confirmed all that was published before the call.
  bool flush(std::chrono::milliseconds timeout);
  // Gives up on what is unpublished, and ends every flush.
  void stop();
  // Asks the broker, so that a partition added since the start can be used at once.
  int count_partitions();

  // Messages not yet given to the producer. Callers bound it by refusing new work.
  [[nodiscard]] std::size_t backlog() const;
  // Empty unless a record has been lost, after which the bus no longer matches the book.
  [[nodiscard]] std::string failure() const;

 private:
  // By message number, then by the record's place in the message.
  using Unconfirmed = std::map<std::pair<std::uint64_t, std::size_t>, SharedEvents>;
  using Lock = std::unique_lock<std::mutex>;

  [[nodiscard]] bool has_work() const;
  void send_loop();
  bool send_next(Lock& lock);
  bool produce(const Record& record, Unconfirmed::value_type& ticket);
  void confirm(const rd_kafka_message_t& record);
  void fail(rd_kafka_resp_err_t error);

  DropCopyLog& log_;
  mutable std::mutex mutex_;
  std::condition_variable work_;
  std::condition_variable progress_;
  std::deque<Message> waiting_;
  Unconfirmed unconfirmed_;
  std::uint64_t published_ = 0;
  std::uint64_t sent_ = 0;
  bool held_ = false;
  bool stopping_ = false;
  rd_kafka_resp_err_t failure_ = RD_KAFKA_RESP_ERR_NO_ERROR;

  // The thread that sets `sending_` has these three to itself.
  bool sending_ = false;
  BusEncoder encoder_;
  std::span<const Record> records_;               // Of the message being sent.
  std::deque<Unconfirmed::value_type*> tickets_;  // Of the last of those, not yet produced.

  KafkaClient producer_;
  KafkaTopic topic_;
  std::thread sender_;
};

}  // namespace ackline::sim
