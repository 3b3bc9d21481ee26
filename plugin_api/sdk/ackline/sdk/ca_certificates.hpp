#pragma once

#include <cstdlib>
#include <filesystem>
#include <optional>
#include <string>

namespace ackline::sdk {

// The file of the system's CA certificates, for a TLS library whose own default, `built_in`, does
// not exist. So it is with the release bundle's libraries, since each distribution has its own
// path.
inline std::optional<std::string> system_ca_file_unless(const char* built_in) {
  std::error_code ignored;
  if (built_in != nullptr && std::filesystem::exists(built_in, ignored)) return std::nullopt;
  if (const char* const chosen = std::getenv("SSL_CERT_FILE"); chosen != nullptr && *chosen != 0) {
    return chosen;
  }
  // Debian and Ubuntu, RHEL, and SUSE.
  for (const char* const path : {"/etc/ssl/certs/ca-certificates.crt",
                                 "/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/ca-bundle.pem"}) {
    if (std::filesystem::exists(path, ignored)) return path;
  }
  return std::nullopt;
}

}  // namespace ackline::sdk
