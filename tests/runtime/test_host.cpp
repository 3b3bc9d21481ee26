#include "test_host.hpp"

#include <poll.h>

#include <ackline/sdk/config.hpp>
#include <boost/json/parse.hpp>
#include <boost/json/serialize.hpp>

#include "journal/sqlite.hpp"

namespace ackline::test {
namespace {

namespace fs = std::filesystem;
using sdk::cat;
using sdk::str;
using sdk::view;

constexpr std::int64_t step_ns = 50'000'000;

TestHost& self(void* context) { return *static_cast<TestHost*>(context); }

ackline_runtime_options callbacks(TestHost& host) {
  auto options = sdk::sized<ackline_runtime_options>();
  options.context = &host;
  options.now = [](void* context) { return self(context).now; };
  options.on_batch = [](void* context, const ackline_batch* batch, std::uint64_t sequence) {
    for (const auto& execution : sdk::executions(*batch))
      self(context).delivered += cat(execution.id, ' ');
    self(context).sequence = sequence;
    if (self(context).during_batch) self(context).during_batch();
  };
  options.on_gap = [](void* context, ackline_str cause) {
    self(context).gaps.push_back(cat(cause));
  };
  options.on_event = [](void* context, const ackline_event* event) {
    self(context).events += cat(event->id, ' ');
    self(context).sequence = event->sequence;
    self(context).event_unix_ns = event->event_unix_ns;
    self(context).commissions_scaled += event->commission_scaled;
    self(context).traces.push_back(event->trace);
    if (self(context).during_event) self(context).during_event();
  };
  options.on_reply = [](void* context, const ackline_reply* reply) {
    self(context).replies += cat(reply->order_id, ':', sdk::status_name(reply->status), ' ');
  };
  options.on_command = [](void* context, const ackline_command* command) {
    self(context).commands.emplace_back(*command);
  };
  options.on_exposure = [](void* context, const ackline_exposure* exposure) -> ackline_status {
    self(context).exposures[cat(exposure->chain_id)] = exposure->qty_scaled;
    return ACKLINE_OK;
  };
  options.on_control = [](void* context, std::uint64_t, ackline_str json, std::uint8_t done) {
    if (done == 0) self(context).progress += cat(json, ' ');
    if (done != 0) self(context).result = boost::json::parse(view(json));
  };
  options.read_config = [](void* context, const ackline_config_sink* sink,
                           ackline_error*) -> ackline_status {
    sink->write(sink->context, str(self(context).config_text()));
    return ACKLINE_OK;
  };
  return options;
}

}  // namespace

class TestHost::Feed final : public simulation::ScriptedFeed {
 public:
  Feed(const std::deque<Execution>& log, Wire& wire, char tag)
      : log_(log), wire_(wire), tag_(tag) {}

  void start(std::string_view token) override {
    ++wire_.starts;
    if (!token.empty() && token[0] != tag_)
      sdk::fail(ACKLINE_FAILED_PRECONDITION, "a foreign token");
    if (wire_.start_status != ACKLINE_OK) sdk::fail(wire_.start_status, "no connection");
    position_ = token.empty() ? log_.size() : std::stoul(std::string(token.substr(1)));
    barriers_.clear();
  }
  void stop() override {}

  ackline_batch poll() override {
    if (wire_.poll_status != ACKLINE_OK)
      sdk::fail(std::exchange(wire_.poll_status, ACKLINE_OK), "the stream ended");
    if (position_ < wire_.oldest) {
      position_ = wire_.oldest;
      sdk::fail(ACKLINE_OUT_OF_RANGE, "records were deleted");
    }
    if (position_ == log_.size() && !wire_.rejects.empty()) {
      reject_ = std::move(wire_.rejects.front());
      wire_.rejects.pop_front();
      return sdk::batch_of({}, {&**reject_, 1});
    }
    if (position_ == wire_.skipped) ++position_;
    if (!wire_.healthy || position_ >= std::min({wire_.visible, wire_.published, log_.size()}))
      return sdk::sized<ackline_batch>();
    if (position_ == wire_.poisoned) sdk::fail(ACKLINE_DATA_LOSS, "a poison record");
    given_ = *log_[position_++];
    given_.partition = tag_ == 'k' ? given_.symbol.data[0] - 'S' : -1;
    return sdk::batch_of({&given_, 1}, {});
  }

