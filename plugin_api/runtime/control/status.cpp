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

object describe_status(const Parts& sources, const ackline_health& health) {
  object status{{"version", ACKLINE_VERSION},
                {"ready", health.ready != 0},
                {"detail", view(health.detail)},
                {"selection", sources.selection.from_journal() ? "journal" : "config"},
                {"selection_detail", sources.selection.detail()}};
  array feeds;
  for (const Slot slot : sources.feeds.slots()) feeds.push_back(describe(sources.feeds, slot));
  status["feeds"] = std::move(feeds);
  status["chain"] = sources.orders != nullptr ? value(describe(*sources.orders)) : value();
  status["entry"] = sources.entry != nullptr ? describe(*sources.entry) : value();
  for (const char* key : {"policies", "halts", "draining", "former_symbols"}) status[key] = array();
  if (sources.orders != nullptr) {
    status["policies"] = describe(sources.orders->policies());
    status["halts"] = sources.orders->halts().describe();
    sources.roster->describe(status);
  }
  array telemetry;
  for (const std::shared_ptr<Exporter>& exporter : sources.exporters.list()) {
    telemetry.emplace_back(describe(exporter->module())).as_object()["url"] = exporter->url();
  }
  status["telemetry"] = std::move(telemetry);
  const Journal* const journal = sources.journal;
  status["journal"] = journal == nullptr ? value()
                                         : value(object{{"path", journal->path()},
                                                        {"healthy", journal->healthy()},
                                                        {"lag_bytes", journal->lag_bytes()},
                                                        {"detail", journal->failure()}});
  status["parity"] =
      sources.feeds.parity() == nullptr ? value() : value(sources.feeds.parity()->report());
  status["gaps"] = sources.feeds.gaps();
  status["gaps_repaired"] = sources.feeds.gaps_repaired();
  status["gaps_left"] = sources.feeds.gaps_left();
  status["recovery"] = sources.recovery != nullptr
                           ? value(describe(*sources.recovery, sources.settings.orders))
                           : value();
  status["resyncs"] = sources.recovery != nullptr ? sources.recovery->resyncs() : 0;
  status["latency"] = describe_latency(sources.services.host());
  return status;
}

}  // namespace ackline::runtime
