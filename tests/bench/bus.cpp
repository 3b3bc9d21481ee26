// Produce to consume on a real broker: the Kafka feed in a host, against librdkafka alone.
// Only one of them is connected at a time, since a broker answers two waiting fetches in turn.
#include "bench/embedded.hpp"

#include "simulator/broker.hpp"
#include "simulator/bus_records.hpp"
#include "simulator/market.hpp"
#include "simulator/publisher.hpp"
#include "simulator/stage.hpp"

#include <sys/prctl.h>

#include <thread>

namespace ackline::bench {
namespace {

using Times = std::vector<std::int64_t>;
using Records = std::vector<sim::Record>;

constexpr std::size_t executions_per_record = 3;
constexpr std::int64_t period_ns = millisecond_ns;
constexpr std::size_t settling_records = 200;  // A new consumer's first are not counted.
constexpr int answer_timeout_ms = 30'000;

void check(rd_kafka_resp_err_t error) {
  if (error != RD_KAFKA_RESP_ERR_NO_ERROR) sdk::fail(ACKLINE_UNAVAILABLE, rd_kafka_err2str(error));
}

// Trades of one symbol, so all are on one partition and arrive in the order of their sending.
Records make_trades(std::size_t count) {
  const std::int64_t now_ns = sdk::unix_ns();
  sim::ExchangeOptions options;
  options.instruments = sim::scenario_instruments();
  options.first_id = static_cast<std::uint64_t>(now_ns / 1000);
  sim::Exchange exchange(options);
  sim::Stage stage(exchange, "TEST-FX", now_ns);
  sim::BusEncoder encoder({.first_id = static_cast<std::uint64_t>(now_ns)});
  Records records;
  while (records.size() < count) {
    stage.messages.clear();
    stage.place(stage.sell(100, 110'000));
    stage.place(stage.buy(100, 110'000));
    if (stage.last_message().events.at(0).executions.size() != executions_per_record) {
      sdk::fail(ACKLINE_INTERNAL, "the two orders did not trade");
    }
    records.push_back(encoder.encode(stage.last_message()).at(0));
  }
  return records;
}

// With the simulator's settings. Run::brokers has checked that the topic is safe to write to.
class Producer {
 public:
  explicit Producer(const std::string& brokers)
      : client_(sim::make_client(
            RD_KAFKA_PRODUCER, sim::producer_settings({.brokers = brokers, .idempotent = false}))),
        topic_(rd_kafka_topic_new(client_.get(), sim::events_topic, nullptr)) {}

  void send_at_fixed_rate(const Records& records, std::int64_t start_ns, std::int64_t every_ns,
                          const std::stop_token& stop) {
    prctl(PR_SET_TIMERSLACK, 1);
    std::chrono::steady_clock::time_point due{std::chrono::nanoseconds(start_ns)};
    for (const sim::Record& record : records) {
      if (stop.stop_requested()) return;
      std::this_thread::sleep_until(std::exchange(due, due + std::chrono::nanoseconds(every_ns)));
      send(record);
    }
  }

 private:
  // A record that is refused never arrives, which the consumer reports.
  void send(const sim::Record& record) {
    rd_kafka_headers_t* headers = rd_kafka_headers_new(record.headers.size());
    for (const auto& [name, value] : record.headers) {
      rd_kafka_header_add(headers, name.data(), std::ssize(name), value.data(), std::ssize(value));
    }
    if (rd_kafka_producev(
            client_.get(), RD_KAFKA_V_RKT(topic_.get()), RD_KAFKA_V_PARTITION(record.partition),
            RD_KAFKA_V_MSGFLAGS(RD_KAFKA_MSG_F_COPY),
            RD_KAFKA_V_VALUE(const_cast<char*>(record.value.data()), record.value.size()),
            RD_KAFKA_V_HEADERS(headers), RD_KAFKA_V_END) != RD_KAFKA_RESP_ERR_NO_ERROR) {
      rd_kafka_headers_destroy(headers);
    }
  }

  sim::KafkaClient client_;
  sim::KafkaTopic topic_;
};

// A record has arrived when the host is given its executions.
class FeedConsumer {
 public:
  FeedConsumer(const std::string& brokers, std::vector<double>& in_poll_ms)
      : in_poll_ms_(in_poll_ms), runtime_(kafka_feed_config(brokers), host()) {
    auto health = sdk::sized<ackline_health>();
    runtime_.poll_until("healthy feed", [&] {
      return ackline_runtime_health(runtime_.get(), &health) == ACKLINE_OK && health.ready != 0;
    });
  }

  Times receive(std::size_t count) {
    arrivals_ns_.reserve(count);
    runtime_.poll_until("record from the feed", [&] { return arrivals_ns_.size() >= count; });
    return arrivals_ns_;
  }

 private:
  ackline_runtime_options host() {
    auto options = sdk::sized<ackline_runtime_options>();
    options.context = this;
    options.on_batch = [](void* context, const ackline_batch* batch, std::uint64_t) {
      FeedConsumer& self = *static_cast<FeedConsumer*>(context);
      const std::int64_t now_ns = monotonic_ns();
      for (std::size_t left = batch->execution_count / executions_per_record; left > 0; --left) {
        self.arrivals_ns_.push_back(now_ns);
        self.in_poll_ms_.push_back(to_ms(now_ns - self.runtime_.woke_ns));
      }
    };
    return options;
  }

  Times arrivals_ns_;
  std::vector<double>& in_poll_ms_;
  Embedded runtime_;
};

// No group, no checksum, no events but records, and not a look at their bytes.
class BareConsumer {
 public:
  explicit BareConsumer(const std::string& brokers)
      : client_(sim::make_client(RD_KAFKA_CONSUMER, {{"bootstrap.servers", brokers},
                                                     {"enable.auto.offset.store", "false"},
                                                     {"enable.auto.commit", "false"},
                                                     {"isolation.level", "read_uncommitted"},
                                                     {"fetch.min.bytes", "1"},
                                                     {"fetch.wait.max.ms", "50"},
                                                     {"fetch.error.backoff.ms", "10"},
                                                     {"queued.min.messages", "1000000"},
                                                     {"socket.nagle.disable", "true"}})),
        topic_(rd_kafka_topic_new(client_.get(), sim::events_topic, nullptr)),
        queue_(rd_kafka_queue_new(client_.get())) {
    std::array<std::int64_t, sim::partition_count> edges{};
    std::int32_t partition = 0;
    for (std::int64_t& edge : edges) edge = edge_of(partition++);
    partition = 0;
    for (const std::int64_t edge : edges) {
      rd_kafka_consume_start_queue(topic_.get(), partition++, edge, queue_.get());
    }
  }
  BareConsumer(const BareConsumer&) = delete;
  BareConsumer& operator=(const BareConsumer&) = delete;
  ~BareConsumer() {
    for (std::int32_t partition = 0; partition < sim::partition_count; ++partition) {
      rd_kafka_consume_stop(topic_.get(), partition);
    }
  }

  Times receive(std::size_t count) {
    Times arrivals_ns(count);
    for (std::int64_t& arrival_ns : arrivals_ns) {
      const std::unique_ptr<rd_kafka_message_t, sim::Destroy<rd_kafka_message_destroy>> record(
          rd_kafka_consume_queue(queue_.get(), answer_timeout_ms));
      arrival_ns = monotonic_ns();
      check(record ? record->err : RD_KAFKA_RESP_ERR__TIMED_OUT);
      rig::throw_if_interrupted();
    }
    return arrivals_ns;
  }

 private:
  // A topic that has just been made has no leader for a moment.
  std::int64_t edge_of(std::int32_t partition) {
    for (int attempts_left = 200;; --attempts_left) {
      std::int64_t oldest = 0, edge = 0;
      const rd_kafka_resp_err_t error = rd_kafka_query_watermark_offsets(
          client_.get(), sim::events_topic, partition, &oldest, &edge, answer_timeout_ms);
      if (error == RD_KAFKA_RESP_ERR_NO_ERROR) return edge;
      if (error == RD_KAFKA_RESP_ERR__TIMED_OUT || attempts_left == 0) check(error);
      std::this_thread::sleep_for(std::chrono::milliseconds(100));
    }
  }

  sim::KafkaClient client_;
  sim::KafkaTopic topic_;
  std::unique_ptr<rd_kafka_queue_t, sim::Destroy<rd_kafka_queue_destroy>> queue_;
};

template <class Consumer, class... More>
void add_latencies(const std::string& brokers, Producer& producer, std::size_t count,
                   std::int64_t every_ns, std::vector<double>& latencies_ms, More&... more) {
  const Records records = make_trades(settling_records + count);
  Consumer consumer(brokers, more...);
  const std::int64_t start_ns = monotonic_ns() + millisecond_ns;
  const std::jthread sender([&](const std::stop_token& stop) {
    producer.send_at_fixed_rate(records, start_ns, every_ns, stop);
  });
  const Times arrivals_ns = consumer.receive(records.size());
  for (std::size_t index = settling_records; index < records.size(); ++index) {
    const std::int64_t due_ns = start_ns + static_cast<std::int64_t>(index) * every_ns;
    latencies_ms.push_back(to_ms(arrivals_ns[index] - due_ns));
  }
}

}  // namespace

void warm_up(const Run& run, const std::string& brokers) {
  Producer producer(brokers);
  std::vector<double> unused;
  for (int turn = 0; turn < run.full_or_quick(20, 2); ++turn) {
    add_latencies<BareConsumer>(brokers, producer, 2000, period_ns / 3, unused);
    add_latencies<FeedConsumer>(brokers, producer, 2000, period_ns / 3, unused, unused);
  }
}

Figures measure_bus(Run& run) {
  constexpr std::size_t count = 1000;
  const std::string& brokers = run.brokers();
  Producer producer(brokers);
  std::vector<double> ours_ms, bare_ms, in_poll_ms;
  take_turns(
      run.full_or_quick(16, 2),
      [&] {
        add_latencies<FeedConsumer>(brokers, producer, count, period_ns, ours_ms, in_poll_ms);
      },
      [&] { add_latencies<BareConsumer>(brokers, producer, count, period_ns, bare_ms); });
  return {{"bus_p50",
           median(ours_ms),
           median(bare_ms),
           {count_of("records", ours_ms.size()), {"in_poll_p50_ms", median(in_poll_ms)}}},
          {"bus_p99", quantile(ours_ms, 0.99), quantile(bare_ms, 0.99)}};
}

}  // namespace ackline::bench
