// A marker may stand in any string. An example's 127.0.0.1:0 is read by the name of its key.
#include "served_addresses.hpp"

#include <ackline/sdk/error.hpp>
#include <boost/algorithm/string/predicate.hpp>
#include <boost/algorithm/string/replace.hpp>
#include <boost/json/parse.hpp>
#include <boost/json/serialize.hpp>

namespace ackline::validate {
namespace {

constexpr std::string_view brokers_marker = "${BROKERS}", drop_copy_marker = "${DROPCOPY}";

// The settings as text, with a marker for each example address.
std::string with_markers(boost::json::object settings) {
  constexpr std::string_view example = "127.0.0.1:0";
  for (auto& entry : settings) {
    boost::json::string* text = entry.value().if_string();
    if (text == nullptr || entry.key() == "listen" || !text->ends_with(example)) continue;
    const auto key_has = [&](const char* word) { return boost::icontains(entry.key(), word); };
    const bool is_bus = key_has("broker") || key_has("bootstrap") || key_has("kafka");
    text->resize(text->size() - example.size());
    text->append(is_bus ? brokers_marker : drop_copy_marker);
  }
  return boost::json::serialize(settings);
}

}  // namespace

Sources sources_named_in(const boost::json::object& settings) {
  const std::string text = with_markers(settings);
  const Sources sources{boost::contains(text, brokers_marker),
                        boost::contains(text, drop_copy_marker)};
  if (sources.bus || sources.drop_copy) return sources;
  sdk::fail(ACKLINE_INVALID_ARGUMENT,
            "the feed's settings have no place for the address on which the capture is served; in "
            "--plugin-config, write ",
            brokers_marker, " for its Kafka brokers or ", drop_copy_marker, " for its drop copy");
}

void put_addresses(boost::json::object& settings, const std::string& brokers,
                   const std::string& drop_copy) {
  std::string text = with_markers(settings);
  boost::replace_all(text, brokers_marker, brokers);
  boost::replace_all(text, drop_copy_marker, drop_copy);
  settings = boost::json::parse(text).as_object();
}

}  // namespace ackline::validate
