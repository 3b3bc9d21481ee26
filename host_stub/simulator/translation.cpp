// Follows a translation's links, one value at a time.
#include "simulator/translation.hpp"

#include <ackline/sdk/clock.hpp>
#include <ackline/sdk/error.hpp>

#include <algorithm>
#include <stdexcept>
#include <utility>

namespace ackline::sim {
namespace {

using Field = google::protobuf::FieldDescriptor;
using Proto = google::protobuf::Message;

using sdk::second_ns;

template <typename To, typename From>
To fitted(From value, const Field* field) {
  if (std::in_range<To>(value)) return static_cast<To>(value);
  throw std::range_error(
      sdk::cat(value, " does not fit the ", field->type_name(), ' ', field->full_name()));
}

std::int64_t get_number(const Proto& message, const Field* field) {
  const auto& access = *message.GetReflection();
  switch (field->cpp_type()) {
    case Field::CPPTYPE_INT32: return access.GetInt32(message, field);
    case Field::CPPTYPE_UINT32: return access.GetUInt32(message, field);
    case Field::CPPTYPE_UINT64:
      return fitted<std::int64_t>(access.GetUInt64(message, field), field);
    case Field::CPPTYPE_BOOL: return access.GetBool(message, field) ? 1 : 0;
    case Field::CPPTYPE_ENUM: return access.GetEnumValue(message, field);
    default: return access.GetInt64(message, field);
  }
}

void set_number(Proto& message, const Field* field, std::int64_t value) {
  if (value == 0) return;
  const auto& access = *message.GetReflection();
  switch (field->cpp_type()) {
    case Field::CPPTYPE_INT32:
      return access.SetInt32(&message, field, fitted<std::int32_t>(value, field));
    case Field::CPPTYPE_UINT32:
      return access.SetUInt32(&message, field, fitted<std::uint32_t>(value, field));
    case Field::CPPTYPE_UINT64:
      return access.SetUInt64(&message, field, fitted<std::uint64_t>(value, field));
    case Field::CPPTYPE_BOOL: return access.SetBool(&message, field, true);
    case Field::CPPTYPE_ENUM: return access.SetEnumValue(&message, field, static_cast<int>(value));
    default: return access.SetInt64(&message, field, value);
  }
}

// Each value of a field. A singular one that is not set has none.
std::vector<std::string> texts(const Proto& message, const Field* field) {
  const auto& access = *message.GetReflection();
  std::vector<std::string> all;
  if (!field->is_repeated()) {
    if (access.HasField(message, field)) all.push_back(access.GetString(message, field));
    return all;
  }
  for (int i = 0; i < access.FieldSize(message, field); ++i) {
    all.push_back(access.GetRepeatedString(message, field, i));
  }
  return all;
}

void add_text(Proto& message, const Field* field, std::string text) {
  const auto& access = *message.GetReflection();
  if (field->is_repeated()) return access.AddString(&message, field, std::move(text));
  access.SetString(&message, field, std::move(text));
}

// A map's entries come by key, so that a capture is the same on every run.
std::vector<const Proto*> messages(const Proto& message, const Field* field) {
  const auto& access = *message.GetReflection();
  std::vector<const Proto*> all;
  if (!field->is_repeated()) {
    if (access.HasField(message, field)) all.push_back(&access.GetMessage(message, field));
    return all;
  }
  for (int i = 0; i < access.FieldSize(message, field); ++i) {
    all.push_back(&access.GetRepeatedMessage(message, field, i));
  }
  if (!field->is_map()) return all;
  const Field* key = field->message_type()->map_key();
  std::ranges::sort(all, [key](const Proto* a, const Proto* b) {
    if (key->cpp_type() == Field::CPPTYPE_STRING) return texts(*a, key) < texts(*b, key);
    return get_number(*a, key) < get_number(*b, key);
  });
  return all;
}

Proto& add_message(Proto& message, const Field* field) {
  const auto& access = *message.GetReflection();
  return field->is_repeated() ? *access.AddMessage(&message, field)
                              : *access.MutableMessage(&message, field);
}

// Call it only with a value to set, as it makes the messages on the way.
Proto& holder(Proto& root, const FieldPath& path) {
  Proto* message = &root;
  for (std::size_t i = 0; i + 1 < path.size(); ++i) message = &add_message(*message, path[i]);
  return *message;
}

std::int64_t get_time_ns(const Proto& time, const Field* seconds, const Field* nanos) {
  constexpr std::int64_t limit_s = 9'000'000'000;
  return std::clamp(get_number(time, seconds), -limit_s, limit_s) * second_ns +
         get_number(time, nanos) % second_ns;
}

void set_time_ns(Proto& time, const Field* seconds, const Field* nanos, std::int64_t time_ns) {
  set_number(time, seconds, time_ns / second_ns);
  set_number(time, nanos, time_ns % second_ns);
}

void write_time(const Link& link, const Proto& time, Proto& out) {
  const auto& type = *time.GetDescriptor();
  std::int64_t time_ns = get_time_ns(time, type.field(0), type.field(1));
  time_ns -= time_ns % *link.grain_ns;
  if (link.seconds == nullptr) return set_number(out, link.theirs.back(), time_ns / link.unit_ns);
  set_time_ns(add_message(out, link.theirs.back()), link.seconds, link.nanos, time_ns);
}

void read_time(const Link& link, const Proto& from, Proto& ours) {
  std::int64_t time_ns = 0;
  if (link.seconds != nullptr) {
    const Proto& time = from.GetReflection()->GetMessage(from, link.theirs.back());
    time_ns = get_time_ns(time, link.seconds, link.nanos);
  } else if (__builtin_mul_overflow(get_number(from, link.theirs.back()), link.unit_ns, &time_ns)) {
    throw std::range_error(full_name_of(link.theirs.back()) + " is too far off for its unit");
  }
  if (time_ns == 0) return;
  const auto& type = *link.ours->message_type();
  set_time_ns(add_message(ours, link.ours), type.field(0), type.field(1), time_ns);
}

// By the order's id, or where the key is an integer by its place.
Proto& add_keyed(Proto& out, const Field* map, const Proto& order) {
  Proto& entry = add_message(out, map);
  const Field* key = map->message_type()->map_key();
  if (key->cpp_type() == Field::CPPTYPE_STRING) {
    const Field* id = order.GetDescriptor()->FindFieldByName("id");
    add_text(entry, key, order.GetReflection()->GetString(order, id));
  } else {
    set_number(entry, key, out.GetReflection()->FieldSize(out, map));
  }
  return add_message(entry, map->message_type()->map_value());
}

std::int64_t number_for(const Link& link, const Proto& ours) {
  if (link.kind == Link::Kind::integer) return get_number(ours, link.ours);
  if (link.kind == Link::Kind::choice) {
    const auto found = link.sent.find(static_cast<int>(get_number(ours, link.ours)));
    return found == link.sent.end() ? 0 : found->second;
  }
  std::int64_t total = 0;
  for (const Proto* entry : messages(ours, link.ours)) {
    total += get_number(*entry, entry->GetDescriptor()->map_value());
  }
  return total;
}

// NOLINTNEXTLINE(misc-no-recursion): no stand-in message holds itself.
void write_link(const Link& link, const Proto& ours, const Relatives& relatives, Proto& theirs) {
  using enum Link::Kind;
  const Field* field = link.theirs.back();
  if (link.kind == text) {
    for (std::string& each : texts(ours, link.ours)) {
      add_text(holder(theirs, link.theirs), field, std::move(each));
    }
  } else if (link.kind == time || link.kind == message || link.kind == keyed) {
    for (const Proto* each : messages(ours, link.ours)) {
      Proto& out = holder(theirs, link.theirs);
      if (link.kind == time) return write_time(link, *each, out);
      link.inner->write(
          *each, relatives,
          link.kind == keyed ? add_keyed(out, field, *each) : add_message(out, field));
    }
  } else if (const std::int64_t number = number_for(link, ours)) {
    set_number(holder(theirs, link.theirs), field, number);
  }
}

}  // namespace

// NOLINTNEXTLINE(misc-no-recursion): no stand-in message holds itself.
void Translation::write(const Proto& ours, const Relatives& relatives, Proto& theirs) const {
  for (const Link& link : links) {
    if (link.ours->containing_type() == ours.GetDescriptor()) {
      write_link(link, ours, relatives, theirs);
      continue;
    }
    for (const Proto* relative : relatives.at(&ours)) {
      if (link.ours->containing_type() != relative->GetDescriptor()) continue;
      write_link(link, *relative, relatives, theirs);
    }
  }
}

void Translation::read(const Proto& theirs, Proto& ours) const {
  for (const Link& link : links) {
    const Proto* from = &theirs;
    for (std::size_t i = 0; i + 1 < link.theirs.size(); ++i) {
      from = &from->GetReflection()->GetMessage(*from, link.theirs[i]);
    }
    const Field* field = link.theirs.back();
    if (link.kind == Link::Kind::text) {
      for (std::string& each : texts(*from, field)) add_text(ours, link.ours, std::move(each));
    } else if (link.kind == Link::Kind::time) {
      read_time(link, *from, ours);
    } else if (link.kind == Link::Kind::integer) {
      set_number(ours, link.ours, get_number(*from, field));
    } else if (const auto number = static_cast<int>(get_number(*from, field));
               link.received.contains(number)) {
      set_number(ours, link.ours, link.received.at(number));
    } else if (number != 0) {
      throw std::range_error("the simulator does not know value " + std::to_string(number) +
                             " of " + full_name_of(field));
    }
  }
}

}  // namespace ackline::sim
