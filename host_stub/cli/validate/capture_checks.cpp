// The first run starts at the live edge before anything is published. Each resume then has a
// process of its own, so that the token is all that it has of that run.
#include "capture_checks.hpp"

#include <sys/mman.h>
#include <boost/json/serialize.hpp>
#include <boost/json/value_from.hpp>
#include <boost/json/value_to.hpp>

#include <csignal>
#include <future>

#include "../installed_tree.hpp"
#include "feed_run.hpp"
#include "rig/child_process.hpp"
#include "served_addresses.hpp"

namespace ackline::validate {
namespace {

namespace json = boost::json;
using namespace std::chrono_literals;
using sdk::cat;

// A simulator that has a large capture to read is slow, and one that fails exits.
constexpr auto simulator_timeout = 1h;

// What the first run leaves for the others.
struct FirstRun {
  Tally::Places delivered;
  std::vector<Mark> marks;

  [[nodiscard]] std::string encode() const {
    json::array pairs;
    for (const Mark& mark : marks) pairs.push_back({bus::to_base64(mark.token), mark.count});
    return json::serialize(
        json::object{{"delivered", json::value_from(delivered)}, {"marks", pairs}});
  }

  static FirstRun decode(std::string_view text) {
    const json::value all = json::parse(text);
    FirstRun run{json::value_to<Tally::Places>(all.at("delivered")), {}};
    for (const json::value& pair : all.at("marks").as_array()) {
      run.marks.push_back({bus::from_base64(pair.at(0).as_string()).value_or(""),
                           pair.at(1).to_number<std::size_t>()});
    }
    return run;
  }

  // The first, the last, the one before the largest batch, which is the likeliest to have been
  // split, and then others spread evenly.
  [[nodiscard]] std::set<std::size_t> choose_marks(std::size_t most) const {
    const std::size_t last = marks.size() - 1;
    std::size_t largest = 0;
    const auto batch_after = [&](std::size_t i) { return marks[i + 1].count - marks[i].count; };
    for (std::size_t i = 0; i < last; ++i) {
      if (batch_after(i) > batch_after(largest)) largest = i;
    }
    std::vector<std::size_t> wanted{0, last, largest};
    const std::size_t steps = std::min(most - std::min<std::size_t>(most, 2), last);
    for (std::size_t step = 1; step < steps; ++step) wanted.push_back(step * last / steps);
    for (std::size_t i = 0; i < last; ++i) wanted.push_back(i);
    std::set<std::size_t> chosen;
    for (std::size_t i = 0; i < wanted.size() && chosen.size() < most; ++i)
      chosen.insert(wanted[i]);
    return chosen;
  }
};

// Its paths are made absolute, for the feed and the simulator.
json::object schema_files(sdk::Config keys) {
  const std::string set = keys.path("descriptor_set"), mapping = keys.path("mapping");
  json::object files{
      {"descriptor_set",
       (set.empty() ? cli::stand_in_schema() : std::filesystem::absolute(set)).string()}};
  if (!mapping.empty()) files["mapping"] = std::filesystem::absolute(mapping).string();
  return files;
}

// The options come first, then capture.json, then the feed's own settings.
json::object reading_keys(const cli::BusFileOptions& options, json::object keys, sdk::Config feed) {
  if (!keys.contains("schema")) keys["schema"] = schema_files(feed.section("schema"));
  if (const json::value headers = feed.take("chunk_headers"); headers == "decimal") {
    keys.emplace("chunk_headers", headers);
  }
  sdk::Config all = cli::bus_file_keys(options, std::move(keys));
  const json::object schema = schema_files(all.section("schema"));
  keys = all.rest();
  keys["schema"] = schema;
  return keys;
}

// Another feed's key of that name may hold something else, which is then no filter.
std::vector<std::string> symbols_in(const json::object& settings) {
  const json::value* list = settings.if_contains("symbols");
  if (list == nullptr || !list->is_array() ||
      !std::ranges::all_of(list->get_array(), &json::value::is_string)) {
    return {};
  }
  return json::value_to<std::vector<std::string>>(*list);
}

std::vector<std::string> simulator_command(const std::string& directory,
                                           const json::value& schema) {
  std::vector<std::string> command{cli::own_program().parent_path() / "ackline-sim",
                                   "--serve-capture=" + directory};
  for (const auto& file : schema.as_object()) {
    command.push_back(cat(file.key() == "mapping" ? "--mapping=" : "--schema=",
                          std::string_view(file.value().as_string())));
  }
  return command;
}

}  // namespace

struct CaptureChecks::State {
  std::chrono::milliseconds patience;
  std::size_t most_resumes;
  std::optional<Reference> reference{};
  std::optional<rig::ChildProcess> simulator{};

