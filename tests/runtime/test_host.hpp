// A host for libackline.so with a virtual clock, and two feeds that a test drives by hand.
#pragma once

#include <ackline/runtime.h>

#include <ackline/sdk/records.hpp>
#include <boost/json/value.hpp>
#include <deque>
#include <filesystem>
#include <map>

#include "simulation/scripted_feed.hpp"
#include "support/owned.hpp"

namespace ackline::test {

using Execution = runtime::Owned<ackline_execution>;
using Command = runtime::Owned<ackline_command>;

// One transport's view of the exchange's log. A token is a position in it.
struct Wire {
  std::size_t visible = SIZE_MAX;    // Later executions are late.
  std::size_t published = SIZE_MAX;  // Later ones are not on the bus yet, so no barrier waits.
  std::size_t skipped = SIZE_MAX;    // This one is passed over in silence.
  std::size_t oldest = 0;            // A reader behind this has a gap.
  std::size_t poisoned = SIZE_MAX;   // This one cannot be read.
  ackline_status start_status = ACKLINE_OK;
  ackline_status poll_status = ACKLINE_OK;  // Once.
  bool healthy = true;
  std::vector<std::int32_t> troubled_partitions;
  bool gives_offsets = true;
  std::int64_t silence_ns = 0;
  int starts = 0;
  std::deque<runtime::Owned<ackline_cancel_reject>> rejects;  // Each is given once, after the log.
};

class TestHost : simulation::FeedSource {
 public:
  // The keys are added to a config with a Kafka-like feed and nothing else.
  explicit TestHost(std::string_view keys = "{}");
  ~TestHost() override;
  TestHost(const TestHost&) = delete;
  TestHost& operator=(const TestHost&) = delete;

  static constexpr const char* trading =
      R"({"chain":"pipelined","orders":{"accounts":["A"]},"journal":{"path":"journal.db"}})";
  // A place or replace then waits for a turn, in which the log is synced.
  static constexpr const char* syncing =
      R"({"journal":{"path":"journal.db","durability":"power_loss"}})";

  void configure(std::string_view keys);
  std::string config_text();
  // Returns the error, or "" once it has run for a moment.
  std::string start(std::int64_t moment_ms = 200);
  void stop();
  // Starts again on the journal as it is now, and then as meanwhile leaves it.
  std::string crash(const std::function<void()>& meanwhile = {});
  // Stops, and leaves the journal as 0.1.0 would have.
  void forget_what_is_owed();
  void run_ms(std::int64_t span_ms);

  // Of symbol S and account A. The order id is "E" and the clord id.
  void publish(const std::string& id, std::int32_t type = 0, const std::string& clord_id = "",
               std::int64_t cum_qty = 0, std::int64_t last_qty = 0,
               const std::string& symbol = "S");
  static Execution order(const std::string& clord_id, std::int32_t state, std::int64_t cum_qty);
  ackline_status submit(std::int32_t kind, const std::string& order_id,
                        const std::function<void(ackline_request&)>& edit = {});
  // Places it, and runs until it is accepted.
  void rest(const std::string& order_id, const std::function<void(ackline_request&)>& edit = {});
  // Answers the oldest command, a cancel, with a reject on the Kafka-like feed.
  void reject_cancel(std::int32_t reason);
  // The clord ids of the commands that have left and not returned, each followed by a space.
  [[nodiscard]] std::string sent() const;
  // Answers the oldest command, a search for executions, from the log.
  void complete_from_log();
  // Completes the oldest command.
  void complete(ackline_status status = ACKLINE_OK,
                const std::vector<const Execution*>& orders = {}, std::string_view next_page = "");

  // Starts it, and runs until it ends or the time is up. Null if it has not ended.
  boost::json::value control(std::string_view request, std::int64_t wait_ms = 500);
  // With those keys set in the config.
  boost::json::value reload(std::string_view keys, std::int64_t wait_ms = 500);
  boost::json::value status(std::string_view pointer);
  [[nodiscard]] ackline_health health() const;
  [[nodiscard]] std::string cursor() const;
  [[nodiscard]] double metric(std::string_view name) const;
  [[nodiscard]] std::string journal_path() const { return folder / "journal.db"; }
  // Each row's first column, joined by spaces.
  [[nodiscard]] std::string sql(const std::string& statement) const;

  std::filesystem::path folder;
  boost::json::object config;
  ackline_runtime_options options{};
  ackline_runtime* runtime = nullptr;
  ackline_time now{1'000'000'000, 1'700'000'000'000'000'000};
  std::int64_t skew_ns = 0;          // How far the exchange's clock is ahead of that.
  std::int64_t created_unix_ns = 0;  // Of the orders in what is published.
  Wire kafka;
  Wire dropcopy;
  std::deque<Execution> log;

  // What the runtime has said. Lists are of ids, each followed by a space.
  std::string delivered;
  std::string events;
  std::string replies;
  std::string error;
  std::uint64_t sequence = 0;
  std::int64_t event_unix_ns = 0;
  std::int64_t commissions_scaled = 0;
  std::vector<ackline_trace> traces;
  std::vector<std::string> gaps;
  std::deque<Command> commands;
  std::map<std::string, std::int64_t> exposures;
  std::string progress;
  boost::json::value result;
  bool answers_snapshots = true;  // With no orders.
  enum class Executions { unimplemented, from_log, by_hand } executions = Executions::unimplemented;
  std::function<void()> during_batch;
  std::function<void()> during_event;

 private:
  class Feed;
  std::unique_ptr<simulation::ScriptedFeed> make_feed(simulation::Transport transport,
                                                      const sdk::Host& host) override;
  void poll();

  std::uint64_t requests_ = 0;
};

// One of a control result's texts.
inline std::string said(const boost::json::value& result, std::string_view key = "message") {
  return std::string(result.at(key).as_string());
}

// Edits for TestHost::submit.
inline auto of_account(const char* account) {
  return [account](ackline_request& request) { request.account = sdk::str(account); };
}
inline auto in_symbol(const char* symbol) {
  return [symbol](ackline_request& request) { request.symbol = sdk::str(symbol); };
}
inline auto repricing(const char* order_id, std::int64_t price_scaled) {
  return [=](ackline_request& request) {
    request.target_id = sdk::str(order_id);
    request.set = ACKLINE_SET_PRICE;
    request.price_scaled = price_scaled;
  };
}

}  // namespace ackline::test
