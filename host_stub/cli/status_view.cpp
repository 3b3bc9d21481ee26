// Lays the status out as a headline, a few tables and the parity report.
#include "status_view.hpp"

#include <ackline/sdk/error.hpp>

#include <cstdio>
#include <vector>

#include "control_client.hpp"

namespace ackline::cli {
namespace {

namespace json = boost::json;
using sdk::cat;
using Row = std::vector<std::string>;

const json::object& child(const json::object& parent, std::string_view key) {
  static const json::object none;
  const json::value* value = parent.if_contains(key);
  return value != nullptr && value->is_object() ? value->get_object() : none;
}

const json::array& items(const json::object& parent, std::string_view key) {
  static const json::array none;
  const json::value* value = parent.if_contains(key);
  return value != nullptr && value->is_array() ? value->get_array() : none;
}

bool is_set(const json::object& parent, std::string_view key) {
  return shown(parent, key) == "true";
}

std::string decimal(const json::object& parent, std::string_view key, int places) {
  const json::value* value = parent.if_contains(key);
  if (value == nullptr || !value->is_number()) return "-";
  std::array<char, 64> text{};
  std::snprintf(text.data(), text.size(), "%.*f", places, value->to_number<double>());
  return text.data();
}

// The first text_columns are set left, and the numbers after them right.
std::string table(const std::vector<Row>& rows, std::size_t text_columns) {
  std::vector<std::size_t> widths(rows.front().size());
  for (const Row& row : rows) {
    for (std::size_t at = 0; at < row.size(); ++at) {
      widths[at] = std::max(widths[at], row[at].size());
    }
  }
  std::string text = "\n";
  for (const Row& row : rows) {
    for (std::size_t at = 0; at < row.size(); ++at) {
      const std::string padding(widths[at] - row[at].size(), ' ');
      text += at < text_columns ? cat(row[at], padding, "  ") : cat(padding, row[at], "  ");
    }
    text.erase(text.find_last_not_of(' ') + 1);
    text += '\n';
  }
  return text;
}

// Nothing if there is no value.
std::string line(std::string_view label, const std::string& value) {
  if (value.empty()) return "";
  return cat(label, std::string(13 - label.size(), ' '), value, '\n');
}

std::string noted(const std::string& text, const std::string& note) {
  return note.empty() ? text : cat(text, ": ", note);
}

std::string feed_notes(const json::object& feed) {
  const json::object& latch = child(feed, "latch");
  const std::string name = shown(feed, "name");
  if (latch.empty()) {
    return shown(feed, "detail").empty() ? "" : cat(name, ": ", shown(feed, "detail"), '\n');
  }
  return cat(name, " is latched [", shown(latch, "code"), "]: ", shown(latch, "message"), '\n',
             line("  records", shown(latch, "records_file")),
             line("  next", "fix the cause and `ackline ctl retry`, or `ackline ctl swap feed`"));
}

std::string feeds_text(const json::array& feeds) {
  if (feeds.empty()) return "";
  std::vector<Row> rows = {{"FEED", "VERSION", "ROLE", "STATE", "HEALTHY", "CAUGHT UP", "SCHEMA",
                            "LAG", "SILENCE ms", "HELD", "DELIVERED", "DUPLICATES"}};
  std::string notes;
  for (const json::value& item : feeds) {
    const json::object& feed = item.as_object();
    const std::string lag = decimal(feed, "lag_records", 0);
    rows.push_back({shown(feed, "name"), shown(feed, "version"), shown(feed, "role"),
                    shown(feed, "state"), is_set(feed, "healthy") ? "yes" : "NO",
                    is_set(feed, "covered") ? "yes" : "no",
                    shown(feed, "schema_sha256").substr(0, 12), lag == "-1" ? "-" : lag,
                    decimal(feed, "silence_ms", 0), shown(feed, "held"), shown(feed, "delivered"),
                    shown(feed, "duplicates")});
    notes += feed_notes(feed);
  }
  return table(rows, 7) + notes;
}

std::string plugins_text(const json::object& status) {
  std::string text;
  if (const json::object& chain = child(status, "chain"); !chain.empty()) {
    text += line("chain",
                 cat(shown(chain, "name"), ' ', shown(chain, "version"), ": ",
                     shown(chain, "open_chains"), " open, ", shown(chain, "missing_chains"),
                     " missing, ", shown(chain, "commands_outstanding"), " commands outstanding, ",
                     shown(chain, "cancels_standing"), " being canceled"));
  }
  if (const json::object& entry = child(status, "entry"); !entry.empty()) {
    text += line("entry", cat(shown(entry, "name"), ' ', shown(entry, "version"), ": ",
                              is_set(entry, "connected") ? "connected, " : "NOT CONNECTED, ",
                              shown(entry, "calls_outstanding"), " calls outstanding"));
  }
  for (const json::value& item : items(status, "policies")) {
    const json::object& policy = item.as_object();
    text += line("policy", cat(shown(policy, "name"), ' ', shown(policy, "version"), ": ",
                               shown(policy, "refusals"), " refused, ", shown(policy, "failures"),
                               " failed"));
  }
  for (const json::value& item : items(status, "telemetry")) {
    const json::object& exporter = item.as_object();
    text += line("telemetry", noted(cat(shown(exporter, "name"), ' ', shown(exporter, "version")),
                                    shown(exporter, "url")));
  }
  if (const json::object& journal = child(status, "journal"); !journal.empty()) {
    const char* health = is_set(journal, "healthy") ? ", healthy" : ", CANNOT WRITE";
    text += line("journal", noted(shown(journal, "path") + health, shown(journal, "detail")));
  }
  return text;
}

std::string role_text(const json::object& status) {
  std::string text = line("role", shown(status, "role"));
  if (const json::object& replica = child(status, "replica"); !replica.empty()) {
    text +=
        line("replica", noted(cat(shown(replica, "name"), ' ', shown(replica, "version"), ", ",
                                  shown(replica, "deployment"), ", epoch ", shown(replica, "epoch"),
                                  is_set(replica, "lease_held") ? ", lease held, " : ", NO LEASE, ",
                                  shown(replica, "lag_bytes"), " bytes behind"),
                              shown(replica, "detail")));
  }
  for (const json::value& item : items(status, "standbys")) {
    const json::object& standby = item.as_object();
    text += line("standby", noted(cat(shown(standby, "id"), ", ", shown(standby, "version"),
                                      is_set(standby, "warm") ? ", warm, " : ", NOT WARM, ",
                                      shown(standby, "lag_ms"), " ms behind"),
                                  shown(standby, "detail")));
  }
  if (items(status, "standbys").empty() && is_set(status, "standby_expected"))
    text += line("standby", "MISSING");
  return text;
}

std::string restrictions_text(const json::object& status) {
  const auto target = [](const json::object& each) {
    const std::string name = shown(each, "name");
    const std::string id = shown(each, "id");
    return cat(shown(each, "kind"), name.empty() ? "" : " ", name,
               id.empty() ? "" : cat(" (", id, ')'));
  };
  std::string text;
  for (const json::value& halt : items(status, "halts"))
    text += line("HALTED", target(halt.as_object()));
  for (const json::value& item : items(status, "draining")) {
    const json::object& each = item.as_object();
    text += line("draining", cat(target(each), ": ", shown(each, "open_orders"), " open"));
  }
  return text;
}

std::string latency_text(const json::array& latencies) {
  std::vector<Row> rows = {{"LATENCY", "COUNT", "p50 ms", "p99 ms", "MAX ms (60 s)"}};
  for (const json::value& item : latencies) {
    const json::object& series = item.as_object();
    if (shown(series, "count") == "0") continue;
    std::string name = shown(series, "name");
    const json::object& labels = child(series, "labels");
    for (const auto& label : labels) {
      name += cat(' ', std::string_view(label.key()), '=', shown(labels, label.key()));
    }
    rows.push_back({name, shown(series, "count"), decimal(series, "p50_ms", 3),
                    decimal(series, "p99_ms", 3), decimal(series, "max_ms", 3)});
  }
  return rows.size() == 1 ? "" : table(rows, 1);
}

std::string first_few(const json::array& names) {
  constexpr std::size_t most = 8;
  std::string text;
  for (std::size_t at = 0; at < std::min(names.size(), most); ++at) {
    text += cat(at == 0 ? "" : ", ", std::string_view(names[at].as_string()));
  }
  return names.size() > most ? cat(text, " and ", names.size() - most, " more") : text;
}

}  // namespace

std::string parity_text(const json::object& parity) {
  const auto count = [&parity](std::string_view key) { return shown(parity, key); };
  std::string text =
      line("parity", cat(count("matched"), " matched, ", count("differing"), " differing, ",
                         count("only_active"), " only on the active feed, ", count("only_shadow"),
                         " only on the shadow"));
  if (shown(parity, "compared") == "flat") text += line("  compared", "the flat views alone");
  const json::object& paths = child(parity, "differing_paths");
  for (const auto& path : paths) {
    text += line("  differs", cat(std::string_view(path.key()), " in ", shown(paths, path.key())));
  }
  text += line("  unpaired", cat(count("pending"), " pending, ", count("before_start"),
                                 " from before the start, ", count("skipped"), " skipped"));
  const json::object& lead = child(parity, "shadow_lead_ms");
  text += line("  first", cat("shadow ", count("shadow_first"), ", active ", count("active_first"),
                              "; shadow's lead in ms: mean ", decimal(lead, "mean", 3), ", min ",
                              decimal(lead, "min", 3), ", max ", decimal(lead, "max", 3)));
  return text + line("  not seen", first_few(items(parity, "unexercised_types"))) +
         line("  never set", first_few(items(parity, "unexercised_fields")));
}

std::string status_text(const json::object& status) {
  const char* readiness = is_set(status, "ready") ? " is ready" : " is NOT READY";
  std::string text =
      noted(cat("ackline ", shown(status, "version"), readiness), shown(status, "detail")) + '\n';
  text += role_text(status) + restrictions_text(status);
  text += line("under way", shown(status, "operation"));
  text += feeds_text(items(status, "feeds")) + '\n' + plugins_text(status);
  text += line("chosen by", noted(shown(status, "selection"), shown(status, "selection_detail")));
  text +=
      line("so far", cat(shown(status, "gaps"), " gaps (", shown(status, "gaps_repaired"),
                         " repaired, ", shown(status, "gaps_left"), " left), ",
                         shown(status, "resyncs"), " resyncs, ", shown(status, "swaps"), " swaps"));
  if (!child(status, "parity").empty()) text += '\n' + parity_text(child(status, "parity"));
  return text + latency_text(items(status, "latency"));
}

}  // namespace ackline::cli
