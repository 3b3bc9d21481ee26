// Parses URL queries. Unknown parameters are ignored, and an empty one counts as absent.
#include "query.hpp"

#include "decimal.hpp"
#include "names.hpp"

#include <ackline/sdk/error.hpp>

#include <charconv>
#include <limits>

namespace ackline::gateway {
namespace {

constexpr std::uint64_t int64_max = std::numeric_limits<std::int64_t>::max();

[[noreturn]] void refuse_parameter(std::string_view key, std::string_view problem) {
  sdk::fail(ACKLINE_INVALID_ARGUMENT, "parameter \"", key, "\" ", problem);
}

// Takes the text before the next separator off the front of rest.
std::string_view take_until(std::string_view& rest, char separator) noexcept {
  const std::string_view head = rest.substr(0, rest.find(separator));
  rest.remove_prefix(std::min(rest.size(), head.size() + 1));
  return head;
}

std::string percent_decoded(std::string_view text) {
  std::string plain;
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (text[at] != '%') {
      plain += text[at] == '+' ? ' ' : text[at];
      continue;
    }
    const std::string_view hex = text.substr(at + 1, 2);
    unsigned char byte = 0;
    if (hex.size() != 2 || std::from_chars(hex.begin(), hex.end(), byte, 16).ptr != hex.end()) {
      sdk::fail(ACKLINE_INVALID_ARGUMENT, "the query has a bad percent escape");
    }
    plain += static_cast<char>(byte);
    at += 2;
  }
  return plain;
}

class Parameters {
 public:
  explicit Parameters(std::string_view query) {
    while (!query.empty()) {
      std::string_view value = take_until(query, '&');
      const std::string_view key = take_until(value, '=');
      if (!value.empty()) pairs_.emplace_back(percent_decoded(key), percent_decoded(value));
    }
  }

  [[nodiscard]] std::string_view text(std::string_view key) const noexcept {
    for (const auto& [name, value] : pairs_) {
      if (name == key) return value;
    }
    return {};
  }

  // Whichever of two spellings was used.
  [[nodiscard]] std::string_view either(std::string_view key, std::string_view alias) const {
    return text(key).empty() && !text(alias).empty() ? alias : key;
  }

  [[nodiscard]] std::optional<std::uint64_t> whole(std::string_view key, std::uint64_t most) const {
    if (text(key).empty()) return std::nullopt;
    const std::optional<std::uint64_t> number = parse_unsigned(text(key));
    if (!number || *number > most)
      refuse_parameter(key, sdk::cat("must be a whole number up to ", most));
    return number;
  }

  // A list may be given with commas, by repeating its key, or both.
  void add_list(std::string_view key, std::vector<std::string>& items) const {
    for (const auto& [name, value] : pairs_) {
      std::string_view rest = name == key ? value : std::string_view();
      while (!rest.empty()) items.emplace_back(take_until(rest, ','));
    }
  }

 private:
  std::vector<std::pair<std::string, std::string>> pairs_;
};

Page read_page(const Parameters& parameters) {
  Page page;
  page.limit = std::min(parameters.whole("limit", int64_max).value_or(page.limit), max_page_size);
  if (page.limit == 0) refuse_parameter("limit", "must be at least 1");
  page.offset = parameters.whole("offset", int64_max).value_or(0);
  return page;
}

Request read_request(Action action, const Parameters& parameters) {
  Request request;
  request.action = action;
  request.account_id = parameters.text(parameters.either("account_id", "aid"));
  if (action == Action::open_orders || action == Action::history ||
      action == Action::account_fills) {
    request.page = read_page(parameters);
    request.symbol = parameters.text("symbol");
    const std::string_view order = parameters.text("sort_ts");
    if (!order.empty() && order != "asc" && order != "desc")
      refuse_parameter("sort_ts", "must be asc or desc");
    request.newest_first = order != "asc";
    return request;
  }
  request.order_id = parameters.text(parameters.either("order_id", "oid"));
  if (action == Action::fills) {
    if (request.order_id.empty()) refuse_parameter("order_id", "is missing");
    return request;
  }
  request.cid = parameters.whole(parameters.either("cid", "client_order_id"), UINT64_MAX);
  if (request.order_id.empty() != request.cid.has_value()) {
    sdk::fail(ACKLINE_INVALID_ARGUMENT, R"(give exactly one of "oid" and "cid")");
  }
  return request;
}

std::uint32_t read_states(const Parameters& parameters) {
  std::vector<std::string> names;
  parameters.add_list("order_states", names);
  std::uint32_t states = 0;
  for (const std::string& name : names) {
    const std::int32_t state = number_of(state_names, name);
    if (state == 0) refuse_parameter("order_states", "holds a state that does not exist");
    states |= 1U << state;
  }
  return states;
}

// Its numbers are those of HistoryCursor::text, or an offset and an end, as 0.1.0 gave.
void read_cursor(std::string_view text, HistoryRequest& history) {
  std::vector<std::uint64_t> numbers;
  while (!text.empty())
    numbers.push_back(parse_unsigned(take_until(text, '_')).value_or(UINT64_MAX));
  if ((numbers.size() != 2 && numbers.size() != 4) || std::ranges::max(numbers) > int64_max)
    refuse_parameter("cursor", "is not one that this gateway gave");
  HistoryFilter& filter = history.filter;
  const auto end_at = [&filter](std::uint64_t until_unix_ns) {
    const auto end = std::max<std::int64_t>(static_cast<std::int64_t>(until_unix_ns), 1);
    filter.until_unix_ns = filter.until_unix_ns == 0 ? end : std::min(filter.until_unix_ns, end);
  };
  if (numbers.size() == 2) {
    history.cursor = {numbers[0], std::nullopt, std::nullopt, numbers[0]};
    return end_at(numbers[1]);
  }
  history.cursor = {numbers[0], numbers[1], std::nullopt, numbers[3]};
  if (numbers[2] == 0) return;
  history.cursor.from_unix_ns = static_cast<std::int64_t>(numbers[2] - 1);
  if (history.request.newest_first) return end_at(numbers[2]);
  filter.since_unix_ns = std::max(filter.since_unix_ns, *history.cursor.from_unix_ns);
}

}  // namespace

