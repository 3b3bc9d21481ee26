// Any bytes as order entry's replies, in the stand-in schema and in a foreign one; and in that one,
// whose types need every conversion, as a bus record and a response of the drop copy.
#include <ackline/sdk/records.hpp>

#include "entry_ep3/codec.hpp"
#include "ep3/native_reader.hpp"
#include "ep3/synthesis.hpp"
#include "feed_dropcopy/protocol.hpp"
#include "fuzz.hpp"

namespace ackline::fuzz {
namespace {

// mapped.seeds writes it.
ep3::Schema foreign_schema() {
  return ep3::Schema(sdk::read_file("build-fuzz/fuzz/mapped/schema.binpb"),
                     sdk::read_file("build-fuzz/fuzz/mapped/mapping.json"));
}

void read_replies(entry_ep3::Codec& codec, std::string_view reply) {
  const auto is_inside = [reply](ackline_str part) {
    return reply.find(sdk::view(part)) != std::string_view::npos;
  };
  for (const std::int32_t kind :
       {ACKLINE_COMMAND_INSERT, ACKLINE_COMMAND_SNAPSHOT, ACKLINE_COMMAND_EXECUTIONS}) {
    ackline_completion completion{};
    std::vector<ackline_execution> found;
    if (!accepts(ACKLINE_DATA_LOSS, [&] { codec.decode(kind, reply, completion, found); }))
      continue;
    require(completion.order_count == found.size() && is_inside(completion.exchange_order_id) &&
            is_inside(completion.next_page_token));
    for (const ackline_execution& each : found)
      require(is_inside(each.exchange_order_id) && is_inside(each.clord_id));
  }
}

// What was converted must read back as its flat view says.
void convert(std::string_view record) {
  static const ep3::Schema schema = foreign_schema();
  static ep3::Synthesizer synthesizer(schema);
  static ep3::Binder binder(schema);
  static ep3::NativeReader reader(binder);
  if (!accepts(ACKLINE_DATA_LOSS, [&] { synthesizer.synthesize(record, 0); })) return;
  const auto terms = [](const ackline_execution& e) {
    return std::tuple(sdk::view(e.clord_id), sdk::view(e.trade_id), e.price_scaled,
                      e.order_qty_scaled, e.cum_qty_scaled, e.last_price_scaled, e.last_qty_scaled,
                      e.commission_scaled, e.post_only, e.transact_unix_ns);
  };
  for (const ackline_execution& view : synthesizer.executions())
    require(terms(reader.execution(sdk::view(view.native))) == terms(view));
}

}  // namespace
}  // namespace ackline::fuzz

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace ackline;
  static entry_ep3::Codec stand_in(ep3::Schema{std::string(ep3::stand_in_descriptor_set())}, {"A"});
  static entry_ep3::Codec foreign(fuzz::foreign_schema(), {"A"});
  static dropcopy::Protocol drop_copy(fuzz::foreign_schema());
  const std::string_view bytes = fuzz::text(data, size);
  fuzz::read_replies(stand_in, bytes);
  fuzz::read_replies(foreign, bytes);
  fuzz::convert(bytes);
  drop_copy.begin({}, "");
  fuzz::accepts(ACKLINE_DATA_LOSS, [&] { std::ignore = drop_copy.add(std::string(bytes)); });
  return 0;
}
