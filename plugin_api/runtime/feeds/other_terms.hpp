// Tells from an order's native message whether it has a term that a replace would drop.
#pragma once

#include <ackline/feed.h>

#include <ackline/sdk/abi.hpp>
#include <algorithm>
#include <protozero/pbf_reader.hpp>
#include <span>
#include <vector>

namespace ackline::runtime {

class OtherTerms {
 public:
  // A feed of ABI 1.0 names none, and then what another feed named stands.
  void learn(const ackline_feed_schema& schema) {
    const std::span paths(schema.other_terms, schema.other_terms_size);
    if (!paths.empty() && !std::ranges::equal(paths, paths_))
      paths_.assign(paths.begin(), paths.end());
  }

  // A search's result has no id, and its native message is the order itself.
  [[nodiscard]] bool are_in(const ackline_execution& report) const try {
    const auto order_end = std::ranges::find(paths_, 0);
    const auto has_any = [&](std::string_view order) {
      for (auto path = order_end; path != paths_.end();) {
        const auto end = std::find(++path, paths_.end(), 0);
        if (path != end &&
            any_at(order, {path, end}, [](std::string_view set) { return !set.empty(); }))
          return true;
        path = end;
      }
      return false;
    };
    if (report.id.size == 0) return has_any(sdk::view(report.native));
    return !paths_.empty() &&
           any_at(sdk::view(report.native), {paths_.begin(), order_end}, has_any);
  } catch (const protozero::exception&) {
    return true;  // When in doubt, the order keeps its terms.
  }

 private:
  // Whether the field at the path is a number other than 0, or bytes of which holds(bytes) is true.
  template <class Holds>
  static bool any_at(std::string_view message, std::span<const std::uint32_t> path,
                     const Holds& holds) {
    if (path.empty()) return holds(message);
    for (protozero::pbf_reader reader(message.data(), message.size()); reader.next(path.front());) {
      bool found = false;
      switch (reader.wire_type()) {
        case protozero::pbf_wire_type::varint: found = reader.get_uint64() != 0; break;
        case protozero::pbf_wire_type::fixed32: found = reader.get_fixed32() != 0; break;
        case protozero::pbf_wire_type::fixed64: found = reader.get_fixed64() != 0; break;
        default: {
          const protozero::data_view bytes = reader.get_view();
          found = any_at({bytes.data(), bytes.size()}, path.subspan(1), holds);
        }
      }
      if (found) return true;
    }
    return false;
  }

  std::vector<std::uint32_t> paths_;  // As in ackline_feed_schema.
};

}  // namespace ackline::runtime
