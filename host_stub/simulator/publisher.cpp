// One thread encodes and produces; another takes the broker's confirmations.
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

// The queue drains, and a deleted topic may be made again.
bool may_pass(rd_kafka_resp_err_t error) {
  return error == RD_KAFKA_RESP_ERR__QUEUE_FULL || error == RD_KAFKA_RESP_ERR__UNKNOWN_TOPIC ||
         error == RD_KAFKA_RESP_ERR__UNKNOWN_PARTITION;
}

}  // namespace

Publisher::Publisher(const ProducerOptions& producer, const BusOptions& options, DropCopyLog& log)
    : log_(log), encoder_(options) {
  rd_kafka_conf_t* conf = rd_kafka_conf_new();
  rd_kafka_conf_set_opaque(conf, this);
  rd_kafka_conf_set_dr_msg_cb(conf, [](rd_kafka_t*, const rd_kafka_message_t* record, void* self) {
    static_cast<Publisher*>(self)->confirm(*record);
  });
  producer_ = make_client(RD_KAFKA_PRODUCER, producer_settings(producer), conf);
  topic_.reset(rd_kafka_topic_new(producer_.get(), events_topic, nullptr));
  sender_ = std::thread([this] { send_loop(); });
  confirmer_ = std::thread([this] {
    while (!stopping_) rd_kafka_poll(producer_.get(), 50);
  });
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
  confirmer_.join();
}

void Publisher::publish(Messages messages) {
  if (messages.empty()) return;
  {
    const std::lock_guard lock(mutex_);
    published_ += messages.size();
    for (Message& message : messages) waiting_.push_back(std::move(message));
  }
  work_.notify_one();
}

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
  const std::lock_guard lock(mutex_);
  return failure_;
}

void Publisher::send_loop() {
  std::unique_lock lock(mutex_);
  for (;;) {
    work_.wait(lock, [this] { return stopping_ || (!held_ && !waiting_.empty()); });
    if (stopping_) return;
    Message message = std::move(waiting_.front());
    waiting_.pop_front();
    lock.unlock();
    send(std::move(message));
    lock.lock();
    ++sent_;
    progress_.notify_all();
  }
}

void Publisher::send(Message message) {
  const std::vector<Record> records = encoder_.encode(message);
  for (std::size_t i = 0; i < records.size(); ++i) {
    SharedEvents events;
    if (i + 1 == records.size() && !message.events.empty()) {
      events = std::make_shared<const Events>(std::exchange(message.events, {}));
    }
    std::unique_lock lock(mutex_);
    auto& ticket = *unconfirmed_.emplace(std::pair(sent_, i), std::move(events)).first;
    lock.unlock();
    produce(records[i], ticket);
  }
}

void Publisher::produce(const Record& record, Unconfirmed::value_type& ticket) {
  rd_kafka_headers_t* headers = rd_kafka_headers_new(record.headers.size());
  for (const auto& [name, value] : record.headers) {
    rd_kafka_header_add(headers, name.data(), std::ssize(name), value.data(), std::ssize(value));
  }
  while (!stopping_) {
    const rd_kafka_resp_err_t error = rd_kafka_producev(
        producer_.get(), RD_KAFKA_V_RKT(topic_.get()), RD_KAFKA_V_PARTITION(record.partition),
        RD_KAFKA_V_MSGFLAGS(RD_KAFKA_MSG_F_COPY),
        RD_KAFKA_V_VALUE(const_cast<char*>(record.value.data()), record.value.size()),
        RD_KAFKA_V_HEADERS(headers), RD_KAFKA_V_OPAQUE(&ticket), RD_KAFKA_V_END);
    if (error == RD_KAFKA_RESP_ERR_NO_ERROR) return;  // The producer owns the headers now.
    if (!may_pass(error)) {
      fail(error);
      break;
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }
  rd_kafka_headers_destroy(headers);
}

void Publisher::confirm(const rd_kafka_message_t& record) {
  if (record.err != RD_KAFKA_RESP_ERR_NO_ERROR) return fail(record.err);
  auto& [key, events] = *static_cast<Unconfirmed::value_type*>(record._private);
  log_.append(record.partition, record.offset, std::move(events));
  const std::lock_guard lock(mutex_);
  unconfirmed_.erase(unconfirmed_.find(key));
  progress_.notify_all();
}

void Publisher::fail(rd_kafka_resp_err_t error) {
  std::array<char, 512> fatal{};
  rd_kafka_fatal_error(producer_.get(), fatal.data(), fatal.size());
  const std::lock_guard lock(mutex_);
  if (!failure_.empty()) return;  // The first is the cause.
  failure_ = std::string("the broker refused a record: ") +
             (fatal.front() != '\0' ? fatal.data() : rd_kafka_err2str(error));
}

}  // namespace ackline::sim
