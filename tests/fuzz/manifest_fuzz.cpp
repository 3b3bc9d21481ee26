// Any bytes as the replica's manifest, and as a journal's mark of it.
#include "fuzz.hpp"
#include "journal/replica/manifest.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace ackline;
  using runtime::Manifest;
  using runtime::ReplicaMark;
  const std::string_view json = fuzz::text(data, size);
  std::string manifest = Manifest().encode();
  std::string mark = ReplicaMark().encode();
  fuzz::accepts(ACKLINE_DATA_LOSS, [&] { manifest = Manifest::decode(json, INT64_MAX).encode(); });
  fuzz::accepts(ACKLINE_DATA_LOSS, [&] { mark = ReplicaMark::decode(json).encode(); });
  fuzz::require(Manifest::decode(manifest, INT64_MAX).encode() == manifest);
  fuzz::require(ReplicaMark::decode(mark).encode() == mark);
  return 0;
}
