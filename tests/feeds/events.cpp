// Fills messages through reflection, so that a field added to the stand-in is covered too.
#include "feeds/events.hpp"

#include <google/protobuf/text_format.h>

#include "connamara/ep3/books/v1beta1/books.pb.h"
#include "connamara/ep3/wire/v1beta1/wire.pb.h"

namespace ackline::testing {
namespace {

namespace protobuf = google::protobuf;
using connamara::ep3::books::v1beta1::BookEvent;
using connamara::ep3::orders::v1beta1::OrderEvent;
using connamara::ep3::wire::v1beta1::TransactionEvent;
using Field = protobuf::FieldDescriptor;

template <class Event>
Payload from_text(const std::string& text) {
  Event event;
  if (!protobuf::TextFormat::ParseFromString(text, &event)) throw std::invalid_argument(text);
  return {std::string(event.GetTypeName()), event.SerializeAsString()};
}

std::int64_t any_number(Random& random) {
  const auto number = static_cast<std::int64_t>(random() >> below(random, 64));
  return below(random, 8) == 0 ? ~number : number;
}

std::string any_text(Random& random) {
  std::string text(below(random, below(random, 200) == 0 ? 20'000 : 40), 'a');
  for (char& letter : text) letter = static_cast<char>(below(random, 128));
  if (below(random, 8) == 0) text.insert(below(random, text.size() + 1), "é\U0001F4C8");
  return text;
}

// NOLINTNEXTLINE(misc-no-recursion): no message of the stand-in holds itself.
void fill(protobuf::Message& message, Random& random) {
  const protobuf::Reflection& fields = *message.GetReflection();
  const protobuf::Descriptor& type = *message.GetDescriptor();
  for (int i = 0; i < type.field_count(); ++i) {
    const Field* field = type.field(i);
    if (below(random, 3) == 0) continue;
    switch (field->cpp_type()) {
      case Field::CPPTYPE_INT64: fields.SetInt64(&message, field, any_number(random)); break;
      case Field::CPPTYPE_INT32:
        fields.SetInt32(&message, field, static_cast<std::int32_t>(any_number(random)));
        break;
      case Field::CPPTYPE_BOOL: fields.SetBool(&message, field, true); break;
      case Field::CPPTYPE_ENUM:
        fields.SetEnumValue(&message, field, static_cast<int>(below(random, 14)) - 1);
        break;
      case Field::CPPTYPE_STRING: fields.SetString(&message, field, any_text(random)); break;
      default:
        if (!field->is_repeated()) fill(*fields.MutableMessage(&message, field), random);
        for (auto n = below(random, 4); field->is_repeated() && !field->is_map() && n > 0; --n) {
          fill(*fields.AddMessage(&message, field), random);
        }
    }
  }
}

std::string any_rate(Random& random) {
  constexpr std::array rates{"",         "0",    "10", "2.50", "-2",    "100",
                             "0.000001", "-0.0", ".5", "007.", "+1.25", "-99.999999999999"};
  return rates[below(random, rates.size())];
}

void fill_charges(protobuf::Map<std::string, std::int64_t>& charges, Random& random) {
  for (auto n = below(random, 4); n > 0; --n) charges[any_text(random)] = any_number(random) / 4;
}

// What fill leaves to chance and synthesis needs: the join, rates that parse and sums that fit.
template <class Event>
void make_acceptable(Event& event, Random& random) {
  for (auto n = below(random, 4) == 0 ? 12 : 1; n > 0; --n) {
    fill(*event.add_orders(), random);
    fill(*event.add_executions(), random);
  }
  int count = 0;
  for (auto& order : *event.mutable_orders()) {
    order.mutable_id()->append(sdk::cat('#', count++));
    for (auto& rule : *order.mutable_commission_rules()) {
      rule.clear_apply_as_spread();
      rule.clear_expression();
      rule.set_basis_points(any_rate(random));
      rule.set_maker_basis_points(any_rate(random));
    }
  }
  for (auto& execution : *event.mutable_executions()) {
    const auto order = below(random, static_cast<std::uint64_t>(count));
    execution.set_order_id(event.orders(static_cast<int>(order)).id());
    auto& status = *execution.mutable_order_status();
    for (auto n = below(random, 5); n > 0; --n) {
      const auto quantity = static_cast<std::int64_t>(random() >> (3 + below(random, 61)));
      (*status.mutable_price_to_quantity_filled())[any_number(random)] = quantity;
    }
    fill_charges(*status.mutable_commission_notional_total_collected(), random);
    fill_charges(*execution.mutable_commission_notional_calculated(), random);
  }
}

class UnusualEncoder {
 public:
  explicit UnusualEncoder(Random& random) : random_(random) {}

  // NOLINTNEXTLINE(misc-no-recursion): as deep as the message.
  std::string encode(const protobuf::Message& message) { return joined(records_of(message)); }

 private:
  using Records = std::vector<std::string>;

  static std::string joined(std::span<const std::string> records) {
    std::string bytes;
    for (const std::string& record : records) bytes += record;
    return bytes;
  }

  bool sometimes() { return below(random_, 4) == 0; }

  std::string varint(std::uint64_t value, std::size_t most_bytes) {
    const std::size_t least_bytes = sometimes() ? 1 + below(random_, most_bytes) : 1;
    std::string bytes;
    for (; value >= 0x80 || bytes.size() + 1 < least_bytes; value >>= 7) {
      bytes += static_cast<char>(value | 0x80);
    }
    return bytes + static_cast<char>(value);
  }
  std::string tag(int number, int wire) {
    return varint(static_cast<std::uint64_t>(number) << 3 | static_cast<unsigned>(wire), 5);
  }
  std::string number(int field, std::int64_t value) {
    return tag(field, 0) + varint(static_cast<std::uint64_t>(value), 10);
  }
  std::string delimited(int field, const std::string& bytes) {
    return tag(field, 2) + varint(bytes.size(), 5) + bytes;
  }

  std::string unknown_field() {
    const int field = sometimes() ? 99 : 100 + static_cast<int>(below(random_, 500'000'000));
    switch (below(random_, 5)) {
      case 0: return number(field, any_number(random_));
      case 1: return tag(field, 1) + std::string(8, '\xFF');
      case 2: return delimited(field, "\xFF\xFE");
      case 3: return tag(field, 3) + number(1, 5) + tag(2, 3) + tag(2, 4) + tag(field, 4);
      default: return tag(field, 5) + std::string(4, '\x80');
    }
  }

  // The value that counts comes last, and a 32-bit one may have other bits above it.
  Records scalar(const protobuf::Message& message, const Field* field) {
    const protobuf::Reflection& fields = *message.GetReflection();
    const int at = field->number();
    const bool overwritten = sometimes();
    if (!overwritten && !sometimes() && !fields.HasField(message, field)) return {};
    Records records;
    if (field->cpp_type() == Field::CPPTYPE_STRING) {
      if (overwritten) records.push_back(delimited(at, any_text(random_)));
      records.push_back(delimited(at, fields.GetString(message, field)));
      return records;
    }
    if (overwritten) records.push_back(number(at, any_number(random_)));
    const std::int64_t high = sometimes() ? std::int64_t{0x5A} << 32 : 0;
    switch (field->cpp_type()) {
      case Field::CPPTYPE_BOOL:
        records.push_back(
            number(at, fields.GetBool(message, field) ? (sometimes() ? 200 : 1) + high : 0));
        break;
      case Field::CPPTYPE_ENUM:
        records.push_back(number(at, fields.GetEnumValue(message, field) ^ high));
        break;
      case Field::CPPTYPE_INT32:
        records.push_back(number(at, fields.GetInt32(message, field) ^ high));
        break;
      default: records.push_back(number(at, fields.GetInt64(message, field)));
    }
    return records;
  }

  // NOLINTNEXTLINE(misc-no-recursion): as deep as the message.
  Records records_of(const protobuf::Message& message, const Field* field) {
    const protobuf::Reflection& fields = *message.GetReflection();
    const int at = field->number();
    if (field->cpp_type() != Field::CPPTYPE_MESSAGE) {
      return field->is_repeated() ? Records{} : scalar(message, field);
    }
    if (!field->is_repeated()) {
      if (!fields.HasField(message, field)) return {};
      const Records inner = records_of(fields.GetMessage(message, field));
      if (!sometimes()) return {delimited(at, joined(inner))};
      const std::size_t cut = below(random_, inner.size() + 1);
      return {delimited(at, joined(std::span(inner).first(cut))),
              delimited(at, joined(std::span(inner).subspan(cut)))};
    }
    Records records;
    for (int i = 0; i < fields.FieldSize(message, field); ++i) {
      const protobuf::Message& item = fields.GetRepeatedMessage(message, field, i);
      if (field->is_map() && sometimes()) {
        const std::string key = joined(scalar(item, item.GetDescriptor()->map_key()));
        records.insert(records.begin(), delimited(at, number(2, 7) + key));
      }
      records.push_back(delimited(at, encode(item)));
    }
    return records;
  }

  // Each field's records keep their order, and all else is shuffled.
  // NOLINTNEXTLINE(misc-no-recursion): as deep as the message.
  Records records_of(const protobuf::Message& message) {
    const protobuf::Descriptor& type = *message.GetDescriptor();
    std::vector<Records> by_field;
    by_field.reserve(static_cast<std::size_t>(type.field_count()) + 1);
    for (int i = 0; i < type.field_count(); ++i)
      by_field.push_back(records_of(message, type.field(i)));
    if (sometimes()) by_field.push_back({unknown_field()});
    std::vector<std::size_t> turns, taken(by_field.size());
    for (std::size_t i = 0; i < by_field.size(); ++i)
      turns.insert(turns.end(), by_field[i].size(), i);
    if (!sometimes()) std::ranges::shuffle(turns, random_);
    Records records;
    for (const std::size_t i : turns) records.push_back(std::move(by_field[i][taken[i]++]));
    return records;
  }

  Random& random_;
};

template <class Event>
Payload random_event(Random& random, bool unusual) {
  Event event;
  fill(event, random);
  make_acceptable(event, random);
  return {std::string(event.GetTypeName()),
          unusual ? UnusualEncoder(random).encode(event) : event.SerializeAsString()};
}

TransactionEvent wrap(const std::vector<Payload>& payloads) {
  TransactionEvent envelope;
  envelope.add_trace_route("test");
  for (const auto& [type, bytes] : payloads) {
    protobuf::Any& any = *envelope.add_payload();
    any.set_type_url("type.googleapis.com/" + type);
    any.set_value(bytes);
  }
  return envelope;
}

}  // namespace

std::string envelope_of(const std::vector<Payload>& payloads) {
  return wrap(payloads).SerializeAsString();
}

Payload order_event(const std::string& text) { return from_text<OrderEvent>(text); }
Payload book_event(const std::string& text) { return from_text<BookEvent>(text); }

std::string random_envelope(Random& random, bool unusual) {
  std::vector<Payload> payloads;
  for (auto n = below(random, 3) + 1; n > 0; --n) {
    if (below(random, 8) == 0) payloads.push_back({"some.other.Type", "\xFF"});
    payloads.push_back(below(random, 2) == 0 ? random_event<BookEvent>(random, unusual)
                                             : random_event<OrderEvent>(random, unusual));
  }
  return unusual ? UnusualEncoder(random).encode(wrap(payloads)) : envelope_of(payloads);
}

}  // namespace ackline::testing
