// librdkafka's queue on the event loop. It reads in place only the fields that a client is sent.
#include "bench/relay/relay.hpp"

#include "connamara/ep3/books/v1beta1/books.pb.h"
#include "connamara/ep3/wire/v1beta1/wire.pb.h"
#include "feed_kafka/settings.hpp"
#include "simulator/broker.hpp"
#include "simulator/market.hpp"

#include <sys/eventfd.h>
#include <boost/asio/io_context.hpp>
#include <boost/asio/posix/stream_descriptor.hpp>
#include <protozero/pbf_reader.hpp>

namespace ackline::relay {
namespace {

namespace lean = connamara::ep3::orders::v1beta1;
using connamara::ep3::books::v1beta1::BookEvent;
using connamara::ep3::wire::v1beta1::TransactionEvent;
using google::protobuf::Any;
using protozero::pbf_reader;

std::string_view text_of(pbf_reader& field) {
  const protozero::data_view view = field.get_view();
  return {view.data(), view.size()};
}

pbf_reader fields_of(std::string_view message) { return {message.data(), message.size()}; }

std::string_view first_text(std::string_view message, protozero::pbf_tag_type number) {
  pbf_reader fields = fields_of(message);
  return fields.next(number) ? text_of(fields) : "";
}

void read_status(pbf_reader fields, Execution& out) {
  while (fields.next()) {
    switch (fields.tag()) {
      case lean::OrderStatus::kCumQtyFieldNumber: out.cum_qty = fields.get_int64(); break;
      case lean::OrderStatus::kLeavesQtyFieldNumber: out.leaves_qty = fields.get_int64(); break;
      default: fields.skip();
    }
  }
}

Execution read_execution(pbf_reader fields) {
  Execution out;
  while (fields.next()) {
    switch (fields.tag()) {
      case lean::Execution::kIdFieldNumber: out.id = text_of(fields); break;
      case lean::Execution::kOrderIdFieldNumber: out.exchange_order_id = text_of(fields); break;
      case lean::Execution::kTypeFieldNumber: out.type = fields.get_enum(); break;
      case lean::Execution::kTradeIdFieldNumber: out.trade_id = text_of(fields); break;
      case lean::Execution::kOrderStatusFieldNumber: read_status(fields.get_message(), out); break;
      case lean::Execution::kLastPxFieldNumber: out.last_px = fields.get_int64(); break;
      case lean::Execution::kLastSharesFieldNumber: out.last_shares = fields.get_int64(); break;
      case lean::Execution::kAggressorFieldNumber: out.aggressor = fields.get_bool(); break;
      default: fields.skip();
    }
  }
  return out;
}

// The Kafka feed's own, less the checksums and the events that tell it when it has caught up.
sim::KafkaClient make_consumer(const std::string& brokers) {
  sdk::Config config({{"brokers", brokers}}, "", "");
  kafka::Properties properties = kafka::Settings::read(config, 0).properties;
  properties["bootstrap.servers"] = brokers;
  properties["check.crcs"] = properties["enable.partition.eof"] = "false";
  rd_kafka_conf_t* const conf = rd_kafka_conf_new();
  std::array<char, 512> problem{};
  for (const auto& [name, value] : properties) {
    if (rd_kafka_conf_set(conf, name.c_str(), value.c_str(), problem.data(), problem.size()) != 0)
      throw std::runtime_error(problem.data());
  }
  sim::KafkaClient client(rd_kafka_new(RD_KAFKA_CONSUMER, conf, problem.data(), problem.size()));
  if (!client) throw std::runtime_error(problem.data());
  return client;
}

}  // namespace

class Consumer::Impl {
 public:
  Impl(boost::asio::io_context& loop, const std::string& brokers, OnExecution on_execution,
       std::function<void()> on_drained)
      : on_execution_(std::move(on_execution)),
        on_drained_(std::move(on_drained)),
        wake_(loop, eventfd(0, EFD_NONBLOCK)),
        client_(make_consumer(brokers)),
        topic_(rd_kafka_topic_new(client_.get(), sim::events_topic, nullptr)),
        queue_(rd_kafka_queue_new(client_.get())) {
    constexpr std::uint64_t one = 1;
    rd_kafka_queue_io_event_enable(queue_.get(), wake_.native_handle(), &one, sizeof one);
    std::array<std::int64_t, sim::partition_count> edges{};
    std::int32_t partition = 0;
    for (std::int64_t& edge : edges) {
      std::int64_t oldest = 0;
      const rd_kafka_resp_err_t error = rd_kafka_query_watermark_offsets(
          client_.get(), sim::events_topic, partition++, &oldest, &edge, 30'000);
      if (error != RD_KAFKA_RESP_ERR_NO_ERROR) throw std::runtime_error(rd_kafka_err2str(error));
    }
    partition = 0;
    for (const std::int64_t edge : edges)
      rd_kafka_consume_start_queue(topic_.get(), partition++, edge, queue_.get());
    drain();
  }

  ~Impl() {
    for (std::int32_t partition = 0; partition < sim::partition_count; ++partition)
      rd_kafka_consume_stop(topic_.get(), partition);
  }

 private:
  void drain() {
    while (rd_kafka_message_t* const taken = rd_kafka_consume_queue(queue_.get(), 0)) {
      const std::unique_ptr<rd_kafka_message_t, sim::Destroy<rd_kafka_message_destroy>> held(taken);
      if (held->err != RD_KAFKA_RESP_ERR_NO_ERROR)
        throw std::runtime_error(rd_kafka_message_errstr(taken));
      read_record({static_cast<const char*>(held->payload), held->len});
    }
    on_drained_();
    wake_.async_read_some(boost::asio::buffer(&wakes_, sizeof wakes_),
                          [this](boost::system::error_code, std::size_t) { drain(); });
  }

  void read_record(pbf_reader envelope) {
    while (envelope.next(TransactionEvent::kPayloadFieldNumber)) {
      const std::string_view payload = text_of(envelope);
      const std::string_view type = first_text(payload, Any::kTypeUrlFieldNumber);
      const std::string_view event = first_text(payload, Any::kValueFieldNumber);
      if (type.ends_with(".OrderEvent")) read_event<lean::OrderEvent>(event);
      if (type.ends_with(".BookEvent")) read_event<BookEvent>(event);
    }
  }

  template <class Event>
  void read_event(std::string_view event) {
    for (pbf_reader executions = fields_of(event);
         executions.next(Event::kExecutionsFieldNumber);) {
      Execution execution = read_execution(executions.get_message());
      for (pbf_reader orders = fields_of(event); orders.next(Event::kOrdersFieldNumber);) {
        const std::string_view order = text_of(orders);
        if (first_text(order, lean::Order::kIdFieldNumber) != execution.exchange_order_id) continue;
        execution.clord_id = first_text(first_text(order, lean::Order::kAttributesFieldNumber),
                                        lean::OrderAttributes::kClordIdFieldNumber);
        break;
      }
      on_execution_(execution);
    }
  }

  OnExecution on_execution_;
  std::function<void()> on_drained_;
  boost::asio::posix::basic_stream_descriptor<boost::asio::io_context::executor_type> wake_;
  std::uint64_t wakes_ = 0;
  sim::KafkaClient client_;
  sim::KafkaTopic topic_;
  std::unique_ptr<rd_kafka_queue_t, sim::Destroy<rd_kafka_queue_destroy>> queue_;
};

Consumer::Consumer(boost::asio::io_context& loop, const std::string& brokers,
                   OnExecution on_execution, std::function<void()> on_drained)
    : impl_(std::make_unique<Impl>(loop, brokers, std::move(on_execution), std::move(on_drained))) {
}

Consumer::~Consumer() = default;

}  // namespace ackline::relay
