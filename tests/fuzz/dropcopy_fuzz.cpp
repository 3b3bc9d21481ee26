// Any bytes as a response of the drop copy: DataLoss, or views that stay inside the batch.
#include "feed_dropcopy/protocol.hpp"
#include "fuzz.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace ackline;
  static dropcopy::Protocol protocol(ep3::Schema{std::string(ep3::stand_in_descriptor_set())});
  const std::string_view response = fuzz::text(data, size);
  protocol.begin({}, "");
  fuzz::accepts(ACKLINE_DATA_LOSS, [&] {
    const std::optional<dropcopy::Batch> batch = protocol.add(std::string(response));
    if (!batch) return;
    for (const ackline_execution& view : batch->executions) {
      for (const ackline_str part : {view.native, view.id, view.symbol, view.text}) {
        fuzz::require(response.find(sdk::view(part)) != std::string_view::npos);
      }
    }
  });
  return 0;
}
