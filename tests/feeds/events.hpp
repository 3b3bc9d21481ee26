// Lean events for tests: from text, at random, and in encodings that no library would choose.
#pragma once

#include <google/protobuf/message.h>

#include <random>

#include "ep3/synthesis.hpp"

namespace ackline::testing {

using Random = std::mt19937_64;

inline std::uint64_t below(Random& random, std::uint64_t limit) { return random() % limit; }

inline ep3::Schema stand_in() { return ep3::Schema(std::string(ep3::stand_in_descriptor_set())); }

// The stand-in's bus, with native messages whose integers are of other kinds. With times set, their
// transact_time and create_time are integers too.
ep3::Schema retyped_native(bool times = true);

// The error that body throws; its code is OK if there is none.
template <class Body>
sdk::Error error_of(Body body) {
  sdk::ErrorSlot error;
  sdk::guard(&error, body);
  return {error.code, error.message};
}

struct Payload {
  std::string type, bytes;
};
std::string envelope_of(const std::vector<Payload>& payloads);

// The text is in protobuf's text format.
Payload order_event(const std::string& text);
Payload book_event(const std::string& text);

// One to three events of either shape, which synthesis must accept. With unusual set, fields are
// shuffled, repeated, split, padded and mixed with unknown ones.
std::string random_envelope(Random& random, bool unusual);

}  // namespace ackline::testing
