// Any bytes as a file that a start or a reload reads: the gateway's config, the rules of
// policy_limits, and a mapping of the stand-in schema. Each is taken, or is InvalidArgument.
#include <boost/json/serialize.hpp>

#include "ep3/synthesis.hpp"
#include "fuzz.hpp"
#include "gateway/config.hpp"
#include "gateway/protocol/settings_changes.hpp"
#include "policy_limits/rules.hpp"

namespace ackline::fuzz {
namespace {

void read_gateway(boost::json::object keys) {
  // A secret's file could be any on the machine, such as one with no end.
  if (boost::json::serialize(keys).find("\"file\"") != std::string::npos) return;
  const boost::json::value section = keys["gateway"];
  keys.erase("gateway");
  const gateway::GatewayConfig config = gateway::read_config(section, std::move(keys), "");
  require(gateway::changes_between(config.settings, config.settings).empty());
  std::ignore = gateway::changes_between({}, config.settings);
}

void read_rules(const boost::json::object& keys) {
  sdk::Config config(keys, "", "");
  const limits::Limits limits = limits::Rules(config).of("A", "S");
  for (const auto& limit : {limits.quantity_billionths, limits.notional_billionths,
                            limits.band_percent_billionths, limits.reference_price_billionths}) {
    require(limit.value_or(0) >= 0);
  }
}

}  // namespace
}  // namespace ackline::fuzz

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace ackline;
  const std::string_view text = fuzz::text(data, size);
  const auto attempt = [](auto read) { return fuzz::accepts(ACKLINE_INVALID_ARGUMENT, read); };
  boost::json::object keys;
  if (!attempt([&] { keys = sdk::parse_object(text, "the file"); })) return 0;
  attempt([&] { fuzz::read_gateway(keys); });
  attempt([&] { fuzz::read_rules(keys); });
  // Reading the schema is slow, and a mapping with either key is refused.
  if (keys.contains("gateway") || keys.contains("rules")) return 0;
  attempt([&] {
    const ep3::Synthesizer bound(ep3::Schema(std::string(ep3::stand_in_descriptor_set()), text));
  });
  return 0;
}
