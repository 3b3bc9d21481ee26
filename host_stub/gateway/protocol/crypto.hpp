// The two things that the gateway needs of OpenSSL.
#pragma once

#include <ackline/sdk/error.hpp>

#include <openssl/rand.h>
#include <openssl/sha.h>

#include <array>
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

inline Digest random_bytes() {
  Digest bytes{};
  if (RAND_bytes(bytes.data(), static_cast<int>(bytes.size())) != 1) {
    sdk::fail(ACKLINE_INTERNAL, "OpenSSL has no random bytes");
  }
  return bytes;
}

}  // namespace ackline::gateway
