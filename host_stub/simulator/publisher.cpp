// A request's own thread encodes and produces its few messages, and librdkafka's thread takes the
// confirmations, so an order wakes no thread of ours. One sends what is many, held or refused.
#include "simulator/publisher.hpp"

#include <array>

namespace ackline::sim {

KafkaSettings producer_settings(const ProducerOptions& options) {
  return {{"bootstrap.servers", options.brokers},
          {"compression.codec", options.compression},
          {"linger.ms", "0"},
          {"socket.nagle.disable", "true"},
          {"enable.idempotence", options.idempotent ? "true" : "false"},
          {"max.in.flight", options.idempotent ? "5" : "1"},
          // Through any outage, records wait.
          {"message.timeout.ms", "0"},
          {"queue.buffering.max.kbytes", "262144"},
          {"retry.backoff.ms", "20"},
          {"reconnect.backoff.ms", "20"},
          {"reconnect.backoff.max.ms", "200"},
          {"topic.metadata.refresh.fast.interval.ms", "50"},
          {"topic.metadata.refresh.interval.ms", "1000"},
          // Room for a chunk and its headers, and under a broker's default limit.
          {"message.max.bytes", "1040000"}};
}

namespace {

constexpr std::size_t most_sent_by_caller = 4;

// librdkafka also reports a record that it refuses at once, from inside the call.
thread_local bool is_producing = false;

// The queue drains, and a deleted topic may be made again.
bool may_pass(rd_kafka_resp_err_t error) {
  return error == RD_KAFKA_RESP_ERR__QUEUE_FULL || error == RD_KAFKA_RESP_ERR__UNKNOWN_TOPIC ||
         error == RD_KAFKA_RESP_ERR__UNKNOWN_PARTITION;
}

}  // namespace

Publisher::Publisher(const ProducerOptions& producer, const BusOptions& options, DropCopyLog& log)
    : log_(log), encoder_(options) {
  rd_kafka_conf_t* conf = rd_kafka_conf_new();
  // A delivery report would go through a queue, to a thread that polls it.
  const auto intercept = [](rd_kafka_t* producer, const rd_kafka_conf_t*, void* self, char*,
                            std::size_t) {
    const auto acknowledge = [](rd_kafka_t*, rd_kafka_message_t* record, void* publisher) {
      if (!is_producing) static_cast<Publisher*>(publisher)->confirm(*record);
      return RD_KAFKA_RESP_ERR_NO_ERROR;
    };
    return rd_kafka_interceptor_add_on_acknowledgement(producer, "ackline-sim", acknowledge, self);
  };
  rd_kafka_conf_interceptor_add_on_new(conf, "ackline-sim", intercept, this);
  producer_ = make_client(RD_KAFKA_PRODUCER, producer_settings(producer), conf);
  topic_.reset(rd_kafka_topic_new(producer_.get(), events_topic, nullptr));
  sender_ = std::thread([this] { send_loop(); });
}

void Publisher::stop() {
  const std::lock_guard lock(mutex_);
  stopping_ = true;
  work_.notify_all();
  progress_.notify_all();
}

Publisher::~Publisher() {
  stop();
  sender_.join();
}

void Publisher::publish(Messages messages) {
  if (messages.empty()) return;
  Lock lock(mutex_);
  published_ += messages.size();
  for (Message& message : messages) waiting_.push_back(std::move(message));
  if (waiting_.size() <= most_sent_by_caller) {
    while (has_work() && send_next(lock)) continue;
  }
  if (has_work()) work_.notify_one();
}

void Publisher::tick() { rd_kafka_poll(producer_.get(), 0); }

void Publisher::hold(bool held) {
  const std::lock_guard lock(mutex_);
  held_ = held;
  work_.notify_one();
}

bool Publisher::flush(std::chrono::milliseconds timeout) {
  std::unique_lock lock(mutex_);
  const auto confirmed = [this, count = published_] {
    return sent_ >= count && (unconfirmed_.empty() || unconfirmed_.begin()->first.first >= count);
  };
  progress_.wait_for(lock, timeout, [&] { return stopping_ || confirmed(); });
  return confirmed();
}

int Publisher::count_partitions() {
  const rd_kafka_metadata_t* reply = nullptr;
  rd_kafka_metadata(producer_.get(), 0, topic_.get(), &reply, 5'000);
  const KafkaMetadata metadata(reply);
  return metadata && metadata->topic_cnt == 1 ? metadata->topics->partition_cnt : 0;
}

std::size_t Publisher::backlog() const {
  const std::lock_guard lock(mutex_);
  return waiting_.size();
}

std::string Publisher::failure() const {
  Lock lock(mutex_);
  const rd_kafka_resp_err_t error = failure_;
  lock.unlock();
  if (error == RD_KAFKA_RESP_ERR_NO_ERROR) return {};
  std::array<char, 512> fatal{};
  rd_kafka_fatal_error(producer_.get(), fatal.data(), fatal.size());
  return std::string("the broker refused a record: ") +
         (fatal.front() != '\0' ? fatal.data() : rd_kafka_err2str(error));
}

bool Publisher::has_work() const {
  return !sending_ && !stopping_ && (!tickets_.empty() || (!held_ && !waiting_.empty()));
}

void Publisher::send_loop() {
  Lock lock(mutex_);
  for (;;) {
    work_.wait(lock, [this] { return stopping_ || has_work(); });
    if (stopping_) return;
    if (!send_next(lock)) work_.wait_for(lock, std::chrono::milliseconds(10));
  }
}

// Sends one message, or what is left of one. False if the producer cannot take it all yet.
bool Publisher::send_next(Lock& lock) {
  sending_ = true;
  if (tickets_.empty()) {
    Message message = std::move(waiting_.front());
    waiting_.pop_front();
    lock.unlock();
    records_ = encoder_.encode(message);
    SharedEvents events;
    if (!message.events.empty()) events = std::make_shared<const Events>(std::move(message.events));
    lock.lock();
    for (std::size_t i = 0; i < records_.size(); ++i) {
      tickets_.push_back(&*unconfirmed_.emplace(std::pair(sent_, i), nullptr).first);
    }
    if (!tickets_.empty()) tickets_.back()->second = std::move(events);
  }
  lock.unlock();
  while (!tickets_.empty() && produce(records_[records_.size() - tickets_.size()], *tickets_[0])) {
    tickets_.pop_front();
  }
  lock.lock();
  sending_ = false;
  if (!tickets_.empty()) return false;
  ++sent_;
  progress_.notify_all();
  return true;
}

// False if it should be tried again.
bool Publisher::produce(const Record& record, Unconfirmed::value_type& ticket) {
  is_producing = true;
  const rd_kafka_resp_err_t error = produce_record(producer_.get(), topic_.get(), record, &ticket);
  is_producing = false;
  if (error == RD_KAFKA_RESP_ERR_NO_ERROR) return true;
  if (may_pass(error)) return false;
  fail(error);
  return true;
}

// It may not call librdkafka.
void Publisher::confirm(const rd_kafka_message_t& record) {
  if (record.err != RD_KAFKA_RESP_ERR_NO_ERROR) return fail(record.err);
  auto& [key, events] = *static_cast<Unconfirmed::value_type*>(record._private);
  log_.append(record.partition, record.offset, std::move(events));
  const std::lock_guard lock(mutex_);
  unconfirmed_.erase(unconfirmed_.find(key));
  progress_.notify_all();
}

void Publisher::fail(rd_kafka_resp_err_t error) {
  const std::lock_guard lock(mutex_);
  if (failure_ == RD_KAFKA_RESP_ERR_NO_ERROR) failure_ = error;  // The first is the cause.
}

}  // namespace ackline::sim
