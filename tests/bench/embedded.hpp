// libackline.so inside the benchmark's own process, as a foreign host would have it.
#pragma once

#include <ackline/runtime.h>
#include <poll.h>
#include <ackline/sdk/error.hpp>
#include <boost/json/serialize.hpp>
#include <boost/json/value.hpp>

#include "bench/bench.hpp"

namespace ackline::bench {

class Embedded {
 public:
  explicit Embedded(const boost::json::object& config,
                    ackline_runtime_options options = sdk::sized<ackline_runtime_options>()) {
    const std::string text = boost::json::serialize(config);
    options.config = sdk::str(text);
    sdk::ErrorSlot error;
    error.check(ackline_runtime_create(&options, &runtime_, &error));
  }
  Embedded(const Embedded&) = delete;
  Embedded& operator=(const Embedded&) = delete;
  ~Embedded() { ackline_runtime_destroy(runtime_); }

  // Calls a function of the C API that ends in an ackline_error, and throws if it fails.
  template <class Function, class... Arguments>
  void call(Function function, Arguments... arguments) {
    sdk::ErrorSlot error;
    error.check(function(runtime_, arguments..., &error));
  }

  // Sleeps on the runtime's descriptor, as an event loop does.
  template <class Done>
  void poll_until(std::string_view awaited, Done done) {
    const std::int64_t deadline_ns = monotonic_ns() + 90 * second_ns;
    pollfd readable{ackline_runtime_fd(runtime_), POLLIN, 0};
    while (!done()) {
      rig::throw_if_interrupted();
      if (monotonic_ns() > deadline_ns) sdk::fail(ACKLINE_DEADLINE_EXCEEDED, "no ", awaited);
      poll(&readable, 1, -1);
      woke_ns = monotonic_ns();
      call(ackline_runtime_poll, 16U);
    }
  }

  std::int64_t woke_ns = 0;  // When the latest poll began.

  [[nodiscard]] ackline_runtime* get() const noexcept { return runtime_; }

 private:
  ackline_runtime* runtime_ = nullptr;
};

// The Kafka feed with its default settings, and nothing else.
[[nodiscard]] inline boost::json::object kafka_feed_config(const std::string& brokers) {
  using boost::json::object;
  return {{"feed", "kafka"},
          {"schema", object{{"stand_in", true}}},
          {"plugins", object{{"feed_kafka", object{{"brokers", brokers}}}}}};
}

}  // namespace ackline::bench
