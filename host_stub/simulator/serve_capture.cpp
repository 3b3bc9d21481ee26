// A feed starts at the live edge, so nothing is published until whoever started the feed says so.
#include "simulator/serve_capture.hpp"

#include <boost/json/serialize.hpp>

#include "simulator/captured_bus.hpp"
#include "simulator/captured_dropcopy.hpp"
#include "simulator/signals.hpp"

namespace ackline::sim {
namespace {

SchemaFiles schema_in(const std::filesystem::path& summary) {
  if (!std::filesystem::exists(summary)) return {};
  sdk::Config keys(sdk::parse_object(sdk::read_file(summary), summary.string()), "", "");
  sdk::Config schema = keys.section("feed").section("schema");
  return {schema.path("descriptor_set"), schema.path("mapping")};
}

}  // namespace

void serve_capture(const std::filesystem::path& directory, SchemaFiles schema) {
  const Signals signals({SIGINT, SIGTERM, SIGUSR1});
  std::optional<CapturedBus> bus;
  std::optional<CapturedDropCopy> dropcopy;
  try {
    if (schema.descriptor_set.empty()) schema = schema_in(directory / "capture.json");
    bus.emplace(directory / "bus.jsonl");
    dropcopy.emplace(directory / "dropcopy.jsonl", schema);
  } catch (const sdk::Error& error) {
    throw std::invalid_argument(error.what());
  }
  const char* const too_large = "a partition of the capture is too large for the embedded broker";
  std::optional<EmbeddedBroker> broker;
  boost::json::object ready{{"grpc", dropcopy->address()}};
  if (bus->fits()) {
    ready["brokers"] = broker.emplace(bus->partitions()).address();
  } else {
    std::cerr << "ackline-sim: warning: only the drop copy is served: " << too_large << '\n';
  }
  std::cout << boost::json::serialize(ready) << std::endl;

  bool published = false;
  for (int number = 0; number != SIGINT && number != SIGTERM; number = signals.pause()) {
    if (number != SIGUSR1 || std::exchange(published, true)) continue;
    if (broker && !bus->publish(*broker)) throw std::runtime_error(too_large);
    dropcopy->publish();
    std::cout << R"({"published":true})" << std::endl;
  }
}

}  // namespace ackline::sim
