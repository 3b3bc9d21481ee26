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

[[noreturn]] void refuse(std::string_view key, std::string_view problem) {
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
    if (!number || *number > most) refuse(key, sdk::cat("must be a whole number up to ", most));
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
  if (page.limit == 0) refuse("limit", "must be at least 1");
  page.offset = parameters.whole("offset", int64_max).value_or(0);
  return page;
}

Request read_request(Action action, const Parameters& parameters) {
  Request request;
  request.action = action;
  request.account_id = parameters.text(parameters.either("account_id", "aid"));
  if (action == Action::open_orders || action == Action::history) {
    request.page = read_page(parameters);
    request.symbol = parameters.text("symbol");
    return request;
  }
  request.order_id = parameters.text(parameters.either("order_id", "oid"));
  if (action == Action::fills) {
    if (request.order_id.empty()) refuse("order_id", "is missing");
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
    if (state == 0) refuse("order_states", "holds a state that does not exist");
    states |= 1U << state;
  }
  return states;
}

void read_cursor(std::string_view cursor, HistoryRequest& history) {
  const auto offset = parse_unsigned(take_until(cursor, '_'));
  const auto until = parse_unsigned(cursor);
  if (!offset || !until || *offset > int64_max || *until > int64_max) {
    refuse("cursor", "is not one that this gateway gave");
  }
  history.request.page->offset = *offset;
  history.filter.until_unix_ns = static_cast<std::int64_t>(*until);
}

}  // namespace

SessionOptions parse_session_options(std::string_view query) {
  const Parameters parameters(query);
  // A misspelt "true" must not leave orders resting that the client thinks are protected.
  const std::string_view cancels = parameters.text("cancel_on_disconnect");
  if (!cancels.empty() && cancels != "true" && cancels != "false") {
    refuse("cancel_on_disconnect", "must be true or false");
  }
  const auto timeout_seconds = parameters.whole("client_heartbeat_timeout", 86'400).value_or(0);
  return {std::string(parameters.text("account_id")), cancels == "true",
          static_cast<std::int64_t>(timeout_seconds)};
}

Request parse_query(Action action, std::string_view query) {
  return read_request(action, Parameters(query));
}

HistoryRequest parse_history_query(std::string_view query, std::int64_t now_unix_ns) {
  const Parameters parameters(query);
  HistoryRequest history{read_request(Action::history, parameters), {}};
  HistoryFilter& filter = history.filter;
  parameters.add_list("order_id", filter.order_ids);
  parameters.add_list("order_ids", filter.order_ids);
  if (filter.order_ids.size() > max_page_size) refuse("order_ids", "holds more than 1000 ids");
  filter.states = read_states(parameters);
  const auto now = static_cast<std::uint64_t>(now_unix_ns);
  const std::uint64_t since = parameters.whole("start_timestamp_ns", int64_max).value_or(0);
  const std::uint64_t until = parameters.whole("end_timestamp_ns", int64_max).value_or(now);
  filter.since_unix_ns = static_cast<std::int64_t>(since);
  // The runtime reads an end of 0 as no end.
  filter.until_unix_ns = std::max<std::int64_t>(static_cast<std::int64_t>(std::min(until, now)), 1);
  const std::string_view order = parameters.text("sort_ts");
  if (!order.empty() && order != "asc" && order != "desc") refuse("sort_ts", "must be asc or desc");
  filter.newest_first = order != "asc";
  if (!parameters.text("cursor").empty()) read_cursor(parameters.text("cursor"), history);
  return history;
}

std::string history_cursor(const HistoryFilter& filter, std::uint64_t offset) {
  return sdk::cat(offset, '_', filter.until_unix_ns);
}

}  // namespace ackline::gateway
