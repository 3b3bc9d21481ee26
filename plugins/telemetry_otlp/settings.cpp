// Follows OpenTelemetry's rules for its variables: an empty one is unset, the metrics one beats the
// general one, and a number or choice that cannot be read is ignored with a warning.
#include "settings.hpp"

#include <curl/curl.h>
#include <unistd.h>
#include <ackline/sdk/series.hpp>

#include <charconv>

namespace ackline::otlp {
namespace {

using sdk::cat;
using sdk::fail;
using CurlText = std::unique_ptr<char, void (*)(void*)>;

constexpr std::int64_t longest_ms = 86'400'000;
constexpr std::int64_t shortest_interval_ms = 10;

struct Variable {
  std::string name;
  std::string value;
};

std::string trimmed(std::string_view text) {
  const std::size_t first = text.find_first_not_of(" \t\r\n");
  if (first == text.npos) return "";
  return std::string(text.substr(first, text.find_last_not_of(" \t\r\n") - first + 1));
}

std::string lowered(std::string text) {
  for (char& letter : text) {
    if (letter >= 'A' && letter <= 'Z') letter = static_cast<char>(letter - 'A' + 'a');
  }
  return text;
}

Variable variable(const std::string& name) {
  const char* value = std::getenv(name.c_str());
  return {name, trimmed(value != nullptr ? value : "")};
}

Variable exporter_variable(std::string_view option) {
  Variable specific = variable(cat("OTEL_EXPORTER_OTLP_METRICS_", option));
  return specific.value.empty() ? variable(cat("OTEL_EXPORTER_OTLP_", option)) : specific;
}

std::int64_t milliseconds_in(const Variable& source, std::int64_t fallback, std::int64_t least,
                             const sdk::Host& host) {
  if (source.value.empty()) return fallback;
  std::int64_t value = 0;
  const char* end = source.value.data() + source.value.size();
  const auto [stop, error] = std::from_chars(source.value.data(), end, value);
  if (error == std::errc() && stop == end && value >= least) return std::min(value, longest_ms);
  host.log(ACKLINE_LOG_WARN, source.name,
           " is ignored: it must be a whole number of milliseconds, ", least, " or more");
  return fallback;
}

std::string percent_decoded(const std::string& text) {
  int size = 0;
  const CurlText decoded(curl_easy_unescape(nullptr, text.c_str(), 0, &size), curl_free);
  if (!decoded) throw std::bad_alloc();
  return {decoded.get(), static_cast<std::size_t>(size)};
}

// key=value,key=value
Pairs pairs_in(const Variable& source) {
  Pairs pairs;
  for (std::size_t from = 0; from < source.value.size();) {
    const std::size_t comma = std::min(source.value.find(',', from), source.value.size());
    const std::string item = trimmed(source.value.substr(from, comma - from));
    from = comma + 1;
    if (item.empty()) continue;
    const std::size_t equals = item.find('=');
    if (equals == 0 || equals == item.npos) {
      fail(ACKLINE_INVALID_ARGUMENT, source.name, " must be a list of key=value, with commas");
    }
    pairs[percent_decoded(trimmed(item.substr(0, equals)))] =
        percent_decoded(trimmed(item.substr(equals + 1)));
  }
  return pairs;
}

std::string url_part(CURLU* url, CURLUPart part) {
  char* text = nullptr;
  curl_url_get(url, part, &text, 0);
  const CurlText owned(text, curl_free);
  return owned ? owned.get() : "";
}

Variable choose_endpoint(sdk::Config& config) {
  const std::string configured = config.secret("endpoint");
  if (!configured.empty()) return {"config key \"endpoint\"", configured};
  // Not ignored: the endpoint that goes with another protocol would never take our requests.
  const Variable protocol = exporter_variable("PROTOCOL");
  if (!protocol.value.empty() && lowered(protocol.value) != "http/protobuf") {
    fail(ACKLINE_INVALID_ARGUMENT, protocol.name, " is \"", protocol.value,
         "\", but this exporter speaks only http/protobuf");
  }
  Variable endpoint = exporter_variable("ENDPOINT");
  if (endpoint.value.empty()) endpoint.value = "http://localhost:4318";
  return endpoint;
}

void read_endpoint(sdk::Config& config, Settings& settings) {
  const Variable endpoint = choose_endpoint(config);
  const std::unique_ptr<CURLU, void (*)(CURLU*)> url(curl_url(), curl_url_cleanup);
  const CURLUcode code = curl_url_set(url.get(), CURLUPART_URL, endpoint.value.c_str(), 0);
  const std::string scheme = url_part(url.get(), CURLUPART_SCHEME);
  if (code != CURLUE_OK || (scheme != "http" && scheme != "https")) {
    fail(ACKLINE_INVALID_ARGUMENT, endpoint.name, " must be an http:// or https:// URL");
  }
  // The general variable is a base, the metrics one is whole, and ours is whole if it has a path.
  std::string path = url_part(url.get(), CURLUPART_PATH);
  if (endpoint.name == "OTEL_EXPORTER_OTLP_ENDPOINT" ||
      (path == "/" && !endpoint.name.starts_with("OTEL_"))) {
    path += path.ends_with('/') ? "v1/metrics" : "/v1/metrics";
    curl_url_set(url.get(), CURLUPART_PATH, path.c_str(), 0);
  }
  settings.url = url_part(url.get(), CURLUPART_URL);
  for (const CURLUPart part :
       {CURLUPART_USER, CURLUPART_PASSWORD, CURLUPART_QUERY, CURLUPART_FRAGMENT}) {
    curl_url_set(url.get(), part, nullptr, 0);
  }
  settings.shown_url = url_part(url.get(), CURLUPART_URL);
}

Pairs read_headers(sdk::Config& config) {
  Pairs headers;
  for (const auto& [name, value] : pairs_in(exporter_variable("HEADERS"))) {
    headers[lowered(name)] = value;
  }
  sdk::Config given = config.section("headers");
  for (const std::string& name : given.keys()) headers[lowered(name)] = given.secret(name);
  for (const auto& [name, value] : headers) {
    constexpr std::string_view allowed = "abcdefghijklmnopqrstuvwxyz0123456789!#$%&'*+-.^_`|~";
    if (name.empty() || name.find_first_not_of(allowed) != name.npos) {
      fail(ACKLINE_INVALID_ARGUMENT, "an OTLP header's name has a character that HTTP forbids");
    }
    if (value.find_first_of(std::string_view("\r\n\0", 3)) != value.npos) {
      fail(ACKLINE_INVALID_ARGUMENT, "the OTLP header ", name, " holds a line break or a NUL");
    }
  }
  return headers;
}

Pairs read_resource(sdk::Config& config) {
  Pairs resource = pairs_in(variable("OTEL_RESOURCE_ATTRIBUTES"));
  const std::string service = variable("OTEL_SERVICE_NAME").value;
  if (!service.empty()) resource["service.name"] = service;
  sdk::Config given = config.section("resource");
  for (const std::string& name : given.keys()) resource[name] = given.text(name);
  resource.try_emplace("service.name", "ackline");
  // Tells replicas' totals apart, and stays the same across a swap.
  std::array<char, 256> machine{};
  gethostname(machine.data(), machine.size() - 1);
  resource.try_emplace("service.instance.id", cat(machine.data(), ':', getpid()));
  for (const auto& [name, value] : resource) {
    if (!sdk::is_exportable(cat(name, '=', value))) {
      fail(ACKLINE_INVALID_ARGUMENT, "an OTLP resource attribute is not UTF-8");
    }
  }
  return resource;
}

void read_tls(sdk::Config& config, Settings& settings) {
  sdk::Config tls = config.section("tls");
  const auto file = [&tls](std::string_view key, std::string_view option) {
    std::string path = tls.path(key);
    if (path.empty()) path = exporter_variable(option).value;
    if (!path.empty()) sdk::read_file(path);  // Fails now, not at the first export.
    return path;
  };
  settings.ca_file = file("ca_file", "CERTIFICATE");
  settings.cert_file = file("cert_file", "CLIENT_CERTIFICATE");
  settings.key_file = file("key_file", "CLIENT_KEY");
  tls.finish();
  if (settings.cert_file.empty() != settings.key_file.empty()) {
    fail(ACKLINE_INVALID_ARGUMENT, "an OTLP client certificate and its key must be set together");
  }
}

bool read_gzip(sdk::Config& config, const sdk::Host& host) {
  if (config.has("compression")) return config.choice("compression", {"none", "gzip"}) == "gzip";
  config.take("compression");
  const Variable source = exporter_variable("COMPRESSION");
  const std::string value = lowered(source.value);
  if (!value.empty() && value != "gzip" && value != "none") {
    host.log(ACKLINE_LOG_WARN, source.name, " is ignored: it must be gzip or none");
  }
  return value == "gzip";
}

}  // namespace

Settings read_settings(sdk::Config& config, const sdk::Host& host) {
  Settings settings;
  read_endpoint(config, settings);
  read_tls(config, settings);
  settings.headers = read_headers(config);
  settings.resource = read_resource(config);
  settings.gzip = read_gzip(config, host);
  const auto duration = [&](std::string_view key, const Variable& source, std::int64_t fallback,
                            std::int64_t least) {
    return std::chrono::milliseconds(
        config.integer(key, milliseconds_in(source, fallback, least, host), least, longest_ms));
  };
  settings.interval = duration("interval_ms", variable("OTEL_METRIC_EXPORT_INTERVAL"), 60'000,
                               shortest_interval_ms);
  settings.timeout = duration("timeout_ms", exporter_variable("TIMEOUT"), 10'000, 0);
  const Variable temporality = variable("OTEL_EXPORTER_OTLP_METRICS_TEMPORALITY_PREFERENCE");
  if (!temporality.value.empty() && lowered(temporality.value) != "cumulative") {
    host.log(ACKLINE_LOG_WARN, temporality.name, " is ignored: every export is cumulative");
  }
  return settings;
}

}  // namespace ackline::otlp
