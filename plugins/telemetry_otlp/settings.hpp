// The OTLP exporter's settings: its config first, then the OTEL_* variables, then their defaults.
#pragma once

#include <ackline/sdk/config.hpp>
#include <ackline/sdk/host.hpp>

#include <chrono>
#include <map>

namespace ackline::otlp {

using Pairs = std::map<std::string, std::string>;

struct Settings {
  std::string url;
  std::string shown_url;  // With no user, password or query.
  Pairs headers;          // Names are in lower case.
  Pairs resource;
  std::string ca_file, cert_file, key_file;
  bool gzip = false;
  std::chrono::milliseconds interval{};
  std::chrono::milliseconds timeout{};  // 0: none.
};

// Uses no network. No error repeats a header or a URL, which may hold secrets.
Settings read_settings(sdk::Config& config, const sdk::Host& host);

}  // namespace ackline::otlp
