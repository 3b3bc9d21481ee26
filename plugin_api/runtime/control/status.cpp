#include "control/status.hpp"

#include <boost/json/array.hpp>
#include <cmath>

#include "metrics/quantile.hpp"

namespace ackline::runtime {
namespace {

using boost::json::array;
using boost::json::object;
using boost::json::value;
using sdk::view;

object describe(const Module& module) {
  return {{"name", module.name}, {"version", module.plugin->version}};
}

value describe(const std::optional<Latch>& latch) {
  if (!latch) return nullptr;
  return object{{"code", sdk::status_name(latch->code)},
                {"message", latch->message},
                {"records_file", latch->records_file}};
}

object describe(const FeedSet& feeds, Slot slot) {
  constexpr std::array states = {"waiting", "starting", "running", "latched"};
  const SupervisedFeed& feed = *feeds[slot].feed;
  object json = describe(feed.module());
  json["role"] = feeds[slot].role == Role::active ? "active" : "shadow";
  json["state"] = states[static_cast<std::size_t>(feed.state())];
  json["covered"] = feeds.caught_up(slot);
  json["healthy"] = feed.healthy();
  json["detail"] = feed.detail();
  json["troubled_partitions"] =
      array(feed.troubled_partitions().begin(), feed.troubled_partitions().end());
  json["lag_records"] = feed.health().lag_records;
  json["silence_ms"] = feed.health().silence_ns / millisecond_ns;
  json["held"] = feeds.caught_up(slot) ? 0 : feeds.arbiter().held();
  json["delivered"] = feed.delivered();
  json["duplicates"] = feed.duplicates();
  json["schema_sha256"] = feed.schema_sha256();
  json["latch"] = describe(feed.latch());
  return json;
}

object describe(const OrderManager& orders) {
  object json = describe(orders.chain_module());
  json["open_chains"] = orders.open().count();
  json["missing_chains"] = orders.open().missing_count();
  json["commands_outstanding"] = orders.commands_outstanding();
  json["commands_waiting"] = orders.commands_waiting();
  json["cancels_standing"] = orders.standing().count();
  json["cancels_refused"] = orders.standing().refused_count();
  json["latch"] = orders.latched().code == ACKLINE_OK
                      ? value()
                      : describe(Latch{orders.latched().code, orders.latched().message, {}});
  return json;
}

value describe(const OrderEntry& entry) {
  if (!entry.has_plugin()) return nullptr;
  object json = describe(entry.module());
  json["connected"] = entry.connected();
  json["calls_outstanding"] = entry.calls_outstanding();
  json["latch"] = describe(entry.latch());
  return json;
}

array describe(const Policies& policies) {
  array list;
  for (const std::shared_ptr<HostedPolicy>& policy : policies) {
    object& json = list.emplace_back(describe(policy->module())).as_object();
    json["refusals"] = policy->refusals();
    json["failures"] = policy->failures();
  }
  return list;
}

object describe(const Recovery& recovery, const OrderSettings& settings) {
  auto accounts = recovery.unreconciled_accounts();
  for (const auto& [name, account] : settings.listed) {
    if (!settings.accounts.contains(name)) accounts.insert(name);
  }
  return {{"auditing", recovery.is_auditing()},
          {"held", recovery.held()},
          {"accounts_owing_snapshot", array(accounts.begin(), accounts.end())}};
}

value number(double figure) { return std::isfinite(figure) ? value(figure) : value(); }

array describe_latency(const sdk::Host& host) {
  array latency;
  host.snapshot([&latency](const ackline_snapshot& snapshot) {
    for (const ackline_series& series :
         sdk::Strided(snapshot.series, snapshot.series_count, snapshot.series_stride)) {
      if (series.kind != ACKLINE_METRIC_LATENCY || series.count == 0) continue;
      object labels;
      for (const ackline_label& label : std::span(series.labels, series.label_count))
        labels[view(label.name)] = view(label.value);
      latency.push_back(object{{"name", view(series.name)},
                               {"labels", labels},
                               {"count", series.count},
                               {"p50_ms", number(quantile_ms(snapshot, series, 0.5))},
                               {"p99_ms", number(quantile_ms(snapshot, series, 0.99))},
                               {"max_ms", number(series.window_max_ms)}});
    }
  });
  return latency;
}

}  // namespace

object blank_status(const Services& services, const Exporters& exporters,
                    const ackline_health& health) {
  object status{{"version", ACKLINE_VERSION},
                {"ready", health.ready != 0},
                {"detail", view(health.detail)},
                {"selection", "config"},
                {"selection_detail", ""}};
  for (const char* key : {"feeds", "policies", "halts", "draining", "former_symbols", "telemetry"})
    status[key] = array();
  for (const char* key : {"chain", "entry", "journal", "parity", "recovery", "operation"})
    status[key] = nullptr;
  for (const char* key : {"gaps", "gaps_repaired", "gaps_left", "resyncs", "swaps"})
    status[key] = 0;
  for (const std::shared_ptr<Exporter>& exporter : exporters.list()) {
    status["telemetry"].as_array().emplace_back(describe(exporter->module())).as_object()["url"] =
        exporter->url();
  }
  status["latency"] = describe_latency(services.host());
  return status;
}

void describe_parts(const Parts& sources, object& status) {
  status["selection"] = sources.selection.from_journal() ? "journal" : "config";
  status["selection_detail"] = sources.selection.detail();
  for (const Slot slot : sources.feeds.slots())
    status["feeds"].as_array().push_back(describe(sources.feeds, slot));
  if (sources.orders != nullptr) {
    status["chain"] = describe(*sources.orders);
    status["entry"] = describe(*sources.entry);
    status["policies"] = describe(sources.orders->policies());
    status["halts"] = sources.orders->halts().describe();
  }
  if (sources.roster != nullptr) sources.roster->describe(status);
  if (const Journal* const journal = sources.journal) {
    status["journal"] = object{{"path", journal->path()},
                               {"healthy", journal->healthy()},
                               {"lag_bytes", journal->lag_bytes()},
                               {"detail", journal->failure()}};
  }
  if (sources.feeds.parity() != nullptr) status["parity"] = sources.feeds.parity()->report();
  status["gaps"] = sources.feeds.gaps();
  status["gaps_repaired"] = sources.feeds.gaps_repaired();
  status["gaps_left"] = sources.feeds.gaps_left();
  if (sources.recovery == nullptr) return;
  status["recovery"] = describe(*sources.recovery, sources.settings.orders);
  status["resyncs"] = sources.recovery->resyncs();
}

}  // namespace ackline::runtime
