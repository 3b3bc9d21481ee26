// `ackline capture`: records the raw bus and the drop copy side by side.
//
// The two cannot start or stop at one instant. So both run a little longer at each end, and
// capture.json says which lines came while the capture proper was on.
#include <boost/json/serialize.hpp>
#include <filesystem>

#include "commands.hpp"
#include "feed_kafka/bus.hpp"
#include "feed_kafka/connection.hpp"
#include "live_feed.hpp"

namespace ackline::cli {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

constexpr auto longest_start = 20s;
constexpr int records_per_turn = 1000;

class LineFile {
 public:
  explicit LineFile(const std::filesystem::path& path)
      : path_(path), file_(std::fopen(path.c_str(), "wxe"), std::fclose) {
    if (file_) return;
    const int cause = errno;
    sdk::fail(ACKLINE_INVALID_ARGUMENT, "cannot create ", path_, ": ",
              std::generic_category().message(cause));
  }
  void add(std::string_view line) {
    write_text(file_.get(), line, path_);
    ++lines_;
  }
  [[nodiscard]] std::int64_t lines() const noexcept { return lines_; }

 private:
  std::string path_;
  std::unique_ptr<std::FILE, int (*)(std::FILE*)> file_;
  std::int64_t lines_ = 0;
};

// The keys that `compare` needs to read the bus as the feed would.
boost::json::object reading_keys(const ConfigFile& file) {
  boost::json::object all = feed_keys(file, "kafka");
  boost::json::object kept;
  for (const char* key :
       {"schema", "chunk_headers", "max_message_bytes", "reassembly_buffer_bytes"}) {
    if (all.contains(key)) kept[key] = all[key];
  }
  for (auto& entry : kept.at("schema").as_object()) {
    if (!entry.value().is_string()) continue;
    const std::string_view path = entry.value().get_string();
    if (!path.empty()) entry.value() = (std::filesystem::path(file.base_dir) / path).string();
  }
  // The bus is recorded whole, and is cut down to what the drop copy was asked for.
  kept["symbols"] = feed_keys(file, "dropcopy")["symbols"];
  return kept;
}

kafka::Settings kafka_settings(const ConfigFile& file) {
  sdk::Config keys(feed_keys(file, "kafka"), "plugins.feed_kafka.", file.base_dir);
  keys.take("schema");
  const bus::Options options = bus::Options::read(keys);
  kafka::Settings settings = kafka::Settings::read(keys, options.max_message_bytes);
  keys.finish();
  return settings;
}

kafka::Connection::Pointer read_from_live_edge(const kafka::Settings& settings) {
  kafka::Connection::Pointer connection = kafka::Connection::open(settings, {});
  std::vector<std::int64_t> offsets;
  for (const bus::Extent& extent : connection->watermarks().extents) offsets.push_back(extent.edge);
  connection->reader().start_reading(offsets);
  return connection;
}

void await_start(LiveFeed& native) {
  for (const auto give_up = Clock::now() + longest_start; !native.trouble().empty();) {
    native.next(100ms);
    if (interrupted() || Clock::now() > give_up) {
      sdk::fail(ACKLINE_UNAVAILABLE, "the drop copy did not start: ", native.trouble());
    }
  }
}

class Recorder {
 public:
  Recorder(kafka::Client& bus, LiveFeed& native, const std::filesystem::path& directory)
      : bus_(bus),
        native_(native),
        bus_file_(directory / "bus.jsonl"),
        native_file_(directory / "dropcopy.jsonl") {}

  void record_until(Clock::time_point end, bool interruptible) {
    while (Clock::now() < end && !(interruptible && interrupted())) turn();
  }
  [[nodiscard]] boost::json::object line_counts() const {
    return {{"bus", bus_file_.lines()}, {"dropcopy", native_file_.lines()}};
  }

 private:
  void turn() {
    using Kind = kafka::Client::Event::Kind;
    int records = 0;
    for (; records < records_per_turn; ++records) {
      const auto [kind, record] = bus_.next();
      if (kind == Kind::none) break;
      if (kind == Kind::record) bus_file_.add(bus::capture_line(record));
      if (kind == Kind::out_of_range) {
        sdk::fail(ACKLINE_OUT_OF_RANGE, "partition ", record.partition, " lost offset ",
                  record.offset, " before it was recorded");
      }
    }
    auto wait = records == records_per_turn ? 0ms : 10ms;
    for (int lines = 0; lines < records_per_turn; ++lines, wait = 0ms) {
      const std::optional<LiveFeed::Line> line = native_.next(wait);
      if (!line) break;
      if (line->reports != 0) native_file_.add(line->text);
    }
  }

  kafka::Client& bus_;
  LiveFeed& native_;
  LineFile bus_file_, native_file_;
};

}  // namespace

int run_capture(const CaptureOptions& options) {
  const ConfigFile file = load_config_file(options.config);
  const kafka::Settings settings = kafka_settings(file);
  catch_interrupts();
  LiveFeed native(file, "dropcopy", "");
  boost::json::object summary{{"feed", reading_keys(file)}};
  const kafka::Connection::Pointer bus = read_from_live_edge(settings);
  await_start(native);

  const std::filesystem::path directory = options.directory;
  std::filesystem::create_directories(directory);
  Recorder recorder(bus->reader(), native, directory);
  LineFile summary_file(directory / "capture.json");
  const std::chrono::milliseconds margin(options.margin_ms);
  recorder.record_until(Clock::now() + margin, false);
  summary["after_line"] = recorder.line_counts();
  std::fputs("recording both feeds; interrupt to stop\n", stderr);
  const auto end = options.seconds == 0 ? Clock::time_point::max()
                                        : Clock::now() + std::chrono::seconds(options.seconds);
  try {
    recorder.record_until(end, true);
    summary["through_line"] = recorder.line_counts();
    recorder.record_until(Clock::now() + margin, false);
  } catch (const sdk::Error&) {
    summary_file.add(boost::json::serialize(summary) + '\n');  // What was recorded is still of use.
    throw;
  }
  summary_file.add(boost::json::serialize(summary) + '\n');
  const boost::json::object lines = recorder.line_counts();
  write_text(
      stdout,
      sdk::cat(lines.at("bus").as_int64(), " bus records and ", lines.at("dropcopy").as_int64(),
               " drop-copy batches are in ", options.directory, '\n'),
      "to stdout");
  return 0;
}

}  // namespace ackline::cli
