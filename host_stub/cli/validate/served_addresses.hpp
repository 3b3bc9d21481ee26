// Where a feed's settings take the addresses on which a capture is served.
#pragma once

#include <boost/json/object.hpp>
#include <string>

namespace ackline::validate {

struct Sources {
  bool bus = false, drop_copy = false;
};

// Throws InvalidArgument if they name neither, as the feed would then read some other source.
Sources sources_named_in(const boost::json::object& settings);
void put_addresses(boost::json::object& settings, const std::string& brokers,
                   const std::string& drop_copy);

}  // namespace ackline::validate