  std::string token() override { return cat(tag_, position_); }

  ackline_feed_health health() override {
    auto health = sdk::sized<ackline_feed_health>();
    health.healthy = wire_.healthy && wire_.troubled_partitions.empty();
    health.troubled_partitions = wire_.troubled_partitions.data();
    health.troubled_partition_count = wire_.troubled_partitions.size();
    health.lag_records = tag_ == 'k' ? std::ssize(log_) - static_cast<std::int64_t>(position_) : -1;
    health.silence_ns = wire_.silence_ns;
    health.detail = str("it is silent");
    for (const auto& [barrier, end] : barriers_) {
      if (position_ >= end) health.barrier_passed = barrier;
    }
    return health;
  }

  void request_barrier(std::uint64_t barrier) override {
    barriers_[barrier] = std::min(log_.size(), wire_.published);
  }

  std::vector<std::int64_t> bus_offsets(std::string_view token) override {
    if (!wire_.gives_offsets) return {};
    return {std::stol(std::string(token.substr(1)))};
  }
  std::string token_at(std::span<const std::int64_t> offsets) override {
    return tag_ == 'k' ? cat(tag_, offsets[0]) : "";
  }

 private:
  const std::deque<Execution>& log_;
  Wire& wire_;
  char tag_;
  std::size_t position_ = 0;
  std::map<std::uint64_t, std::size_t> barriers_;
  ackline_execution given_{};
  std::optional<runtime::Owned<ackline_cancel_reject>> reject_;
};

std::unique_ptr<simulation::ScriptedFeed> TestHost::make_feed(simulation::Transport transport,
                                                              const sdk::Host&) {
  const bool is_kafka = transport == simulation::Transport::kafka;
  return std::make_unique<Feed>(log, is_kafka ? kafka : dropcopy, is_kafka ? 'k' : 'd');
}

TestHost::TestHost(std::string_view keys) : options(callbacks(*this)) {
  std::string pattern = fs::temp_directory_path() / "ackline-test-XXXXXX";
  folder = mkdtemp(pattern.data());
  const boost::json::object source{
      {"source", reinterpret_cast<std::intptr_t>(static_cast<FeedSource*>(this))}};
  config = {{"feed", "kafka"},
            {"threads", false},
            {"plugin_dir", ACKLINE_BUILD_DIR "/tests/simulation/plugins"},
            {"plugins",
             boost::json::object{
                 {"feed_kafka", source}, {"feed_dropcopy", source}, {"feed_foreign", source}}}};
  configure(keys);
}

TestHost::~TestHost() {
  stop();
  std::error_code ignored;
  fs::remove_all(folder, ignored);
}

void TestHost::configure(std::string_view keys) {
  for (const auto& entry : sdk::parse_object(keys, "the keys")) config[entry.key()] = entry.value();
}

std::string TestHost::config_text() {
  // So that a crash's copy of the folder has the ring too.
  if (config["journal"].is_object()) config["journal"].as_object().emplace("ring_dir", ".");
  return boost::json::serialize(config);
}

std::string TestHost::start(std::int64_t moment_ms) {
  stop();
  const std::string text = config_text();
  options.config = str(text);
  options.base_dir = str(folder.native());
  sdk::ErrorSlot failure;
  if (ackline_runtime_create(&options, &runtime, &failure) != ACKLINE_OK) return failure.message;
  run_ms(moment_ms);
  return "";
}

void TestHost::stop() {
  ackline_runtime_destroy(std::exchange(runtime, nullptr));
  commands.clear();
  exposures.clear();
}

std::string TestHost::crash(const std::function<void()>& meanwhile) {
  const fs::path saved = folder.native() + ".saved";
  fs::copy(folder, saved);
  stop();
  fs::remove_all(folder);
  fs::rename(saved, folder);
  fs::remove(journal_path() + "-shm");
  if (meanwhile) meanwhile();
  return start();
}

void TestHost::forget_what_is_owed() {
  stop();
  std::ignore = sql("DELETE FROM settings WHERE name = 'owed'");
}

void TestHost::poll() {
  pollfd readable{ackline_runtime_fd(runtime), POLLIN, 0};
  do {
    sdk::ErrorSlot failure;
    failure.check(ackline_runtime_poll(runtime, 16, &failure));
    if (answers_snapshots && !commands.empty() &&
        commands.front()->kind == ACKLINE_COMMAND_SNAPSHOT)
      complete();
    if (commands.empty() || commands.front()->kind != ACKLINE_COMMAND_EXECUTIONS) continue;
    if (executions == Executions::unimplemented) complete(ACKLINE_UNIMPLEMENTED);
    if (executions == Executions::from_log) complete_from_log();
  } while (::poll(&readable, 1, 0) > 0);
}

void TestHost::run_ms(std::int64_t span_ms) {
  for (std::int64_t left_ns = span_ms * 1'000'000; left_ns > 0; left_ns -= step_ns) {
    now.monotonic_ns += std::min(step_ns, left_ns);
    now.unix_ns += std::min(step_ns, left_ns);
    poll();
  }
}

Execution TestHost::order(const std::string& clord_id, std::int32_t state, std::int64_t cum_qty) {
  const std::string exchange_order_id = "E" + clord_id;
  auto execution = sdk::sized<ackline_execution>();
  execution.order_state = state;
  execution.side = ACKLINE_SIDE_BUY;
  execution.exchange_order_id = str(exchange_order_id);
  execution.clord_id = str(clord_id);
  execution.symbol = str("S");
  execution.account = str("A");
  execution.price_scaled = 10;
  execution.order_qty_scaled = 100;
  execution.cum_qty_scaled = cum_qty;
  return Execution(execution);
}

void TestHost::publish(const std::string& id, std::int32_t type, const std::string& clord_id,
                       std::int64_t cum_qty, std::int64_t last_qty, const std::string& symbol) {
  const Execution base = order(
      clord_id, type == ACKLINE_EXECUTION_FILL ? ACKLINE_STATE_FILLED : ACKLINE_STATE_ACCEPTED,
      cum_qty);
  ackline_execution execution = *base;
  execution.id = str(id);
  execution.type = type;
  execution.symbol = str(symbol);
  execution.last_qty_scaled = last_qty;
  execution.transact_unix_ns = ++now.unix_ns + skew_ns;
  execution.create_unix_ns = created_unix_ns;
  log.emplace_back(execution);
}

ackline_status TestHost::submit(std::int32_t kind, const std::string& order_id,
                                const std::function<void(ackline_request&)>& edit) {
  auto request = sdk::sized<ackline_request>();
  request.kind = kind;
  request.request_id = ++requests_;
  request.account = str("A");
  request.symbol = str("S");
  (kind == ACKLINE_REQUEST_CANCEL ? request.target_id : request.order_id) = str(order_id);
  request.side = ACKLINE_SIDE_BUY;
  request.price_scaled = 10;
  request.qty_scaled = 100;
  request.received_unix_ns = ++now.unix_ns;
  if (edit) edit(request);
  sdk::ErrorSlot failure;
  const ackline_status status = ackline_runtime_submit(runtime, &request, &failure);
  error = failure.message;
  return status;
}

void TestHost::rest(const std::string& order_id,
                    const std::function<void(ackline_request&)>& edit) {
  if (submit(ACKLINE_REQUEST_PLACE, order_id, edit) != ACKLINE_OK) throw std::runtime_error(error);
  run_ms(50);
  complete();
  publish("new" + order_id, ACKLINE_EXECUTION_NEW, order_id);
  run_ms(50);
}

void TestHost::reject_cancel(std::int32_t reason) {
  auto reject = sdk::sized<ackline_cancel_reject>();
  reject.reject_reason = reason;
  reject.exchange_order_id = commands.at(0)->exchange_order_id;
  reject.clord_id = commands.at(0)->clord_id;
  kafka.rejects.emplace_back(reject);
  complete();
}

std::string TestHost::sent() const {
  std::string ids;
  for (const Command& command : commands) ids += cat(command->clord_id, ' ');
  return ids;
}

void TestHost::complete_from_log() {
  const ackline_command& query = *commands.at(0);
  std::vector<const Execution*> found;
  for (const Execution& each : log) {
    if (each->transact_unix_ns >= query.since_unix_ns &&
        (query.until_unix_ns == 0 || each->transact_unix_ns <= query.until_unix_ns) &&
        (query.exchange_order_id.size == 0 ||
         view(query.exchange_order_id) == view(each->exchange_order_id))) {
      found.push_back(&each);
    }
  }
  complete(ACKLINE_OK, found);
}

void TestHost::complete(ackline_status status, const std::vector<const Execution*>& orders,
                        std::string_view next_page) {
  const Command command = std::move(commands.at(0));
  commands.pop_front();
  const std::string exchange_order_id = cat('E', command->clord_id);
  std::vector<ackline_execution> page(orders.size());
  std::ranges::transform(orders, page.begin(), [](const Execution* order) { return **order; });
  const ackline_completion completion{sizeof completion,
                                      status,
                                      command->command_id,
                                      0,
                                      {},
                                      str(exchange_order_id),
                                      page.data(),
                                      page.size(),
                                      sizeof(ackline_execution),
                                      str(next_page)};
  sdk::ErrorSlot failure;
  failure.check(ackline_runtime_complete(runtime, &completion, &failure));
}

boost::json::value TestHost::control(std::string_view request, std::int64_t wait_ms) {
  result = nullptr;
  sdk::ErrorSlot failure;
  failure.check(ackline_runtime_control(runtime, 1, str(request), &failure));
  for (; wait_ms > 0 && result.is_null(); wait_ms -= 50) run_ms(50);
  return result;
}

boost::json::value TestHost::reload(std::string_view keys, std::int64_t wait_ms) {
  configure(keys);
  return control(R"({"op":"reload"})", wait_ms);
}

boost::json::value TestHost::status(std::string_view pointer) {
  std::string json;
  ackline_runtime_status(runtime, sdk::append_to(json), nullptr);
  return boost::json::parse(json).at_pointer(pointer);
}

ackline_health TestHost::health() const {
  auto health = sdk::sized<ackline_health>();
  ackline_runtime_health(runtime, &health);
  return health;
}

std::string TestHost::cursor() const {
  std::string bytes;
  ackline_runtime_cursor(runtime, sdk::append_to(bytes), nullptr);
  return bytes;
}

double TestHost::metric(std::string_view name) const {
  double sum = 0;
  sdk::visit_each<ackline_snapshot>(
      [this](auto visitor, void* context, ackline_error*) {
        return ackline_metrics_snapshot(runtime, visitor, context);
      },
      [&](const ackline_snapshot& snapshot) {
        for (const auto& series :
             sdk::Strided(snapshot.series, snapshot.series_count, snapshot.series_stride)) {
          if (view(series.name) != name) continue;
          sum += series.kind == ACKLINE_METRIC_LATENCY ? static_cast<double>(series.count)
                                                       : series.value;
        }
      });
  return sum;
}

std::string TestHost::sql(const std::string& statement) const {
  // A history query first has SQLite take all of the log.
  auto query = sdk::sized<ackline_history_query>();
  const auto ignore = [](void*, const ackline_event*) { return 0; };
  if (runtime != nullptr)
    ackline_runtime_history(runtime, &query, ignore, nullptr, nullptr, nullptr);
  const runtime::Database database(journal_path(), SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE);
  std::string values;
  for (runtime::Statement rows(database, statement); rows.step();)
    values += cat(rows.bytes(0), ' ');
  return values;
}

}  // namespace ackline::test
