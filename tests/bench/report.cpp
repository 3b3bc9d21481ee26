// Results as a table, as JSON and as a plot. No I/O.
#include "bench/rows.hpp"

#include <ackline/sdk/error.hpp>
#include <boost/json/serialize.hpp>
#include <boost/json/value.hpp>

#include <iomanip>
#include <sstream>

namespace ackline::bench {
namespace {

using sdk::cat;

// Three significant figures, and never an exponent.
std::string rounded(double value) {
  std::ostringstream text;
  if (value >= 100) text << std::fixed;
  text << std::setprecision(value >= 100 ? 0 : 3) << value;
  return text.str();
}

bool is_met(const Row& row, const Figure& figure) {
  switch (row.goal) {
    case Goal::ratio: return figure.ours <= row.limit * figure.baseline.value();
    case Goal::under: return figure.ours < row.limit;
    case Goal::none: return true;
    case Goal::at_least: break;
  }
  return figure.ours >= row.limit;
}

std::string goal_text(const Row& row) {
  switch (row.goal) {
    case Goal::ratio: return "ratio <= " + rounded(row.limit);
    case Goal::under: return "< " + rounded(row.limit);
    case Goal::none: return "none";
    case Goal::at_least: break;
  }
  return ">= " + rounded(row.limit);
}

// The plot spans 0.1 to 1000 ms, and all acks down to one in a thousand.
std::string x_of(double ms) {
  return rounded(70 + 140 * (std::clamp(std::log10(ms), -1., 3.) + 1));
}
std::string y_of(double share) { return rounded(80 - 80 * std::log10(share)); }

std::string svg_text(const std::string& x, const std::string& y, std::string_view anchor,
                     std::string_view text, std::string_view colour = "#333") {
  return cat("<text x='", x, "' y='", y, "' text-anchor='", anchor, "' fill='", colour, "'>", text,
             "</text>\n");
}

std::string svg_grid() {
  std::string svg;
  for (const double ms : {0.1, 1., 10., 100., 1000.}) {
    svg += cat("<path d='M", x_of(ms), " 80V320' stroke='#ddd'/>\n");
    svg += svg_text(x_of(ms), "338", "middle", rounded(ms) + " ms");
  }
  for (const auto& [share, label] :
       {std::pair{0.5, "p50"}, {0.1, "p90"}, {0.01, "p99"}, {0.001, "p99.9"}}) {
    svg += cat("<path d='M70 ", y_of(share), "H630' stroke='#ddd'/>\n");
    svg += svg_text("62", y_of(share * 0.9), "end", label);
  }
  return svg + svg_text("350", "360", "middle", "From a place's intended send to its ack");
}

}  // namespace

std::string as_table(const std::vector<Result>& results) {
  std::ostringstream table;
  const auto line = [&table](std::string_view name, const std::string& ours,
                             const std::string& baseline, std::string_view unit,
                             const std::string& ratio, const std::string& goal) {
    table << std::left << std::setw(19) << name << std::right << std::setw(8) << ours
          << std::setw(10) << baseline << "  " << std::left << std::setw(10) << unit << std::setw(9)
          << ratio << goal << '\n';
  };
  line("row", "ours", "baseline", "unit", "ratio", "target");
  for (const auto& [row, figure] : results) {
    line(row->name, rounded(figure.ours), figure.baseline ? rounded(*figure.baseline) : "-",
         row->unit, figure.baseline ? rounded(figure.ours / *figure.baseline) : "-",
         cat(goal_text(*row),
             row->goal == Goal::none ? ""
             : is_met(*row, figure)  ? ": met"
                                     : ": MISSED",
             row->modelled ? " (rests on the modelled delay)" : ""));
    for (const Detail& detail : figure.details) {
      table << "    " << detail.name << ' ' << rounded(detail.value) << '\n';
    }
  }
  return table.str();
}

std::string as_json(const std::vector<Result>& results) {
  std::string list;
  for (const auto& [row, figure] : results) {
    boost::json::object details;
    for (const Detail& detail : figure.details) details[detail.name] = detail.value;
    const boost::json::object entry{{"name", row->name},
                                    {"ours", figure.ours},
                                    {"baseline", figure.baseline.value_or(row->limit)},
                                    {"unit", row->unit},
                                    {"baseline_is_aim", !figure.baseline},
                                    {"target", goal_text(*row)},
                                    {"met", is_met(*row, figure)},
                                    {"modelled", row->modelled},
                                    {"details", details}};
    list += cat(list.empty() ? "" : ",", '\n', boost::json::serialize(entry));
  }
  return cat('[', list, "\n]\n");
}

std::string as_svg(const std::vector<Distribution>& acks) {
  constexpr std::array colours{"#0072b2", "#009e73", "#d55e00"};
  std::string svg =
      "<svg xmlns='http://www.w3.org/2000/svg' viewBox='0 0 670 372' width='670' "
      "font-family='sans-serif' font-size='13'>\n<rect width='670' height='372' fill='#fff'/>\n" +
      svg_grid();
  for (std::size_t index = 0; index < acks.size(); ++index) {
    const auto& [label, samples_ms] = acks[index];
    svg += svg_text("70", cat(24 + 19 * index), "start",
                    cat(label, " (", samples_ms.size(), " orders)"), colours.at(index));
    svg += cat("<polyline fill='none' stroke-width='2' stroke='", colours.at(index), "' points='");
    for (int step = 0; step <= 120; ++step) {
      const double slower = std::pow(10, -step / 40.);
      svg += cat(x_of(quantile(samples_ms, 1 - slower)), ',', y_of(slower), ' ');
    }
    svg += "'/>\n";
  }
  return svg + "</svg>\n";
}

}  // namespace ackline::bench
