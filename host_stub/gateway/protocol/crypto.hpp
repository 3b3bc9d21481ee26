// What the gateway needs of OpenSSL.
#pragma once

#include <ackline/sdk/error.hpp>

#include <openssl/evp.h>
#include <openssl/hmac.h>
#include <openssl/rand.h>
#include <openssl/sha.h>

#include <array>
#include <span>
#include <string_view>

namespace ackline::gateway {

using Digest = std::array<unsigned char, SHA256_DIGEST_LENGTH>;

inline Digest sha256(std::string_view text) {
  Digest digest{};
  if (SHA256(reinterpret_cast<const unsigned char*>(text.data()), text.size(), digest.data()) ==
      nullptr) {
    sdk::fail(ACKLINE_INTERNAL, "OpenSSL cannot compute SHA-256");
  }
  return digest;
}

inline Digest hmac_sha256(const Digest& key, std::string_view text) {
  Digest digest{};
  if (HMAC(EVP_sha256(), key.data(), static_cast<int>(key.size()),
           reinterpret_cast<const unsigned char*>(text.data()), text.size(), digest.data(),
           nullptr) == nullptr) {
    sdk::fail(ACKLINE_INTERNAL, "OpenSSL cannot compute an HMAC");
  }
  return digest;
}

inline Digest pbkdf2_sha256(std::string_view secret, const Digest& salt, int rounds) {
  Digest key{};
  if (PKCS5_PBKDF2_HMAC(secret.data(), static_cast<int>(secret.size()), salt.data(),
                        static_cast<int>(salt.size()), rounds, EVP_sha256(),
                        static_cast<int>(key.size()), key.data()) != 1) {
    sdk::fail(ACKLINE_INTERNAL, "OpenSSL cannot derive a key");
  }
  return key;
}

inline void fill_at_random(std::span<unsigned char> bytes) {
  if (RAND_bytes(bytes.data(), static_cast<int>(bytes.size())) != 1) {
    sdk::fail(ACKLINE_INTERNAL, "OpenSSL has no random bytes");
  }
}

inline Digest random_bytes() {
  Digest bytes{};
  fill_at_random(bytes);
  return bytes;
}

}  // namespace ackline::gateway
