// A feed-only host of the runtime.
#include "live_feed.hpp"

#include <poll.h>

#include <boost/json/serialize.hpp>
#include <csignal>

namespace ackline::cli {
namespace {

volatile std::sig_atomic_t interrupt_seen = 0;

std::string selected_feed(const ConfigFile& file) {
  const char* const variable = std::getenv("EP3_EXECUTION_FEED");
  if (variable != nullptr && *variable != '\0') return variable;
  sdk::Config keys = file.runtime_keys();
  if (!file.runtime_keys().take("feed").is_array()) return keys.text("feed");
  const std::vector<std::string> racing = keys.texts("feed");
  if (racing.empty()) keys.refuse("feed", "names no feed");
  return racing.front();
}

boost::json::object runtime_config(const ConfigFile& file, const std::string& name) {
  boost::json::object config = file.runtime;
  for (const char* key :
       {"shadow", "chain", "entry", "telemetry", "journal", "control_socket", "orders"}) {
    config.erase(key);
  }
  config["feed"] = name;
  return config;
}

}  // namespace

boost::json::object feed_keys(const ConfigFile& file, std::string_view name) {
  boost::json::object keys =
      file.runtime_keys().section("plugins").section(sdk::cat("feed_", name)).rest();
  if (const boost::json::value* schema = file.runtime.if_contains("schema"))
    keys["schema"] = *schema;
  const char* const brokers = std::getenv("EP3_KAFKA_BROKERS");
  if (name == "kafka" && brokers != nullptr && *brokers != '\0') keys["brokers"] = brokers;
  return keys;
}

LiveFeed::LiveFeed(const ConfigFile& file, std::string name, std::string_view token) {
  if (name.empty()) {
    name = selected_feed(file);
  } else {
    unsetenv("EP3_EXECUTION_FEED");  // The runtime would let it win.
  }
  sdk::Config keys(feed_keys(file, name), "", file.base_dir);
  const ep3::Schema schema = ep3::Schema::load(keys);
  ep3::Binder binder(schema);
  const ackline_feed_schema types =
      schema.describe(binder.message("Execution").name, binder.message("CancelReject").name);
  binder.finish();
  json_.emplace(types);

  const std::string config = boost::json::serialize(runtime_config(file, name));
  auto options = sdk::sized<ackline_runtime_options>();
  options.context = this;
  options.config = sdk::str(config);
  options.base_dir = sdk::str(file.base_dir);
  options.cursor = sdk::str(token);
  options.log = [](void*, std::int32_t level, ackline_str text) {
    if (level >= ACKLINE_LOG_INFO) std::fputs(sdk::cat(text, '\n').c_str(), stderr);
  };
  options.on_batch = [](void* context, const ackline_batch* batch, std::uint64_t) {
    auto& self = *static_cast<LiveFeed*>(context);
    sdk::ErrorSlot error;
    sdk::guard(&error, [&] {
      self.line_ = {self.json_->open_line(*batch),
                    batch->execution_count + batch->cancel_reject_count};
    });
    if (error.code != ACKLINE_OK) self.failure_.emplace(error.code, error.message);
  };
  options.on_gap = [](void* context, ackline_str cause) {
    auto& self = *static_cast<LiveFeed*>(context);
    self.failure_.emplace(ACKLINE_OUT_OF_RANGE, sdk::cat(cause));
    if (!self.line_) self.line_ = {self.json_->open_line({})};
  };
  sdk::ErrorSlot error;
  error.check(ackline_runtime_create(&options, &runtime_, &error));
}

LiveFeed::~LiveFeed() { ackline_runtime_destroy(runtime_); }

std::optional<LiveFeed::Line> LiveFeed::next(std::chrono::milliseconds wait) {
  if (failure_) throw sdk::Error(*failure_);
  pollfd ready{ackline_runtime_fd(runtime_), POLLIN, 0};
  if (poll(&ready, 1, static_cast<int>(wait.count())) <= 0) return std::nullopt;
  // One batch at a time, so that the cursor is that batch's.
  sdk::ErrorSlot error;
  error.check(ackline_runtime_poll(runtime_, 1, &error));
  auto health = sdk::sized<ackline_health>();
  ackline_runtime_health(runtime_, &health);
  if (health.latch != ACKLINE_OK) failure_.emplace(health.latch, sdk::cat(health.detail));
  if (!line_) return std::nullopt;
  std::string cursor;
  error.check(ackline_runtime_cursor(runtime_, sdk::append_to(cursor), &error));
  line_->text += NativeJson::end_line(cursor);
  return std::exchange(line_, std::nullopt);
}

std::string LiveFeed::trouble() {
  auto health = sdk::sized<ackline_health>();
  ackline_runtime_health(runtime_, &health);
  if (health.feed_healthy != 0) return {};
  return health.detail.size == 0 ? "it has not started" : sdk::cat(health.detail);
}

void catch_interrupts() {
  for (const int number : {SIGINT, SIGTERM}) std::signal(number, [](int) { interrupt_seen = 1; });
}

bool interrupted() noexcept { return interrupt_seen != 0; }

void write_text(std::FILE* file, std::string_view text, std::string_view what) {
  if (std::fwrite(text.data(), 1, text.size(), file) == text.size() && std::fflush(file) == 0)
    return;
  throw std::system_error(errno, std::generic_category(), sdk::cat("cannot write ", what));
}

}  // namespace ackline::cli
