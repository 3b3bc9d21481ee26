// Lays an order out as one waterfall for each version, all on one scale.
#include "explain_view.hpp"

#include <ackline/sdk/clock.hpp>
#include <ackline/sdk/error.hpp>
#include <boost/json/serialize.hpp>
#include <boost/json/value.hpp>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <ctime>

namespace ackline::cli {
namespace {

using sdk::cat;

constexpr int bar_columns = 40;

std::string step_name(std::int32_t step) {
  constexpr std::array names{"-",        "dispatch", "call",
                             "exchange", "feed",     "exchange_and_feed",
                             "recovery", "write",    "unanswered"};
  const auto index = static_cast<std::size_t>(step);
  return index < names.size() ? names[index] : cat("step ", step);
}

std::string_view answer_name(const ackline_timing& steps) {
  switch (steps.answer) {
    case ACKLINE_EVENT_ACCEPTED:
    case ACKLINE_EVENT_REPLACED: return "accepted";
    case ACKLINE_EVENT_REJECTED: return "rejected";
    case ACKLINE_EVENT_REPLACE_REFUSED: return "refused";
    default: return "no answer recorded";
  }
}

std::string ms_text(std::int64_t span_ns) {
  std::array<char, 32> text{};
  std::snprintf(text.data(), text.size(), "%.3f", sdk::to_ms(span_ns));
  return text.data();
}

std::string utc_text(std::int64_t unix_ns) {
  if (unix_ns <= 0) return "-";
  const std::time_t seconds = unix_ns / sdk::second_ns;
  std::tm parts{};
  std::array<char, 32> text{};
  std::strftime(text.data(), text.size(), "%FT%T", gmtime_r(&seconds, &parts));
  const std::string microseconds = std::to_string(1'000'000 + unix_ns % sdk::second_ns / 1'000);
  return cat(text.data(), '.', microseconds.substr(1), 'Z');
}

std::string set_left(std::string text, std::size_t width) {
  return text.append(width - std::min(width, text.size()), ' ');
}

std::string set_right(const std::string& text, std::size_t width) {
  return set_left({}, width - std::min(width, text.size())) + text;
}

// An id can come from the exchange, and must not drive the terminal.
std::string printable(std::string text) {
  std::ranges::replace_if(
      text, [](unsigned char letter) { return letter < ' ' || letter == 0x7F; }, '?');
  return text;
}

// What a version's other times are counted from: its first on the host's clock, if it has one.
std::int64_t origin_of(const ackline_timing& x) {
  for (const std::int64_t unix_ns : {x.read_unix_ns, x.sent_unix_ns, x.arrived_unix_ns,
                                     x.answered_unix_ns, x.returned_unix_ns}) {
    if (unix_ns != 0) return unix_ns;
  }
  return 0;
}

class Waterfall {
 public:
  Waterfall(const ackline_timing& steps, std::int64_t scale_ns)
      : origin_unix_ns_(origin_of(steps)), scale_ns_(scale_ns) {}

  // The step lasted from the first of its starts that is known.
  [[nodiscard]] std::string row(const std::string& name, std::int64_t unix_ns,
                                std::initializer_list<std::int64_t> starts_unix_ns) const {
    std::string text = cat("  ", set_left(name, 20));
    if (unix_ns == 0) return cat(text, set_right("-", 10), '\n');
    text += set_right(ms_text(unix_ns - origin_unix_ns_), 10);
    const auto* const start = std::ranges::find_if(starts_unix_ns, std::identity());
    if (start == starts_unix_ns.end()) return text + '\n';
    const std::size_t first = std::min<std::size_t>(column_of(*start), bar_columns - 1);
    const std::size_t end = std::max(column_of(unix_ns), first + 1);
    return cat(text, set_right(ms_text(unix_ns - *start), 10), "  |", std::string(first, ' '),
               std::string(end - first, '#'), std::string(bar_columns - end, ' '), "|\n");
  }

 private:
  [[nodiscard]] std::size_t column_of(std::int64_t unix_ns) const {
    const double share = sdk::to_ms(unix_ns - origin_unix_ns_) / sdk::to_ms(scale_ns_);
    return static_cast<std::size_t>(std::lround(std::clamp(share, 0.0, 1.0) * bar_columns));
  }

  std::int64_t origin_unix_ns_;
  std::int64_t scale_ns_;
};

// Otherwise the clocks disagree, and the exchange's time cannot divide the wait.
bool transact_fits(const ackline_timing& x) {
  return x.sent_unix_ns != 0 && x.sent_unix_ns <= x.transact_unix_ns &&
         x.transact_unix_ns <= std::max(x.arrived_unix_ns, x.answered_unix_ns);
}

std::string version_text(const VersionTiming& version, std::int64_t scale_ns) {
  const ackline_timing& x = version.steps;
  const Waterfall fall(x, scale_ns);
  const bool fits = transact_fits(x);
  std::string text = cat(version.is_place ? "Place " : "Replace ", printable(version.order_id),
                         ": ", answer_name(x), '\n');
  if (x.read_unix_ns != 0) text += cat("  read at ", utc_text(x.read_unix_ns), '\n');
  text += cat(set_right("at, ms", 32), set_right("took, ms", 10), '\n');
  text += fall.row("read", x.read_unix_ns, {});
  text += fall.row("sent", x.sent_unix_ns, {x.read_unix_ns});
  text += fall.row("returned", x.returned_unix_ns, {x.sent_unix_ns});
  text += fall.row("exchange time", x.transact_unix_ns, {fits ? x.sent_unix_ns : 0});
  text +=
      fall.row(version.feed.empty() ? "arrived" : cat("arrived (", version.feed, ')'),
               x.arrived_unix_ns, {fits ? x.transact_unix_ns : 0, x.sent_unix_ns, x.read_unix_ns});
  text += fall.row("written", x.written_unix_ns, {x.arrived_unix_ns, x.answered_unix_ns});
  if (x.costliest_step != 0) {
    text += cat("  ", ms_text(x.total_ns), " ms in all, of which ", step_name(x.costliest_step),
                ' ', ms_text(x.costliest_ns), " ms\n");
  }
  if (!fits && x.sent_unix_ns != 0 && x.transact_unix_ns != 0)
    text += "  The exchange's time is not between sent and arrived; its clock may differ.\n";
  return text;
}

boost::json::object version_json(const VersionTiming& version) {
  const ackline_timing& x = version.steps;
  boost::json::object object{{"order_id", version.order_id}, {"feed", nullptr}};
  if (!version.feed.empty()) object["feed"] = version.feed;
  const auto time = [&object](std::string_view key, std::int64_t unix_ns) {
    object[key] = unix_ns != 0 ? boost::json::value(unix_ns) : nullptr;
  };
  time("read_ns", x.read_unix_ns);
  time("sent_ns", x.sent_unix_ns);
  time("returned_ns", x.returned_unix_ns);
  time("transact_ns", x.transact_unix_ns);
  time("arrived_ns", x.arrived_unix_ns);
  time("written_ns", x.written_unix_ns);
  return object;
}

}  // namespace

std::string order_text(const std::vector<VersionTiming>& versions) {
  std::int64_t scale_ns = 1;
  for (const VersionTiming& version : versions) {
    const ackline_timing& x = version.steps;
    const std::int64_t last_unix_ns =
        std::max({x.sent_unix_ns, x.returned_unix_ns, x.arrived_unix_ns, x.answered_unix_ns,
                  x.written_unix_ns});
    scale_ns = std::max(scale_ns, last_unix_ns - origin_of(x));
  }
  std::string text;
  for (const VersionTiming& version : versions)
    text += cat(text.empty() ? "" : "\n", version_text(version, scale_ns));
  return text;
}

std::string order_json(const std::vector<VersionTiming>& versions) {
  boost::json::array list;
  for (const VersionTiming& version : versions) list.push_back(version_json(version));
  return boost::json::serialize(boost::json::object{{"versions", list}}) + '\n';
}

std::string slowest_text(const std::vector<VersionTiming>& versions) {
  if (versions.empty()) return "The journal has no timed orders.\n";
  std::size_t id_width = 7;
  for (const VersionTiming& version : versions)
    id_width = std::max(id_width, version.order_id.size());
  const auto row = [id_width](const std::string& id, const std::string& read,
                              const std::string& total, const std::string& step,
                              const std::string& cost) {
    return cat(set_left(id, id_width + 2), set_left(read, 27), set_right(total, 12), "  ",
               set_left(step, 17), set_right(cost, 12), '\n');
  };
  std::string text = row("version", "read at", "total, ms", "costliest step", "took, ms");
  for (const VersionTiming& version : versions) {
    const ackline_timing& x = version.steps;
    text += row(printable(version.order_id), utc_text(x.read_unix_ns), ms_text(x.total_ns),
                step_name(x.costliest_step), ms_text(x.costliest_ns));
  }
  return text;
}

std::string slowest_json(const std::vector<VersionTiming>& versions) {
  boost::json::array list;
  for (const VersionTiming& version : versions) {
    boost::json::object object = version_json(version);
    object["total_ns"] = version.steps.total_ns;
    object["step"] = step_name(version.steps.costliest_step);
    object["step_ns"] = version.steps.costliest_ns;
    list.push_back(std::move(object));
  }
  return boost::json::serialize(boost::json::object{{"slowest", list}}) + '\n';
}

}  // namespace ackline::cli
