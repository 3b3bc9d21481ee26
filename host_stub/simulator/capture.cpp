// The two JSON Lines files of a paired capture.
#include "simulator/capture.hpp"

#include <absl/strings/escaping.h>

#include <boost/json/parse.hpp>
#include <boost/json/serialize.hpp>

#include "connamara/ep3/v1beta1/types.pb.h"
#include "simulator/files.hpp"
#include "simulator/market.hpp"
#include "simulator/native.hpp"
#include "simulator/resume_token.hpp"
#include "simulator/scenarios.hpp"

namespace ackline::sim {
namespace {

namespace json = boost::json;

constexpr std::int64_t capture_start_ns = 1'788'962'400'000'000'000;  // 2026-09-09 14:00 UTC

json::value bus_line(const Record& record, std::int64_t offset) {
  json::object headers;
  for (const auto& [name, value] : record.headers) headers[name] = absl::Base64Escape(value);
  return {{"partition", record.partition},
          {"offset", offset},
          {"headers", headers},
          {"value", absl::Base64Escape(record.value)}};
}

template <typename Native, typename Source>
json::value native_json(const Source& source, const Dialect& dialect) {
  Native native;
  render_native(source, native);
  return json::parse(dialect.json(native));
}

// Protobuf prints a generated message's map in an order that changes from run to run.
void sort_fills(json::value& execution) {
  json::value* fills = execution.at("order").as_object().if_contains("price_to_quantity_filled");
  if (fills == nullptr) return;
  std::map<std::string, json::value> sorted;
  for (const auto& fill : fills->as_object()) sorted.emplace(fill.key(), fill.value());
  *fills = json::object(sorted.begin(), sorted.end());
}

json::value dropcopy_line(const Message& message, const Offsets& offsets, const Dialect& dialect) {
  json::array executions;
  json::array rejects;
  for (const Event& event : message.events) {
    for (const Execution& execution : event.executions) {
      executions.push_back(native_json<ep3::Execution>(execution, dialect));
      if (!dialect.translates()) sort_fills(executions.back());
    }
    if (event.cancel_reject)
      rejects.push_back(native_json<ep3::CancelReject>(*event.cancel_reject, dialect));
  }
  return {{"executions", executions},
          {"cancel_rejects", rejects},
          {"token", absl::Base64Escape(encode_token(offsets))}};
}

}  // namespace

void write_capture(const std::string& scenario, const std::string& directory,
                   const SchemaFiles& schema, ExchangeOptions exchange_options,
                   BusOptions bus_options) {
  const std::unique_ptr<Dialect> dialect = schema.load();
  bus_options.dialect = dialect.get();
  exchange_options.instruments = scenario_instruments();
  exchange_options.first_id = bus_options.first_id = capture_start_ns / 1'000;
  Exchange exchange(exchange_options);
  BusEncoder encoder(bus_options);
  Offsets offsets(partition_count);
  std::string bus;
  std::string dropcopy;
  for (const Message& message : run_scenario(scenario, exchange, capture_start_ns)) {
    for (const Record& record : encoder.encode(message)) {
      std::int64_t& offset = offsets[static_cast<std::size_t>(record.partition)];
      bus += json::serialize(bus_line(record, offset++)) + '\n';
    }
    if (!dialect->failure().empty()) throw std::runtime_error(dialect->failure());
    if (!message.events.empty())
      dropcopy += json::serialize(dropcopy_line(message, offsets, *dialect)) + '\n';
  }
  std::filesystem::create_directories(directory);
  write_file(directory + "/bus.jsonl", bus);
  write_file(directory + "/dropcopy.jsonl", dropcopy);
  // `ackline compare` finds the schema by this file, so an earlier capture's must not remain.
  const std::string summary = directory + "/capture.json";
  std::filesystem::remove(summary);
  if (!dialect->translates()) return;
  const json::object feed{{"schema", schema.config_key()}};
  write_file(summary, json::serialize(json::object{{"feed", feed}}) + '\n');
}

}  // namespace ackline::sim
