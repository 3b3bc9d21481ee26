// Any bytes as either feed's token, as they are and with a right checksum added.
#include <boost/crc.hpp>

#include "feed_dropcopy/protocol.hpp"
#include "feed_kafka/token.hpp"
#include "fuzz.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace ackline;
  const std::string bytes(fuzz::text(data, size));
  std::string sealed = "AKFK\1" + bytes;
  boost::crc_32_type crc;
  crc.process_bytes(sealed.data(), sealed.size());
  for (const int shift : {24, 16, 8, 0}) sealed += static_cast<char>(crc.checksum() >> shift);

  for (const std::string& candidate : {bytes, sealed}) {
    bus::Token token;
    const bool kafkas =
        fuzz::accepts(ACKLINE_FAILED_PRECONDITION, [&] { token = bus::decode_token(candidate); });
    const bool drop_copys =
        fuzz::accepts(ACKLINE_FAILED_PRECONDITION, [&] { dropcopy::exchange_token(candidate); });
    fuzz::require(!(kafkas && drop_copys) && bus::decode_token(bus::encode(token)) == token);
    for (const bus::Position& at : token.positions) {
      fuzz::require(0 <= at.origin && at.origin <= at.fetch() && at.fetch() <= at.emit);
    }
  }
  fuzz::require(dropcopy::exchange_token(dropcopy::feed_token(bytes)) == bytes);
  return 0;
}
