#pragma once

#include <openssl/sha.h>

#include <array>
#include <boost/algorithm/hex.hpp>
#include <string>
#include <string_view>

namespace ackline::runtime {

[[nodiscard]] inline std::string sha256_hex(std::string_view bytes) {
  std::array<unsigned char, SHA256_DIGEST_LENGTH> digest{};
  SHA256(reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size(), digest.data());
  std::string text;
  boost::algorithm::hex_lower(digest, std::back_inserter(text));
  return text;
}

}  // namespace ackline::runtime
