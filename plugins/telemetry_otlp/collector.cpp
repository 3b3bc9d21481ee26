// Posts export requests with libcurl.
#include "collector.hpp"

#include "../gzip.hpp"

#include <curl/curl.h>
#include <sys/socket.h>

#include <ackline/sdk/ca_certificates.hpp>

#include "request.hpp"

namespace ackline::otlp {
namespace {

constexpr std::size_t max_response_size = 64 << 10;

Outcome judge(long status, std::string_view response, curl_off_t retry_after_s) {
  if (status / 100 == 2) return {Outcome::Kind::sent, partial_success_in(response)};
  const std::string message = status_message_in(response);
  const std::string problem = sdk::cat("HTTP ", status, message.empty() ? "" : ": ", message);
  // The standard lists these four, and forbids retrying any other.
  if (status != 429 && status != 502 && status != 503 && status != 504) {
    return {Outcome::Kind::refused, problem};
  }
  return {Outcome::Kind::transient, problem,
          std::chrono::seconds(std::clamp<curl_off_t>(retry_after_s, 0, 3600))};
}

}  // namespace

Collector::Collector(const Settings& settings, const std::atomic<Clock::time_point>& deadline)
    : settings_(settings),
      deadline_(deadline),
      headers_(nullptr, curl_slist_free_all),
      curl_(curl_easy_init(), curl_easy_cleanup) {
  if (!curl_) sdk::fail(ACKLINE_INTERNAL, "libcurl did not start");
  CURL* curl = curl_.get();
  curl_easy_setopt(curl, CURLOPT_URL, settings.url.c_str());
  curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);  // Signals are the host's.
  curl_easy_setopt(curl, CURLOPT_TIMEOUT_MS, static_cast<long>(settings.timeout.count()));
  curl_easy_setopt(curl, CURLOPT_USERAGENT, "Ackline-OTLP-Exporter-Cpp/" ACKLINE_VERSION);
  curl_easy_setopt(curl, CURLOPT_ACCEPT_ENCODING, "gzip");
  // libcurl takes its proxy from the environment, which would send even a local collector's there.
  const char* exempt = std::getenv("no_proxy");
  if (exempt == nullptr) exempt = std::getenv("NO_PROXY");
  if (exempt == nullptr || std::string_view(exempt) != "*") {
    curl_easy_setopt(
        curl, CURLOPT_NOPROXY,
        sdk::cat("localhost,127.0.0.0/8,::1,", exempt != nullptr ? exempt : "").c_str());
  }
  if (!settings.ca_file.empty()) {
    curl_easy_setopt(curl, CURLOPT_CAINFO, settings.ca_file.c_str());
    curl_easy_setopt(curl, CURLOPT_CAPATH, nullptr);  // Otherwise the system's roots count too.
  } else if (const auto roots =
                 sdk::system_ca_file_unless(curl_version_info(CURLVERSION_NOW)->cainfo)) {
    curl_easy_setopt(curl, CURLOPT_CAINFO, roots->c_str());
    curl_easy_setopt(curl, CURLOPT_CAPATH, nullptr);
  }
  if (!settings.cert_file.empty()) {
    curl_easy_setopt(curl, CURLOPT_SSLCERT, settings.cert_file.c_str());
    curl_easy_setopt(curl, CURLOPT_SSLKEY, settings.key_file.c_str());
  }
  set_headers();
  set_callbacks();
  response_.reserve(max_response_size);
}

void Collector::set_headers() {
  Pairs headers = settings_.headers;
  headers["content-type"] = "application/x-protobuf";
  if (settings_.gzip) headers["content-encoding"] = "gzip";
  headers_.reset(curl_slist_append(nullptr, "expect:"));  // No wait for a 100 Continue.
  if (!headers_) throw std::bad_alloc();
  for (const auto& [name, value] : headers) {
    const std::string line = value.empty() ? name + ';' : sdk::cat(name, ": ", value);
    if (curl_slist_append(headers_.get(), line.c_str()) == nullptr) throw std::bad_alloc();
  }
  curl_easy_setopt(curl_.get(), CURLOPT_HTTPHEADER, headers_.get());
}

void Collector::set_callbacks() {
  const curl_write_callback keep = [](char* data, std::size_t, std::size_t size, void* context) {
    std::string& response = static_cast<Collector*>(context)->response_;
    response.append(data, std::min(size, max_response_size - response.size()));
    return size;
  };
  const curl_xferinfo_callback is_late = [](void* context, curl_off_t, curl_off_t, curl_off_t,
                                            curl_off_t) {
    return Clock::now() >= static_cast<Collector*>(context)->deadline_.load() ? 1 : 0;
  };
  // A program that the host starts must not inherit it.
  const curl_opensocket_callback open = [](void*, curlsocktype, curl_sockaddr* address) {
    return socket(address->family, address->socktype | SOCK_CLOEXEC, address->protocol);
  };
  CURL* curl = curl_.get();
  curl_easy_setopt(curl, CURLOPT_OPENSOCKETFUNCTION, open);
  curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, keep);
  curl_easy_setopt(curl, CURLOPT_WRITEDATA, this);
  curl_easy_setopt(curl, CURLOPT_XFERINFOFUNCTION, is_late);
  curl_easy_setopt(curl, CURLOPT_XFERINFODATA, this);
  curl_easy_setopt(curl, CURLOPT_NOPROGRESS, 0L);
}

Outcome Collector::post(std::string body) {
  if (settings_.gzip) body = gzipped(body);
  CURL* curl = curl_.get();
  response_.clear();
  curl_easy_setopt(curl, CURLOPT_POSTFIELDSIZE_LARGE, static_cast<curl_off_t>(body.size()));
  curl_easy_setopt(curl, CURLOPT_POSTFIELDS, body.data());
  const CURLcode code = curl_easy_perform(curl);
  if (code == CURLE_ABORTED_BY_CALLBACK) {
    return {Outcome::Kind::transient, "no answer before the exporter stopped"};
  }
  if (code != CURLE_OK) return {Outcome::Kind::transient, curl_easy_strerror(code)};
  long status = 0;
  curl_off_t retry_after_s = 0;
  curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &status);
  curl_easy_getinfo(curl, CURLINFO_RETRY_AFTER, &retry_after_s);
  return judge(status, response_, retry_after_s);
}

}  // namespace ackline::otlp
