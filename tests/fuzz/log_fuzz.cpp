// Any bytes as the journal's log and as a replica's entry: as they are, and as the bodies of
// records with right checksums.
#include "fuzz.hpp"
#include "journal/codec.hpp"
#include "journal/log_records.hpp"
#include "journal/timings.hpp"

namespace {

using namespace ackline;
using namespace ackline::runtime;

// All of them, and an unknown one at each end.
constexpr int kinds = static_cast<int>(RecordKind::control) + 2;

// Each record takes a kind, a size and then that many of the bytes.
std::string framed(std::string_view bytes) {
  std::string log;
  std::string record;
  for (std::uint64_t number = 1; bytes.size() >= 2; ++number) {
    begin_record(record, static_cast<RecordKind>(static_cast<std::uint8_t>(bytes[0]) % kinds));
    const std::string_view body = bytes.substr(2, static_cast<std::uint8_t>(bytes[1]));
    stamp_record(record += body, number);
    log += record;
    bytes.remove_prefix(2 + body.size());
  }
  return log;
}

void read_log(const std::string& log, bool is_framed) {
  const LogGroups groups = read_groups(log, {});
  fuzz::require(groups.end.offset <= log.size() && !(is_framed && groups.damaged));
  // What follows the last whole group has no say.
  const LogGroups again = read_groups(log.substr(0, groups.end.offset), {});
  fuzz::require(!again.damaged && again.end.number == groups.end.number &&
                again.seals == groups.seals && again.changes.events == groups.changes.events &&
                again.changes.cursor == groups.changes.cursor);
  const LogExtent extent = measure_groups(log, {});
  fuzz::require(extent.end.offset == groups.end.offset && extent.seals == groups.seals);
  const std::string whole = log.substr(0, groups.end.offset);
  fuzz::require(read_entries({&whole, 1}).events == groups.changes.events);
  fuzz::accepts(ACKLINE_DATA_LOSS, [&] { std::ignore = read_entries({&log, 1}); });
  for (const JournalChanges::Chain& chain : groups.changes.chains)
    fuzz::require(sdk::view(DecodedChain(chain.record).record.chain_id) == chain.id);
  for (const std::string& event : groups.changes.events) const DecodedEvent decoded(event);
  MergedTimings timings;
  timings.add_all(groups.changes.timings);
  timings.join_writes();
  for (ackline_timing version : timings.versions())
    add_up_waits(version, last_step_unix_ns(version));
  if (groups.changes.recovery_state)
    decode_recovery_state(with_checksum(*groups.changes.recovery_state));
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const std::string bytes(fuzz::text(data, size));
  fuzz::accepts(ACKLINE_DATA_LOSS, [&] { read_log(bytes, false); });
  fuzz::accepts(ACKLINE_DATA_LOSS, [&] { read_log(framed(bytes), true); });
  fuzz::accepts(ACKLINE_DATA_LOSS, [&] {
    read_log(framed(bytes.substr(0, size / 2)) + bytes.substr(size / 2), false);
  });
  return 0;
}
