// Parses the JSON that clients send. Unknown fields are ignored, and a null counts as absent.
#include "request.hpp"

#include "decimal.hpp"
#include "names.hpp"

#include <ackline/sdk/error.hpp>
#include <boost/json/monotonic_resource.hpp>
#include <boost/json/parse.hpp>
#include <boost/json/value.hpp>

#include <limits>

namespace ackline::gateway {
namespace {

namespace json = boost::json;

constexpr std::size_t max_tag_bytes = 50;
constexpr std::size_t max_secret_bytes = 4096;
constexpr std::uint64_t max_token_seconds = std::uint64_t{366} * 24 * 3600;

[[noreturn]] void refuse(std::string_view key, std::string_view problem) {
  sdk::fail(ACKLINE_INVALID_ARGUMENT, "field \"", key, "\" ", problem);
}

// One JSON object. An ordinary request fits in the buffer, so parsing it allocates nothing.
class Fields {
 public:
  Fields(std::string_view text, std::size_t json_depth) {
    json::parse_options options;
    options.max_depth = json_depth;
    boost::system::error_code error;
    value_ = json::parse(text, error, &memory_, options);
    if (error == json::error::too_deep) {
      sdk::fail(ACKLINE_INVALID_ARGUMENT, "JSON is nested more than ", json_depth, " deep");
    }
    if (error) sdk::fail(ACKLINE_INVALID_ARGUMENT, "not valid JSON: ", error.message());
    if (!value_.is_object()) sdk::fail(ACKLINE_INVALID_ARGUMENT, "not a JSON object");
  }

  [[nodiscard]] const json::value* find(std::string_view key) const noexcept {
    const json::value* value = value_.get_object().if_contains(key);
    return value == nullptr || value->is_null() ? nullptr : value;
  }

  void require(std::initializer_list<std::string_view> keys) const {
    for (const std::string_view key : keys) {
      if (find(key) == nullptr) refuse(key, "is missing");
    }
  }

  [[nodiscard]] std::string_view text(std::string_view key, std::size_t max_bytes) const {
    const json::value* value = find(key);
    if (value == nullptr) return {};
    if (!value->is_string()) refuse(key, "must be a string");
    if (value->get_string().size() > max_bytes) {
      refuse(key, sdk::cat("is longer than ", max_bytes, " bytes"));
    }
    return value->get_string();
  }

  // An empty name is refused: read as absent, it would widen a cancel-all.
  [[nodiscard]] std::string_view name(std::string_view key) const {
    const std::string_view value = text(key, ACKLINE_MAX_NAME_SIZE);
    if (value.empty() && find(key) != nullptr) refuse(key, "is empty");
    return value;
  }

  [[nodiscard]] std::string_view decimal(std::string_view key) const {
    const json::value* value = find(key);
    if (value == nullptr) return {};
    if (!value->is_string() || !is_decimal(value->get_string())) {
      refuse(key, "must be a decimal in a string, such as \"2400.5\"");
    }
    return value->get_string();
  }

  // A number that the parser had to hold as a double may have lost digits, so it is refused.
  [[nodiscard]] std::optional<std::uint64_t> whole(std::string_view key) const {
    const json::value* value = find(key);
    if (value == nullptr) return std::nullopt;
    if (value->is_uint64()) return value->get_uint64();
    if (!value->is_int64() || value->get_int64() < 0) {
      refuse(key, "must be a whole number from 0 to 18446744073709551615");
    }
    return static_cast<std::uint64_t>(value->get_int64());
  }

  [[nodiscard]] std::optional<bool> flag(std::string_view key) const {
    const json::value* value = find(key);
    if (value == nullptr) return std::nullopt;
    if (!value->is_bool()) refuse(key, "must be true or false");
    return value->get_bool();
  }

  [[nodiscard]] std::int32_t choice(std::string_view key, Names names) const {
    const json::value* value = find(key);
    if (value == nullptr) return 0;
    const std::int32_t number = value->is_string() ? number_of(names, value->get_string()) : 0;
    if (number != 0) return number;
    std::string choices;
    for (const Name& name : names) choices += sdk::cat(choices.empty() ? "" : ", ", name.text);
    refuse(key, "must be one of: " + choices);
  }

