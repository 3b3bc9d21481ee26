// Any bytes as the runtime's config. It is taken, or is InvalidArgument.
#include <boost/json/serialize.hpp>

#include "fuzz.hpp"
#include "settings.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace ackline;
  runtime::Settings settings;
  const auto read = [&] { settings = runtime::read_settings(fuzz::text(data, size), "/"); };
  if (!fuzz::accepts(ACKLINE_INVALID_ARGUMENT, read)) return 0;
  // A reload of the same keys must find nothing changed.
  const runtime::Settings again = runtime::read_settings(serialize(settings.keys), "/");
  fuzz::require(again.journal == settings.journal && again.replica == settings.replica &&
                again.orders.symbols == settings.orders.symbols);
  std::ignore = runtime::plugin_settings(settings, settings.orders.listed);
  return 0;
}
