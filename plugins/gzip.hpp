// Compresses an HTTP body, for the exporters.
#pragma once

#include <zlib.h>

#include <ackline/sdk/error.hpp>

namespace ackline {

inline std::string gzipped(std::string& plain) {
  constexpr int gzip_window_bits = MAX_WBITS + 16;
  std::string packed(compressBound(plain.size()) + 32, '\0');  // And gzip's longer header.
  z_stream stream{};
  stream.next_in = reinterpret_cast<Bytef*>(plain.data());
  stream.avail_in = static_cast<uInt>(plain.size());
  stream.next_out = reinterpret_cast<Bytef*>(packed.data());
  stream.avail_out = static_cast<uInt>(packed.size());
  deflateInit2(&stream, Z_BEST_SPEED, Z_DEFLATED, gzip_window_bits, 8, Z_DEFAULT_STRATEGY);
  const int result = deflate(&stream, Z_FINISH);
  packed.resize(stream.total_out);
  deflateEnd(&stream);
  if (result != Z_STREAM_END) sdk::fail(ACKLINE_INTERNAL, "gzip failed with code ", result);
  return packed;
}

}  // namespace ackline
