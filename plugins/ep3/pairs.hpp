// Reads fills or charges, whether the schema holds them in a map or in a list of messages.
#pragma once

#include "ep3/layout.hpp"
#include "ep3/number.hpp"

namespace ackline::ep3 {

struct Pair {
  std::string_view text_key;
  std::int64_t key, value;
  std::size_t place;
};

class PairReader {
 public:
  // Fills have a price and a quantity. Charges have an amount, and in a map any key.
  enum class Of : std::uint8_t { fills, charges };

  PairReader() = default;
  // A field of another shape is a problem.
  PairReader(Binder& binder, const sdk::FieldDescriptor& field, Of of);

  // Of a map, the last entry of each key, in the keys' order. Of a list, every item. Throws
  // DataLoss.
  void read(Fields::List pieces, Fields& scratch, std::vector<Pair>& pairs) const;

 private:
  void read_unusual(std::string_view bytes, Fields& scratch, Pair& pair) const;

  Layout entry_;
  SlotId key_ = absent_slot, value_ = absent_slot;
  Number key_number_, value_number_;
  bool is_map_ = false, text_keys_ = false, all_int64_ = false;
};

}  // namespace ackline::ep3
