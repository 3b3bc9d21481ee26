// Any bytes as a record's value: DataLoss, or native messages that say what their flat views do.
#include "ep3/native_reader.hpp"
#include "ep3/synthesis.hpp"
#include "fuzz.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace ackline;
  static const ep3::Schema schema{std::string(ep3::stand_in_descriptor_set())};
  static ep3::Synthesizer synthesizer(schema);
  static ep3::Binder binder(schema);
  static ep3::NativeReader reader(binder);

  if (!fuzz::accepts(ACKLINE_DATA_LOSS,
                     [&] { synthesizer.synthesize(fuzz::text(data, size), 0); })) {
    fuzz::require(synthesizer.executions().empty() && synthesizer.cancel_rejects().empty());
  }
  const auto summary = [](const ackline_execution& e) {
    return sdk::cat(e.id, e.exchange_order_id, e.clord_id, e.text, e.type, e.order_state,
                    e.cum_qty_scaled, e.avg_price_scaled, e.commission_scaled, e.transact_unix_ns,
                    e.create_unix_ns);
  };
  for (const ackline_execution& view : synthesizer.executions()) {
    fuzz::require(summary(reader.execution(sdk::view(view.native))) == summary(view));
  }
  for (const ackline_cancel_reject& view : synthesizer.cancel_rejects()) {
    const ackline_cancel_reject read = reader.cancel_reject(sdk::view(view.native));
    fuzz::require(sdk::view(read.clord_id) == sdk::view(view.clord_id));
  }
  return 0;
}
