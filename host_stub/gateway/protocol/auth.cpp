// Exchanges keys for tokens, and tokens for the rights they carry.
#include "auth.hpp"

#include <openssl/crypto.h>
#include <strings.h>

namespace ackline::gateway {
namespace {

Digest holder_id(bool is_login, std::string_view name) {
  return sha256(sdk::cat(is_login ? "user:" : "key:", name));
}

std::string new_token() {
  constexpr std::string_view hex = "0123456789abcdef";
  std::string token;
  for (const unsigned char byte : random_bytes()) token += {hex[byte >> 4], hex[byte & 15]};
  return token;
}

}  // namespace

Authenticator::Authenticator(const Settings& settings)
    : tokens_per_key_(settings.limits.tokens_per_key) {
  for (const auto& [name, account] : settings.accounts) {
    for (const Key& key : account.keys) {
      holders_[holder_id(key.is_login, key.name)] = {
          {&account, key.read_only}, sha256(key.secret), {}};
    }
  }
}

std::optional<std::string> Authenticator::issue(const Login& login, std::int64_t now_ns) {
  const Digest secret = sha256(login.secret);
  const auto found = holders_.find(holder_id(login.by_username, login.name));
  if (found == holders_.end() ||
      CRYPTO_memcmp(secret.data(), found->second.secret.data(), secret.size()) != 0) {
    return std::nullopt;
  }
  Holder& holder = found->second;
  if (holder.tokens.size() >= tokens_per_key_) make_room(holder, now_ns);
  std::string token = new_token();
  holder.tokens.push_back(sha256(token));
  tokens_[holder.tokens.back()] = {holder.grant, now_ns + login.lifetime_seconds * billion};
  return token;
}

void Authenticator::make_room(Holder& holder, std::int64_t now_ns) {
  auto victim = std::find_if(holder.tokens.begin(), holder.tokens.end(), [&](const Digest& token) {
    return tokens_.at(token).expiry_ns <= now_ns;
  });
  if (victim == holder.tokens.end()) victim = holder.tokens.begin();
  tokens_.erase(*victim);
  holder.tokens.erase(victim);
}

std::optional<Grant> Authenticator::verify(std::string_view header, std::int64_t now_ns) const {
  constexpr std::string_view scheme = "Bearer ";
  if (header.size() > scheme.size() &&
      strncasecmp(header.data(), scheme.data(), scheme.size()) == 0) {
    header.remove_prefix(scheme.size());
  }
  const auto found = tokens_.find(sha256(header));
  if (found == tokens_.end() || found->second.expiry_ns <= now_ns) return std::nullopt;
  return found->second.grant;
}

}  // namespace ackline::gateway
