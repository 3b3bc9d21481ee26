// What the fuzz targets share.
#pragma once

#include <ackline/sdk/error.hpp>

#include <cstdint>
#include <cstdlib>

namespace ackline::fuzz {

inline std::string_view text(const std::uint8_t* data, std::size_t size) {
  return {reinterpret_cast<const char*>(data), size};
}

inline void require(bool holds) {
  if (!holds) std::abort();
}

// False if body refuses its input with that code. Any other exception is a finding.
template <class Body>
bool accepts(ackline_status refusal, Body body) {
  try {
    body();
    return true;
  } catch (const sdk::Error& error) {
    if (error.code() != refusal) throw;
    return false;
  }
}

}  // namespace ackline::fuzz
