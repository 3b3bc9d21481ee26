// `ackline tail`: prints a live feed's batches, or a capture's.
#include <filesystem>

#include "bus_file.hpp"
#include "live_feed.hpp"

namespace ackline::cli {
namespace {

using namespace std::chrono_literals;

void print(std::string_view text) { write_text(stdout, text, "to stdout"); }

void tail_file(const TailOptions& options, std::string printed_token) {
  BusFile file(options.file, bus_file_keys(options.bus), printed_token);
  const NativeJson json(file.schema());
  if (printed_token.empty()) printed_token = bus::encode(file.token());
  const auto print_progress = [&] {
    const std::string token = bus::encode(file.token());
    if (token != printed_token) print(json.open_line({}) + NativeJson::end_line(token));
  };
  try {
    for (std::size_t reports = 0; file.next();) {
      const ackline_batch batch = file.batch();
      printed_token = bus::encode(file.token());
      print(json.open_line(batch) + NativeJson::end_line(printed_token));
      reports += batch.execution_count + batch.cancel_reject_count;
      if (options.count != 0 && reports >= options.count) return;
    }
  } catch (const sdk::Error& error) {
    if (error.code() == ACKLINE_OUT_OF_RANGE) print_progress();
    throw;
  }
  print_progress();
  for (const bus::Position& position : file.token().positions) {
    for (const bus::Position::Mark& first : position.open) {
      const std::string warning =
          sdk::cat("warning: the file ends inside message ", first.id, ", begun at partition ",
                   position.partition, " offset ", first.offset, '\n');
      std::fputs(warning.c_str(), stderr);
    }
  }
}

void tail_live(const TailOptions& options, std::string_view token) {
  ConfigFile file = load_config_file(options.config);
  boost::json::value& schema = file.runtime["schema"];
  // These two start from the working directory, not from the config's.
  if (!options.bus.schema.empty()) {
    schema = {{"descriptor_set", std::filesystem::absolute(options.bus.schema).string()}};
  }
  if (!options.bus.mapping.empty() && schema.is_object()) {
    schema.get_object()["mapping"] = std::filesystem::absolute(options.bus.mapping).string();
  }
  if (schema.is_null()) file.runtime.erase("schema");

  catch_interrupts();
  LiveFeed feed(file, options.feed, token);
  for (std::size_t reports = 0;
       !interrupted() && (options.count == 0 || reports < options.count);) {
    if (const std::optional<LiveFeed::Line> line = feed.next(100ms)) {
      print(line->text);
      reports += line->reports;
    }
  }
}

}  // namespace

int run_tail(const TailOptions& options) {
  if (options.config.empty() == options.file.empty()) {
    sdk::fail(ACKLINE_INVALID_ARGUMENT, "tail needs one of --config and --file");
  }
  const std::optional<std::string> token = bus::from_base64(options.token);
  if (!token || token->empty() != options.token.empty()) {
    sdk::fail(ACKLINE_FAILED_PRECONDITION, "the resume token is not base64, as tail prints it");
  }
  try {
    options.file.empty() ? tail_live(options, *token) : tail_file(options, *token);
  } catch (const std::system_error& error) {
    if (error.code() != std::errc::broken_pipe) throw;  // A reader such as head has had enough.
  }
  return 0;
}

}  // namespace ackline::cli
