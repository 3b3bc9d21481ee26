// plain_host RUNTIME_JSON SAMPLES_JSON: the least of hosts, on the C API alone.
//
// It records the samples and prints its status, and does both again on SIGUSR1. SIGUSR2 prints the
// metrics as text. It has EP3's types in a libprotobuf of its own, and reads executions with them.
#include <ackline/runtime.h>
#include <poll.h>
#include <sys/signalfd.h>
#include <unistd.h>
#include <ackline/sdk/records.hpp>
#include <ackline/sdk/series.hpp>

#include <csignal>
#include <iostream>

#include "connamara/ep3/v1beta1/types.pb.h"

namespace {

namespace json = boost::json;
namespace sdk = ackline::sdk;

void record(ackline_runtime* runtime, const json::value& samples) {
  for (const json::value& series : samples.as_array()) {
    std::vector<ackline_label> labels;
    for (const auto& label : series.at("labels").as_object()) {
      labels.push_back({sdk::str(label.key()), sdk::str(label.value().as_string())});
    }
    const ackline_metric_desc desc{sizeof desc,
                                   series.at("kind").to_number<std::int32_t>(),
                                   sdk::str(series.at("name").as_string()),
                                   sdk::str("Help with a \\ and a\nline break"),
                                   labels.data(),
                                   labels.size()};
    ackline_metric* metric = nullptr;
    sdk::ErrorSlot error;
    error.check(ackline_metric_open(runtime, &desc, &metric, &error));
    for (const json::value& value : series.at("values").as_array()) {
      ackline_metric_record(metric, value.to_number<double>());
    }
  }
  std::string status;
  ackline_runtime_status(runtime, sdk::append_to(status), nullptr);
  std::cout << status << std::endl;
}

void render(ackline_runtime* runtime) {
  std::string text;
  const ackline_status status = ackline_metrics_render(runtime, sdk::append_to(text), nullptr);
  std::cout << json::object{{"status", status}, {"text", text}} << std::endl;
}

void print_batch(void*, const ackline_batch* batch, std::uint64_t) {
  for (const ackline_execution& execution : sdk::executions(*batch)) {
    connamara::ep3::v1beta1::Execution native;
    if (!native.ParseFromString(sdk::cat(execution.native))) std::abort();
    std::cout << json::object{{"type", std::string(native.GetDescriptor()->full_name())},
                              {"id", native.id()},
                              {"price", native.order().price()}}
              << std::endl;
  }
}

void serve(ackline_runtime* runtime, int signals, const json::value& samples) {
  std::array<pollfd, 2> waits{{{ackline_runtime_fd(runtime), POLLIN, 0}, {signals, POLLIN, 0}}};
  for (signalfd_siginfo received{}; received.ssi_signo != SIGTERM;) {
    sdk::ErrorSlot error;
    error.check(ackline_runtime_poll(runtime, 64, &error));
    poll(waits.data(), waits.size(), -1);
    if (read(signals, &received, sizeof received) <= 0) continue;
    if (received.ssi_signo == SIGUSR1) record(runtime, samples);
    if (received.ssi_signo == SIGUSR2) render(runtime);
  }
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 3) return 2;
  sigset_t handled;
  sigemptyset(&handled);
  for (const int number : {SIGTERM, SIGUSR1, SIGUSR2}) sigaddset(&handled, number);
  sigprocmask(SIG_BLOCK, &handled, nullptr);

  auto options = sdk::sized<ackline_runtime_options>();
  options.config = sdk::str(argv[1]);
  options.log = [](void*, std::int32_t, ackline_str line) { std::cerr << sdk::cat(line, '\n'); };
  options.on_batch = print_batch;
  ackline_runtime* runtime = nullptr;
  sdk::ErrorSlot error;
  error.check(ackline_runtime_create(&options, &runtime, &error));
  const json::value samples = json::parse(argv[2]);
  record(runtime, samples);
  serve(runtime, signalfd(-1, &handled, SFD_NONBLOCK), samples);
  ackline_runtime_destroy(runtime);
  return 0;
} catch (const std::exception& failure) {
  std::cerr << failure.what() << '\n';
  return 1;
}
