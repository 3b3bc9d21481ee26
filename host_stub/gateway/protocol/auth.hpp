// Exchanges keys for tokens, and tokens for the rights they carry.
#pragma once

#include "crypto.hpp"
#include "request.hpp"
#include "settings.hpp"

#include <deque>
#include <map>

namespace ackline::gateway {

struct Grant {
  const Account* account = nullptr;
  bool read_only = false;
};

// Secrets and tokens are compared only as SHA-256 digests, so timing tells nothing of them.
class Authenticator {
 public:
  explicit Authenticator(const Settings& settings);

  // Empty for a wrong name or secret. A key at its limit of tokens loses its oldest.
  std::optional<std::string> issue(const Login& login, std::int64_t now_ns);

  // Takes an Authorization header, bare or Bearer.
  [[nodiscard]] std::optional<Grant> verify(std::string_view header, std::int64_t now_ns) const;

 private:
  struct Holder {
    Grant grant;
    Digest secret;
    std::deque<Digest> tokens;  // Oldest first.
  };
  struct Token {
    Grant grant;
    std::int64_t expiry_ns;
  };

  void make_room(Holder& holder, std::int64_t now_ns);

  std::size_t tokens_per_key_;
  std::map<Digest, Holder> holders_;
  std::map<Digest, Token> tokens_;
};

}  // namespace ackline::gateway