 private:
  std::array<unsigned char, 2048> buffer_;
  json::monotonic_resource memory_{buffer_.data(), buffer_.size()};
  json::value value_ = json::value(json::storage_ptr(&memory_));
};

void read_reference(const Fields& fields, Request& request) {
  request.order_id = fields.name("oid");
  request.cid = fields.whole("cid");
  if (request.order_id.empty() != request.cid.has_value()) {
    sdk::fail(ACKLINE_INVALID_ARGUMENT, R"(give exactly one of "oid" and "cid")");
  }
}

void read_terms(const Fields& fields, Request& request) {
  request.price = fields.decimal("p");
  request.quantity = fields.whole("q");
  request.time_in_force = fields.choice("tif", time_in_force_names);
  request.post_only = fields.flag("po");
  request.reprice = fields.choice("rb", reprice_names);
  // Clients leave out the default, so on a replace too "po" alone means it.
  if (request.post_only == true && request.reprice == 0) request.reprice = ACKLINE_REPRICE_REJECT;
}

void read_place(const Fields& fields, Request& request) {
  fields.require({"s", "d", "q", "p", "tif"});
  read_terms(fields, request);
  request.symbol = fields.name("s");
  request.side = fields.choice("d", side_names);
  request.cid = fields.whole("cid");
  request.tag = fields.text("tag", max_tag_bytes);
  request.self_trade_prevention = fields.choice("st", self_trade_names);
  if (request.self_trade_prevention == 0) {
    request.self_trade_prevention = ACKLINE_STP_CANCEL_INCOMING;
  }
  if (request.reprice == 0) request.reprice = ACKLINE_REPRICE_REJECT;
}

void read_listing(const Fields& fields, Request& request) {
  static constexpr Name orders[] = {{"asc", 1}, {"desc", 2}};
  request.newest_first = fields.choice("sort_ts", orders) != 1;
  const std::optional<std::uint64_t> limit = fields.whole("limit");
  const std::optional<std::uint64_t> offset = fields.whole("offset");
  if (limit == 0) refuse("limit", "must be at least 1");
  if (limit || offset)
    request.page = Page{std::min(limit.value_or(Page().limit), max_page_size), offset.value_or(0)};
}

Request read_request(Action action, const Fields& fields) {
  Request request;
  request.action = action;
  request.account_id = fields.name(fields.find("aid") != nullptr ? "aid" : "account_id");
  switch (action) {
    case Action::place: read_place(fields, request); break;
    case Action::replace: read_terms(fields, request); [[fallthrough]];
    case Action::cancel:
    case Action::status: read_reference(fields, request); break;
    case Action::open_orders: read_listing(fields, request); break;
    case Action::funding: fields.require({"symbol"}); [[fallthrough]];
    case Action::cancel_all: request.symbol = fields.name("symbol"); break;
    default: break;
  }
  return request;
}

Action read_action(const Fields& fields) {
  static constexpr std::pair<std::string_view, Action> actions[] = {
      {"p", Action::place},      {"r", Action::replace},     {"x", Action::cancel},
      {"X", Action::cancel_all}, {"o", Action::open_orders}, {"s", Action::status},
      {"ef", Action::funding},   {"h", Action::heartbeat}};
  fields.require({"t"});
  const std::string_view type = fields.name("t");
  for (const auto& [name, action] : actions) {
    if (name == type) return action;
  }
  refuse("t", "must be one of: p, r, x, X, o, s, ef, h");
}

std::optional<std::int32_t> read_rid(const Fields& fields) {
  using Range = std::numeric_limits<std::int32_t>;
  const json::value* rid = fields.find("rid");
  if (rid == nullptr) rid = fields.find("request_id");
  if (rid == nullptr) return std::nullopt;
  if (!rid->is_int64() || rid->get_int64() < Range::min() || rid->get_int64() > Range::max()) {
    refuse("rid", "must be a 32-bit integer");
  }
  return static_cast<std::int32_t>(rid->get_int64());
}

}  // namespace

Frame parse_frame(std::string_view text, std::size_t json_depth) {
  Frame frame;
  try {
    const Fields fields(text, json_depth);
    frame.rid = read_rid(fields);
    const Action action = read_action(fields);
    if (!frame.rid && action != Action::heartbeat) refuse("rid", "is missing");
    frame.request = read_request(action, fields);
  } catch (const sdk::Error& error) {
    frame.problem = error.what();
  }
  return frame;
}

Request parse_body(Action action, std::string_view text, std::size_t json_depth) {
  return read_request(action, Fields(text.empty() ? "{}" : text, json_depth));
}

Login parse_login(std::string_view text, std::size_t json_depth) {
  const Fields fields(text, json_depth);
  Login login;
  login.by_username = fields.find("api_key") == nullptr && fields.find("username") != nullptr;
  const std::string_view name_key = login.by_username ? "username" : "api_key";
  const std::string_view secret_key = login.by_username ? "password" : "api_secret";
  fields.require({name_key, secret_key});
  login.name = fields.text(name_key, max_secret_bytes);
  login.secret = fields.text(secret_key, max_secret_bytes);
  if (const auto seconds = fields.whole("expiration_seconds")) {
    if (*seconds == 0) refuse("expiration_seconds", "must be at least 1");
    login.lifetime_seconds = static_cast<std::int64_t>(std::min(*seconds, max_token_seconds));
  }
  return login;
}

}  // namespace ackline::gateway
