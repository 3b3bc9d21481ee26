// Any bytes as a stored chain, event or cursor. A chain that imports must then trade to its end,
// and what it journals on the way must import again.
#include "chain/core.hpp"
#include "fuzz.hpp"
#include "journal/codec.hpp"

namespace ackline::fuzz {
namespace {

void encode(const ackline_event& event) {
  std::string body;
  runtime::append_body(body, event);
}

chain::Core make_chains(std::string& journaled) {
  const ackline_chain_sink sink{
      sizeof sink,
      &journaled,
      [](void*, const ackline_event* event) { encode(*event); },
      [](void*, const ackline_command*) {},
      [](void*, const ackline_reply*) {},
      [](void*, const ackline_exposure*) -> ackline_status { return ACKLINE_OK; },
      [](void* context, const ackline_chain_record* record) {
        *static_cast<std::string*>(context) = runtime::encode(*record);
      }};
  return {{.kept_versions = 1, .kept_closed = 1}, {}, sink};
}

void trade_to_the_end(const ackline_chain_record& record) {
  std::string journaled;
  chain::Core chains = make_chains(journaled);
  if (!accepts(ACKLINE_INVALID_ARGUMENT, [&] { chains.import_record(record); })) return;
  chains.tick(INT64_MAX);
  auto execution = sdk::sized<ackline_execution>();
  execution.id = sdk::str("e");
  execution.exchange_order_id =
      record.exchange_order_id.size != 0 ? record.exchange_order_id : sdk::str("E");
  execution.account = record.account;
  execution.clord_id = sdk::versions(record)[record.version_count - 1].order_id;
  execution.cum_qty_scaled = execution.last_qty_scaled = 1;
  for (const std::int32_t type : {ACKLINE_EXECUTION_REPLACE, ACKLINE_EXECUTION_CANCELED}) {
    execution.type = type;
    chains.apply(execution, 1);
    std::string unused;
    make_chains(unused).import_record(runtime::DecodedChain(journaled).record);
  }
}

}  // namespace
}  // namespace ackline::fuzz

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace ackline;
  const std::string body(fuzz::text(data, size));
  const std::string bytes = runtime::with_checksum(body);
  fuzz::accepts(ACKLINE_DATA_LOSS, [&] { fuzz::encode(runtime::DecodedEvent(bytes).event); });
  fuzz::accepts(ACKLINE_DATA_LOSS,
                [&] { runtime::decode_cursor(runtime::with_checksum("ACKLINE-CURSOR\n" + body)); });
  std::optional<runtime::DecodedChain> stored;
  if (fuzz::accepts(ACKLINE_DATA_LOSS, [&] { stored.emplace(bytes); }))
    fuzz::trade_to_the_end(stored->record);
  return 0;
}
