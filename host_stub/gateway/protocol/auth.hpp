// Exchanges keys for tokens, and tokens for the rights they carry.
#pragma once

#include "crypto.hpp"
#include "request.hpp"
#include "settings.hpp"

#include <deque>
#include <map>
#include <set>

namespace ackline::gateway {

struct Grant {
  const Account* account = nullptr;
  bool read_only = false;
  std::uint64_t serial = 0;  // Another once its key, or the key's rights, have changed.
};

// A token is signed with a key that is derived from its holder's secret. So nothing is stored, it
// works after a restart, and it ends when that secret changes or the holder leaves the config.
// Times are of day, since they outlast the process.
class Authenticator {
 public:
  struct Issued {
    std::string token;
    const Account* account;
  };

  explicit Authenticator(const Settings& settings);

  // Takes the keys of next, whose accounts settings now has. A draining account keeps its own.
  void adopt(Authenticator next, const Settings& settings, std::int64_t now_unix_ns);
  void drop_keys_of(const Account& account);
  [[nodiscard]] bool still_stands(const Grant& grant) const {
    return serials_.contains(grant.serial);
  }

  // Empty for a wrong name or secret. A key at its limit of tokens loses its oldest.
  std::optional<Issued> issue(const Login& login, std::int64_t now_unix_ns);
  [[nodiscard]] bool knows(const Login& login) const;

  // Takes an Authorization header, bare or Bearer.
  [[nodiscard]] std::optional<Grant> verify(std::string_view header,
                                            std::int64_t now_unix_ns) const;

 private:
  struct Token {
    std::int64_t issued_unix_ns;  // No two of a holder's are the same.
    std::int64_t expiry_unix_ns;
  };
  struct Holder {
    Grant grant;
    Digest secret;
    Digest signing_key;
    std::deque<Token> tokens{};  // Of this process, oldest first.
    std::int64_t revoked_through_unix_ns = INT64_MIN;
  };

  static void make_room(Holder& holder, std::int64_t now_unix_ns);
  void list_serials();

  std::size_t tokens_per_key_;
  std::map<std::string, Holder, std::less<>> holders_;
  std::set<std::uint64_t> serials_;  // Of the holders' grants.
  std::uint64_t last_serial_ = 0;
  std::int64_t last_issued_unix_ns_ = INT64_MIN;
};

}  // namespace ackline::gateway
