#include "settings.hpp"

#include <libpq-fe.h>
#include <openssl/x509.h>

#include <ackline/sdk/ca_certificates.hpp>

namespace ackline::postgres {
namespace {

// libpq's own messages quote the URL, or the part of a password that it has taken for a host.
void check_url(const sdk::Config& config, const std::string& url) {
  if (url.empty()) config.refuse("url", "is missing");
  const std::unique_ptr<PQconninfoOption, void (*)(PQconninfoOption*)> options(
      PQconninfoParse(url.c_str(), nullptr), PQconninfoFree);
  bool is_sound = options != nullptr && url.find('\0') == std::string::npos;
  for (const PQconninfoOption* each = options.get(); is_sound && each->keyword != nullptr; ++each) {
    const std::string_view key = each->keyword;
    const std::string_view value = each->val != nullptr ? each->val : "";
    is_sound = key == "port" ? value.find_first_not_of("0123456789,") == std::string_view::npos
                             : (key != "host" && key != "dbname") ||
                                   value.find('@') == std::string_view::npos;
  }
  if (is_sound) return;
  config.refuse(
      "url",
      "is not a PostgreSQL URL, such as postgresql://USER:PASSWORD@HOST:5432/DATABASE. In "
      "a password, write @ as %40, / as %2F and % as %25");
}

Keywords read_tls(sdk::Config tls) {
  const char* const roots = X509_get_default_cert_file();
  Keywords keywords{{"sslmode", "verify-full"},
                    {"sslrootcert", sdk::system_ca_file_unless(roots).value_or(roots)}};
  if (tls.has("cert_file") != tls.has("key_file"))
    tls.refuse("cert_file", "and \"key_file\" must be given together");
  for (const auto& [key, keyword] :
       {std::pair("ca_file", "sslrootcert"), std::pair("cert_file", "sslcert"),
        std::pair("key_file", "sslkey")}) {
    const std::string path = tls.path(key);
    if (path.empty()) continue;
    sdk::read_file(path);
    keywords.emplace_back(keyword, path);
  }
  tls.finish();
  return keywords;
}

}  // namespace

Settings::Settings(sdk::Config& config)
    : name(config.text("name")),
      timeout_ms(static_cast<int>(config.integer("timeout_ms", 2'000, 100, 60'000))),
      secrets_(config) {
  if (name.empty() || name.size() > ACKLINE_MAX_NAME_SIZE || name.find('\0') != std::string::npos)
    config.refuse("name", sdk::cat("must be text of 1 to ", ACKLINE_MAX_NAME_SIZE, " bytes"));
  check_url(config, config.secret("url"));
  if (config.has("tls")) tls_ = read_tls(config.section("tls"));
  config.take("tls");  // It may be null.
}

// Of two values the later wins, so the URL can change the first few and not the TLS.
Keywords Settings::keywords() const {
  const std::string url = sdk::Config(secrets_).secret("url");
  check_url(secrets_, url);
  Keywords keywords{{"connect_timeout", sdk::cat((timeout_ms + 999) / 1'000)},
                    {"target_session_attrs", "read-write"},
                    {"fallback_application_name", "ackline"},
                    {"dbname", url},
                    {"client_encoding", "UTF8"}};
  keywords.insert(keywords.end(), tls_.begin(), tls_.end());
  return keywords;
}

}  // namespace ackline::postgres
