// The run's scratch folder and its broker.
#include "bench/bench.hpp"

#include "rig/market.hpp"
#include "simulator/broker.hpp"
#include "simulator/loopback.hpp"

#include <ackline/sdk/config.hpp>

#include <csignal>

namespace ackline::bench {

void say(const std::string& line) { std::fputs((line + '\n').c_str(), stderr); }

Run::Run(bool quick, std::string brokers)
    : prefix(std::filesystem::canonical("/proc/self/exe").parent_path().parent_path()),
      quick_(quick),
      brokers_(std::move(brokers)) {
  if (!brokers_.empty()) sim::require_loopback_brokers(brokers_);
  // The runtimes in this process would obey these, and read a real bus.
  unsetenv("EP3_KAFKA_BROKERS");
  unsetenv("EP3_EXECUTION_FEED");
  std::string folder = std::filesystem::temp_directory_path() / "ackline-bench-XXXXXX";
  if (mkdtemp(folder.data()) == nullptr) {
    throw std::system_error(errno, std::generic_category(), "cannot make " + folder);
  }
  scratch = folder;
}

Run::~Run() {
  if (broker_) broker_->stop(SIGTERM);  // So that it removes its data.
  std::error_code ignored;
  std::filesystem::remove_all(scratch, ignored);
}

void Run::start_broker() {
  say("starting a Kafka broker; the first time, Maven fetches it");
  setenv("ACKLINE_BUILD_DIR", prefix.c_str(), 0);
  try {
    broker_.emplace(std::vector<std::string>{ACKLINE_START_KAFKA}, scratch / "start-kafka.log");
    const std::string ready = broker_->read_line(std::chrono::minutes(10));
    brokers_ = rig::text_at(sdk::parse_object(ready, "start-kafka's line"), "brokers");
  } catch (const std::exception& error) {
    why_no_broker_ = error.what();
  }
}

const std::string& Run::brokers() {
  if (brokers_.empty() && why_no_broker_.empty()) start_broker();
  if (brokers_.empty()) throw NoBroker(why_no_broker_);
  if (!std::exchange(warm_, true)) {
    sim::claim_topic(brokers_);
    say("warming the broker up");
    warm_up(*this, brokers_);
  }
  return brokers_;
}

}  // namespace ackline::bench
