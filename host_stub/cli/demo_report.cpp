// Draws the two feeds' ack distributions side by side, under the checker's verdict.
#include "demo_report.hpp"

#include "status_view.hpp"

#include <ackline/sdk/error.hpp>
#include <boost/json/value.hpp>

#include <cmath>
#include <iomanip>
#include <sstream>

namespace ackline::cli {
namespace {

using sdk::cat;
using Samples = std::vector<double>;

constexpr int bar_width = 24;
constexpr int column_width = bar_width + 10;
constexpr std::array<std::pair<const char*, double>, 4> quantiles = {
    {{"p50", 0.5}, {"p95", 0.95}, {"p99", 0.99}, {"max", 1}}};

Samples sorted(Samples samples) {
  std::sort(samples.begin(), samples.end());
  return samples;
}

// By nearest rank. The demo stops before it reports if a feed gave no sample.
double quantile(const Samples& sorted_ms, double fraction) {
  const double rank = std::ceil(fraction * static_cast<double>(sorted_ms.size()));
  return sorted_ms.at(static_cast<std::size_t>(rank) - 1);
}

std::string fixed(double value, int places) {
  std::ostringstream text;
  text << std::fixed << std::setprecision(places) << value;
  return text.str();
}

// The share of the samples in [from_ms, to_ms). Any share at all shows.
std::string bar(const Samples& sorted_ms, double from_ms, double to_ms) {
  const auto count = std::lower_bound(sorted_ms.begin(), sorted_ms.end(), to_ms) -
                     std::lower_bound(sorted_ms.begin(), sorted_ms.end(), from_ms);
  if (count == 0) return "";
  const double share = static_cast<double>(count) / static_cast<double>(sorted_ms.size());
  return cat(std::string(static_cast<std::size_t>(std::ceil(share * bar_width)), '#'), ' ',
             fixed(share * 100, 1), '%');
}

std::string row(std::string_view label, std::string_view left, std::string_view right) {
  std::ostringstream text;
  text << std::setw(16) << label << "  " << std::left << std::setw(column_width) << left << right;
  std::string line = text.str();
  return line.erase(line.find_last_not_of(' ') + 1) + '\n';
}

std::string distributions(const DemoFindings& findings) {
  const Samples dropcopy = sorted(findings.dropcopy_ack_ms);
  const Samples kafka = sorted(findings.kafka_ack_ms);
  std::string text = row("", "drop copy (MODELLED delay)", "Kafka (embedded broker)");
  int from_ms = 0;
  for (int to_ms = 1; to_ms <= 512; from_ms = to_ms, to_ms *= 2) {
    text += row(cat(from_ms, " to ", to_ms, " ms"), bar(dropcopy, from_ms, to_ms),
                bar(kafka, from_ms, to_ms));
  }
  text += row("more", bar(dropcopy, from_ms, INFINITY), bar(kafka, from_ms, INFINITY)) + '\n';
  for (const auto& [name, fraction] : quantiles) {
    text += row(name, fixed(quantile(dropcopy, fraction), 2) + " ms",
                fixed(quantile(kafka, fraction), 2) + " ms");
  }
  return text + row("orders timed", cat(dropcopy.size()), cat(kafka.size()));
}

boost::json::object summary(const Samples& samples) {
  const Samples sorted_ms = sorted(samples);
  boost::json::object json{{"count", samples.size()}};
  for (const auto& [name, fraction] : quantiles) json[name] = quantile(sorted_ms, fraction);
  return json;
}

}  // namespace

std::string demo_text(const DemoFindings& findings) {
  const rig::Tally& tally = findings.tally;
  const rig::Verdict& verdict = findings.verdict;
  std::string text = cat(
      "\nAckline demo, against a SIMULATED exchange on this machine\n\n",  //
      "Traded   ", tally.orders, " orders, ", tally.replaces, " replaces and ", tally.cancels,
      " cancels in ", fixed(findings.seconds, 1), " s\n",  //
      "Stacked  ", tally.stacks, " stacks of replaces, each sent before any of them had its ack;\n",
      "         ", tally.stacks_before_place_ack, " of them before the place's own ack\n",
      "Swapped  ", findings.swaps, " plugins under load, with ", findings.gaps,
      " gaps and no disconnect\n",  //
      "Killed   the gateway under load; its standby took orders ", fixed(findings.takeover_ms, 0),
      " ms later\n",  //
      "Checked  ", findings.events, " client events against the exchange's ", findings.executions,
      " executions and its book:\n",  //
      "         ", verdict.lost, " lost, ", verdict.duplicated, " duplicated, ", verdict.misordered,
      " out of order, ", verdict.mismatched, " different\n");
  for (const std::string& problem : verdict.problems) text += cat("         ", problem, '\n');
  return cat(text, "\nKafka in shadow, compared with the drop copy\n", parity_text(findings.parity),
             "\nFrom a client's place to its ack, at ", findings.orders_per_second,
             " orders a second\n\n", distributions(findings),
             "\nThe drop copy's delay is a model of a production system's, not a measurement of "
             "one.\nThe exchange, broker, gateway and clients share this machine's cores.\n");
}

boost::json::object demo_json(const DemoFindings& findings) {
  const rig::Verdict& verdict = findings.verdict;
  return {{"exchange", "simulated"},
          {"dropcopy_delay", "modelled"},
          {"orders", findings.tally.orders},
          {"replaces", findings.tally.replaces},
          {"cancels", findings.tally.cancels},
          {"stacks", findings.tally.stacks},
          {"stacks_before_place_ack", findings.tally.stacks_before_place_ack},
          {"executions", findings.executions},
          {"events", findings.events},
          {"lost", verdict.lost},
          {"duplicated", verdict.duplicated},
          {"misordered", verdict.misordered},
          {"mismatched", verdict.mismatched},
          {"problems", boost::json::array(verdict.problems.begin(), verdict.problems.end())},
          {"swaps", findings.swaps},
          {"gaps", findings.gaps},
          {"takeover_ms", findings.takeover_ms},
          {"seconds", findings.seconds},
          {"parity", findings.parity},
          {"ack_ms",
           {{"dropcopy", summary(findings.dropcopy_ack_ms)},
            {"kafka", summary(findings.kafka_ack_ms)}}}};
}

}  // namespace ackline::cli
