// A token is its holder's id, when it was issued, when it expires, and their HMAC, joined by "_".
#include "auth.hpp"

#include <openssl/crypto.h>
#include <strings.h>

#include <ackline/sdk/clock.hpp>
#include <boost/algorithm/hex.hpp>

namespace ackline::gateway {
namespace {

// A leaked token lets a secret be guessed at offline. People choose passwords, so that is made
// slow.
constexpr int password_rounds = 20'000;

std::string hex(const Digest& digest) {
  std::string text;
  boost::algorithm::hex_lower(digest, std::back_inserter(text));
  return text;
}

std::string holder_id(bool is_login, std::string_view name) {
  return hex(sha256(sdk::cat(is_login ? "user:" : "key:", name))).substr(0, 32);
}

bool same(std::string_view ours, std::string_view theirs) noexcept {
  return ours.size() == theirs.size() &&
         CRYPTO_memcmp(ours.data(), theirs.data(), ours.size()) == 0;
}

std::int64_t take_number(std::string_view& rest) {
  const std::size_t end = rest.find('_');
  const std::uint64_t number = parse_unsigned(rest.substr(0, end)).value_or(0);
  rest.remove_prefix(std::min(rest.size(), end + 1));
  return static_cast<std::int64_t>(number);
}

}  // namespace

Authenticator::Authenticator(const Settings& settings)
    : tokens_per_key_(settings.limits.tokens_per_key) {
  for (const auto& [name, account] : settings.accounts) {
    for (const Key& key : account.keys) {
      const std::string id = holder_id(key.is_login, key.name);
      const Digest salt = sha256(sdk::cat("ackline token ", id, ' ', name));
      holders_[id] = {{&account, key.read_only, ++last_serial_},
                      sha256(key.secret),
                      pbkdf2_sha256(key.secret, salt, key.is_login ? password_rounds : 1)};
    }
  }
  list_serials();
}

void Authenticator::list_serials() {
  serials_.clear();
  for (const auto& [id, holder] : holders_) serials_.insert(holder.grant.serial);
}

void Authenticator::adopt(Authenticator next, const Settings& settings, std::int64_t now_unix_ns) {
  last_issued_unix_ns_ = std::max(last_issued_unix_ns_, now_unix_ns);
  for (auto& [id, holder] : next.holders_) {
    const Grant grant{settings.find_account(holder.grant.account->exchange_account),
                      holder.grant.read_only, ++last_serial_};
    const auto old = holders_.find(id);
    if (old != holders_.end() && old->second.signing_key == holder.signing_key) {
      holder = std::move(old->second);
      if (holder.grant.read_only != grant.read_only) holder.grant = grant;
    } else {
      holder.grant = grant;
      // Or a secret that is put back would bring its old tokens back with it.
      holder.revoked_through_unix_ns = last_issued_unix_ns_;
    }
  }
  std::erase_if(holders_, [](const auto& old) {
    return old.second.grant.account->state != Account::State::draining;
  });
  next.holders_.merge(holders_);
  holders_ = std::move(next.holders_);
  tokens_per_key_ = next.tokens_per_key_;
  list_serials();
}

void Authenticator::drop_keys_of(const Account& account) {
  std::erase_if(holders_, [&](const auto& each) { return each.second.grant.account == &account; });
  list_serials();
}

bool Authenticator::knows(const Login& login) const {
  return holders_.contains(holder_id(login.by_username, login.name));
}

std::optional<Authenticator::Issued> Authenticator::issue(const Login& login,
                                                          std::int64_t now_unix_ns) {
  const Digest secret = sha256(login.secret);
  const auto found = holders_.find(holder_id(login.by_username, login.name));
  if (found == holders_.end() ||
      CRYPTO_memcmp(secret.data(), found->second.secret.data(), secret.size()) != 0) {
    return std::nullopt;
  }
  Holder& holder = found->second;
  if (holder.tokens.size() >= tokens_per_key_) make_room(holder, now_unix_ns);
  last_issued_unix_ns_ = std::max(last_issued_unix_ns_ + 1, now_unix_ns);
  const Token token{last_issued_unix_ns_, now_unix_ns + login.lifetime_seconds * sdk::second_ns};
  holder.tokens.push_back(token);
  const std::string claims =
      sdk::cat(found->first, '_', token.issued_unix_ns, '_', token.expiry_unix_ns, '_');
  return Issued{claims + hex(hmac_sha256(holder.signing_key, claims)), holder.grant.account};
}

void Authenticator::make_room(Holder& holder, std::int64_t now_unix_ns) {
  const auto expired = [&](const Token& token) { return token.expiry_unix_ns <= now_unix_ns; };
  if (std::erase_if(holder.tokens, expired) != 0) return;
  holder.revoked_through_unix_ns = holder.tokens.front().issued_unix_ns;
  holder.tokens.pop_front();
}

std::optional<Grant> Authenticator::verify(std::string_view header,
                                           std::int64_t now_unix_ns) const {
  constexpr std::string_view scheme = "Bearer ";
  if (header.size() > scheme.size() &&
      strncasecmp(header.data(), scheme.data(), scheme.size()) == 0) {
    header.remove_prefix(std::min(header.size(), header.find_first_not_of(' ', scheme.size())));
  }
  const auto found = holders_.find(header.substr(0, header.find('_')));
  if (found == holders_.end()) return std::nullopt;
  const Holder& holder = found->second;
  std::string_view claims = header.substr(0, header.rfind('_') + 1);
  if (!same(hex(hmac_sha256(holder.signing_key, claims)), header.substr(claims.size())))
    return std::nullopt;
  take_number(claims);
  const std::int64_t issued_unix_ns = take_number(claims);
  if (issued_unix_ns <= holder.revoked_through_unix_ns || take_number(claims) <= now_unix_ns)
    return std::nullopt;
  return holder.grant;
}

}  // namespace ackline::gateway