SessionOptions parse_session_options(std::string_view query) {
  const Parameters parameters(query);
  // A misspelt "true" must not leave orders resting that the client thinks are protected.
  const std::string_view cancels = parameters.text("cancel_on_disconnect");
  if (!cancels.empty() && cancels != "true" && cancels != "false") {
    refuse_parameter("cancel_on_disconnect", "must be true or false");
  }
  const auto timeout_seconds = parameters.whole("client_heartbeat_timeout", 86'400).value_or(0);
  const std::string_view after = parameters.text("after");
  return {std::string(parameters.text("account_id")), cancels == "true",
          static_cast<std::int64_t>(timeout_seconds), !after.empty(),
          after == "latest" ? std::nullopt : parameters.whole("after", int64_max)};
}

Request parse_query(Action action, std::string_view query) {
  return read_request(action, Parameters(query));
}

HistoryRequest parse_history_query(Action action, std::string_view query) {
  const Parameters parameters(query);
  HistoryRequest history{read_request(action, parameters), {}, {}};
  HistoryFilter& filter = history.filter;
  parameters.add_list("order_id", filter.order_ids);
  parameters.add_list("order_ids", filter.order_ids);
  if (filter.order_ids.size() > max_page_size)
    refuse_parameter("order_ids", "holds more than 1000 ids");
  if (action == Action::history) filter.states = read_states(parameters);
  filter.since_unix_ns =
      static_cast<std::int64_t>(parameters.whole("start_timestamp_ns", int64_max).value_or(0));
  // The runtime reads an end of 0 as no end.
  if (const auto until = parameters.whole("end_timestamp_ns", int64_max))
    filter.until_unix_ns = std::max<std::int64_t>(static_cast<std::int64_t>(*until), 1);
  history.cursor.offset = history.cursor.skip = history.request.page->offset;
  if (!parameters.text("cursor").empty()) read_cursor(parameters.text("cursor"), history);
  return history;
}

HistoryCursor HistoryCursor::after(std::span<const std::int64_t> times_unix_ns) const {
  HistoryCursor next = *this;
  next.offset += times_unix_ns.size();
  next.skip += times_unix_ns.size();
  const std::int64_t last_unix_ns = times_unix_ns.back();
  const auto ties = static_cast<std::size_t>(std::ranges::count(times_unix_ns, last_unix_ns));
  // Rows that were skipped may share that time, unless the page shows where it began.
  const bool may_tie = ties == times_unix_ns.size() && skip != 0 &&
                       from_unix_ns.value_or(last_unix_ns) == last_unix_ns;
  if (may_tie || last_unix_ns < 0 || last_unix_ns == INT64_MAX) return next;
  next.from_unix_ns = last_unix_ns;
  next.skip = ties;
  return next;
}

std::string HistoryCursor::text() const {
  return sdk::cat(offset, '_', total.value_or(0), '_', from_unix_ns.value_or(-1) + 1, '_', skip);
}

}  // namespace ackline::gateway