  FeedRun run_of(const Subject& subject, Tally& tally) const {
    return {subject, tally, patience, reference->gaps_in_margins()};
  }

  std::string deliver(const Subject& subject) {
    Tally tally(*reference);
    FeedRun run = run_of(subject, tally);
    run.start("");
    kill(simulator->pid(), SIGUSR1);
    auto published =
        std::async(std::launch::async, [this] { simulator->read_line(simulator_timeout); });
    while (published.wait_for(0s) != std::future_status::ready) run.turn();
    published.get();
    run.finish();
    return FirstRun{tally.delivered(), run.marks()}.encode();
  }

  Verdict resume(const Runner& in_child, const FirstRun& first, const Mark& mark, bool restarts) {
    Verdict verdict = in_child([&](const Subject& subject) {
      Tally tally(*reference, first.delivered, mark.count);
      FeedRun run = run_of(subject, tally);
      run.start(mark.token);
      for (std::size_t quarter = 1; restarts && quarter < 4; ++quarter) {
        run.read_until((first.delivered.size() * quarter + 3) / 4);
        run.restart();
      }
      run.finish();
      return std::string();
    });
    if (verdict.passed || restarts) return verdict;
    return {false, cat("from the token \"", bus::to_base64(mark.token), "\", given after ",
                       mark.count, " of ", first.delivered.size(), " reports: ", verdict.text)};
  }
};

CaptureChecks::CaptureChecks(const cli::ValidateOptions& options, std::string_view feed_name,
                             json::object& settings, const std::string& base_dir)
    : state_(new State{options.timeout_s * 250ms, options.resumes}) {
  const Sources sources = sources_named_in(settings);
  const Reference::Scope scope{sources.bus, symbols_in(settings)};
  json::object keys;
  try {
    const cli::PairedCapture capture(options.capture);
    keys = reading_keys(options.bus, capture.feed_keys(), {settings, "", base_dir});
    // It reads the capture while we do. Its log is only for the message if it fails.
    state_->simulator.emplace(simulator_command(options.capture, keys.at("schema")),
                              cat("/proc/self/fd/", memfd_create("log", MFD_CLOEXEC)));
    state_->reference.emplace(capture, sdk::Config(keys, "", ""), scope);
  } catch (const sdk::Error& error) {
    sdk::fail(ACKLINE_INVALID_ARGUMENT, "cannot use the capture ", options.capture, ": ",
              error.what());
  }
  sdk::Config served = sdk::Config::parse(state_->simulator->read_line(simulator_timeout), "");
  if (sources.bus && !served.has("brokers")) {
    sdk::fail(ACKLINE_INVALID_ARGUMENT, "cannot use the capture ", options.capture,
              ": a partition of its bus is over the 5 MiB that the simulator's broker keeps, even "
              "when compressed; record a shorter one");
  }
  put_addresses(settings, served.text("brokers", ""), served.text("grpc"));

  if (options.config.empty()) settings.erase("schema");
  // The capture's other keys are the Kafka feed's, which another feed would refuse.
  for (const auto& key : keys) {
    if (key.key() == "schema" || (feed_name == "kafka" && key.key() != "symbols")) {
      settings.emplace(key.key(), key.value());
    }
  }
}

CaptureChecks::~CaptureChecks() = default;

json::object CaptureChecks::run(const Runner& in_child, const Reporter& report) {
  const Verdict delivery = in_child([&](const Subject& feed) { return state_->deliver(feed); });
  report("delivery", delivery);
  if (!delivery.passed) return {{"reports", 0}, {"tokens", 0}, {"resumes", 0}};
  const FirstRun first = FirstRun::decode(delivery.text);
  Verdict verdict{true, ""};
  std::size_t resumes = 0;
  for (const std::size_t index : first.choose_marks(state_->most_resumes)) {
    verdict = state_->resume(in_child, first, first.marks[index], false);
    if (!verdict.passed) break;
    ++resumes;
  }
  report("resumes", verdict);
  if (verdict.passed) report("restarts", state_->resume(in_child, first, first.marks[0], true));
  return {
      {"reports", first.delivered.size()}, {"tokens", first.marks.size()}, {"resumes", resumes}};
}

}  // namespace ackline::validate
