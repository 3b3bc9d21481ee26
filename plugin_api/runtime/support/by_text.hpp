// A hash table keyed by text, which a string_view can search. Its values never move.
#pragma once

#include <string>
#include <string_view>
#include <unordered_map>

namespace ackline::runtime {

struct TextHash : std::hash<std::string_view> {
  using is_transparent = void;
};

template <class Value>
using ByText = std::unordered_map<std::string, Value, TextHash, std::equal_to<>>;

// Like operator[], but with no copy of a key that is there already.
template <class Map>
auto& entry_of(Map& map, std::string_view key) {
  const auto found = map.find(key);
  return found != map.end() ? found->second : map[std::string(key)];
}

}  // namespace ackline::runtime
