// Any bytes as a descriptor set: InvalidArgument, or a plan that is safe to run on an event.
#include "ep3/synthesis.hpp"
#include "feed_dropcopy/protocol.hpp"
#include "fuzz.hpp"

namespace {

// An OrderEvent with one order, one execution with a fill, and a cancel reject.
constexpr std::string_view envelope =
    "\x12\x4a\x0a\x28/connamara.ep3.orders.v1beta1.OrderEvent\x12\x1e"
    "\x0a\x02\x08\x01"
    "\x12\x0e\x0a\x01X\x12\x01O\x2a\x06\x2a\x04\x08\x05\x10\x02"
    "\x1a\x03\x0a\x01O"
    "\x22\x03\x0a\x01K";

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace ackline;
  fuzz::accepts(ACKLINE_INVALID_ARGUMENT, [&] {
    const ep3::Schema schema{std::string(fuzz::text(data, size))};
    fuzz::accepts(ACKLINE_INVALID_ARGUMENT, [&] { dropcopy::Protocol(schema).begin({}, "token"); });
    ep3::Synthesizer synthesizer(schema);
    fuzz::accepts(ACKLINE_DATA_LOSS, [&] { synthesizer.synthesize(envelope, 0); });
    const bool is_stand_in = schema.descriptor_set() == ep3::stand_in_descriptor_set();
    fuzz::require(!is_stand_in || synthesizer.executions().size() == 1);
  });
  return 0;
}
