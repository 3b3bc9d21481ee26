// Copies between one of the stand-in's messages and the operator's, by protobuf's reflection.
#pragma once

#include <google/protobuf/message.h>

#include <unordered_map>

#include "simulator/mapping.hpp"

namespace ackline::sim {

// For a stand-in message, others that describe the same order or execution. The operator's bus may
// keep a field where ours does not, or carry one that ours leaves to be derived.
using Relatives = std::unordered_map<const google::protobuf::Message*,
                                     std::vector<const google::protobuf::Message*>>;

struct Translation;

struct Link {
  enum class Kind : std::uint8_t {
    integer,
    text,
    choice,  // A bool or an enum, on either side.
    time,
    message,
    keyed,  // Our list of orders is their map.
    total,  // Our map of charges is their sum.
  };

  const google::protobuf::FieldDescriptor* ours = nullptr;
  FieldPath theirs{};
  Kind kind = Kind::integer;
  std::map<int, int> sent{}, received{};  // Of a choice: ours to theirs, and theirs to ours.
  // Of a time: their two parts, or else the unit of their integer.
  const google::protobuf::FieldDescriptor *seconds = nullptr, *nanos = nullptr;
  std::int64_t unit_ns = 1;
  // The coarsest unit that the schema has for this time anywhere, so that both feeds agree on it.
  const std::int64_t* grain_ns = nullptr;
  const Translation* inner = nullptr;
};

struct Translation {
  const google::protobuf::Descriptor* their_type = nullptr;
  std::vector<Link> links{};

  // Both throw std::range_error for a value that the other side cannot hold.
  void write(const google::protobuf::Message& ours, const Relatives& relatives,
             google::protobuf::Message& theirs) const;
  // For requests, which hold no map and no message but a time.
  void read(const google::protobuf::Message& theirs, google::protobuf::Message& ours) const;
};

}  // namespace ackline::sim
