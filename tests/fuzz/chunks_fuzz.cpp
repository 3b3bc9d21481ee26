// A log of records with any chunk headers, under tight limits: the buffer stays within its bound,
// the token can always be read, and only a gap or a delivery moves it.
#include <fuzzer/FuzzedDataProvider.h>

#include "feed_kafka/bus.hpp"
#include "fuzz.hpp"

namespace {

using namespace ackline;

// Mostly small numbers in the right encoding, so that chunks meet.
std::string header(FuzzedDataProvider& input, bool decimal, int most, std::size_t width) {
  const int number = input.ConsumeIntegralInRange(0, most + 1);
  if (number > most) return input.ConsumeRandomLengthString(24);
  return decimal ? std::to_string(number)
                 : std::string(width - 1, '\0') + static_cast<char>(number);
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  static ep3::Synthesizer synthesizer(ep3::Schema{std::string(ep3::stand_in_descriptor_set())});
  FuzzedDataProvider input(data, size);
  const bool decimal = input.ConsumeBool();
  const bus::Options options{{},
                             decimal ? bus::ChunkEncoding::decimal : bus::ChunkEncoding::big_endian,
                             input.ConsumeBool(),
                             4,
                             8,
                             24,
                             48};
  bus::Bus bus(options, synthesizer);
  bus.add_partition(0, 0);
  while (input.remaining_bytes() > 0) {
    const std::array values{header(input, false, 4, 8), header(input, decimal, 4, 8),
                            header(input, decimal, 24, 4), header(input, decimal, 32, 4)};
    const std::array<bus::Header, 4> headers{{{"id", values[0]},
                                              {"chunkedMessageId", values[1]},
                                              {"chunkedMessageIndex", values[2]},
                                              {"chunkedMessageTotalSize", values[3]}}};
    const auto present = std::span(headers).first(input.ConsumeIntegralInRange<std::size_t>(0, 4));
    const std::string value = input.ConsumeRandomLengthString(24);
    const bus::Token before = bus.token();
    const bool readable = fuzz::accepts(ACKLINE_DATA_LOSS, [&] {
      fuzz::accepts(ACKLINE_OUT_OF_RANGE, [&] {
        bus.accept({0, before.positions[0].emit, present, value});
      });
    });
    fuzz::require(readable != (bus.token() == before));
    fuzz::require(bus::decode_token(bus::encode(bus.token())) == bus.token());
    fuzz::require(bus.reassembly_bytes() <= options.reassembly_buffer_bytes);
    fuzz::require(bus.position(0).open.empty() == (bus.reassembly_bytes() == 0));
    if (!readable) break;
  }
  return 0;
}
