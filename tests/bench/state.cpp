// Moving many chains at once: to another chain plugin, and out of the journal.
#include "bench/embedded.hpp"
#include "bench/orders.hpp"

#include "rig/market.hpp"
#include "simulator/broker.hpp"

#include <ackline/sdk/config.hpp>

namespace ackline::bench {
namespace {

using boost::json::object;

constexpr std::size_t kept_closed = 4096;

// A chain needs a feed, which has nothing to say here.
object chain_config(const sim::EmbeddedBroker& broker) {
  object config = kafka_feed_config(broker.address());
  config["chain"] = "pipelined";
  config["orders"] =
      object{{"accounts", boost::json::array(1, boost::json::string(sdk::view(account)))}};
  return config;
}

// The result of each control request goes to *result.
ackline_runtime_options chain_host(std::string* result) {
  auto options = sdk::sized<ackline_runtime_options>();
  options.context = result;
  options.on_command = [](void*, const ackline_command*) {};
  options.on_control = [](void* context, std::uint64_t, ackline_str json, std::uint8_t done) {
    if (done != 0) *static_cast<std::string*>(context) = sdk::view(json);
  };
  return options;
}

// Resting orders, and as many closed ones as a chain plugin keeps once it has traded for a while.
void seed(Embedded& runtime, std::size_t open_chains) {
  for (std::size_t serial = 1; serial <= kept_closed + open_chains; ++serial) {
    const bool open = serial > kept_closed;
    const OrderId id(serial);
    const ExchangeId exchange_id(serial);
    auto version = sdk::sized<ackline_version>();
    version.status = open ? ACKLINE_VERSION_LIVE : ACKLINE_VERSION_TERMINAL;
    version.order_id = id.str();
    version.price_scaled = 100;
    version.qty_scaled = 10;
    version.time_in_force = ACKLINE_TIF_GTC;
    version.received_unix_ns = version.sent_unix_ns = sdk::unix_ns();
    auto record = sdk::sized<ackline_chain_record>();
    record.state = open ? ACKLINE_STATE_ACCEPTED : ACKLINE_STATE_CANCELED;
    record.chain_id = id.str();
    record.exchange_order_id = exchange_id.str();
    record.account = account;
    record.user = user;
    record.symbol = symbol;
    record.side = ACKLINE_SIDE_BUY;
    record.cid = serial;
    record.has_cid = 1;
    record.transact_unix_ns = version.received_unix_ns;
    record.exposure_price_scaled = open ? version.price_scaled : 0;
    record.exposure_qty_scaled = open ? version.qty_scaled : 0;
    record.versions = &version;
    record.version_count = 1;
    record.version_stride = sizeof version;
    runtime.call(ackline_runtime_seed, &record);
  }
}

void require_open(Embedded& runtime, std::int64_t open_chains) {
  std::string text;
  runtime.call(ackline_runtime_status, sdk::append_to(text));
  const object status = sdk::parse_object(text, "the status");
  const std::int64_t found = rig::number_at(status.at("chain").as_object(), "open_chains");
  if (found != open_chains) sdk::fail(ACKLINE_INTERNAL, found, " of ", open_chains, " chains came");
}

}  // namespace

Figures measure_chain_swap(Run& run) {
  constexpr int open_chains = 10'000;
  const sim::EmbeddedBroker broker;
  std::string result;
  Embedded runtime(chain_config(broker), chain_host(&result));
  seed(runtime, open_chains);
  std::vector<double> pauses_ms;
  for (int swap = 0; swap < run.full_or_quick(40, 6); ++swap) {
    const std::string request = boost::json::serialize(object{
        {"op", "swap"}, {"kind", "chain"}, {"name", swap % 2 == 0 ? "depth1" : "pipelined"}});
    result.clear();
    runtime.call(ackline_runtime_control, 1U, sdk::str(request));
    runtime.poll_until("end to the swap", [&] { return !result.empty(); });
    const object outcome = sdk::parse_object(result, "the swap's result");
    if (!outcome.at("ok").as_bool()) sdk::fail(ACKLINE_INTERNAL, result);
    pauses_ms.push_back(outcome.at("pause_ms").to_number<double>());
    require_open(runtime, open_chains);
    const std::int64_t rested_ns = monotonic_ns() + 40 * millisecond_ns;  // The old one is freed.
    runtime.poll_until("tick", [&] { return monotonic_ns() > rested_ns; });
  }
  return {{"chain_swap_pause",
           median(pauses_ms),
           std::nullopt,
           {{"first_ms", pauses_ms.front()}, {"longest_ms", quantile(pauses_ms, 1)}}}};
}

Figures measure_journal_load(Run& run) {
  constexpr int open_chains = 100'000;
  const sim::EmbeddedBroker broker;
  object config = chain_config(broker);
  config["journal"] = object{{"path", (run.scratch / "journal.db").string()}};
  std::string unused;
  {
    Embedded runtime(config, chain_host(&unused));
    seed(runtime, open_chains);
  }
  std::vector<double> loads_s;
  for (int load = 0; load < run.full_or_quick(5, 1); ++load) {
    const std::int64_t start_ns = monotonic_ns();
    Embedded runtime(config, chain_host(&unused));
    loads_s.push_back(to_ms(monotonic_ns() - start_ns) / 1000);
    require_open(runtime, open_chains);
  }
  return {{"journal_load", median(loads_s)}};
}

}  // namespace ackline::bench
