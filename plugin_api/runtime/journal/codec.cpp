// Field numbers here are a stored format: add new ones, and never reuse or change one.
#include "journal/codec.hpp"

#include <libdeflate.h>

#include <ackline/sdk/error.hpp>
#include <ackline/sdk/records.hpp>
#include <protozero/pbf_reader.hpp>
#include <protozero/pbf_writer.hpp>

namespace ackline::runtime {
namespace {

using protozero::pbf_reader;
using protozero::pbf_tag_type;
using protozero::pbf_wire_type;
using protozero::pbf_writer;

constexpr std::string_view cursor_magic = "ACKLINE-CURSOR\n";
constexpr std::size_t checksum_size = 4;
constexpr pbf_tag_type chain_id_tag = 2;
constexpr pbf_tag_type versions_tag = 15;
constexpr pbf_tag_type order_tag = 14;
constexpr pbf_tag_type related_tag = 15;
enum CursorTag : pbf_tag_type { feed_tag = 1, token_tag, mark_tag };
enum MarkTag : pbf_tag_type { symbol_tag = 1, time_tag, id_tag };
enum OwedTag : pbf_tag_type { reconciled_account_tag = 1, complete_tag, repair_tag, lost_tail_tag };

template <class Struct, class Wanted>
concept Is = std::same_as<std::remove_const_t<Struct>, Wanted>;

void fields(Is<ackline_version> auto& x, auto field) {
  field(1, x.status);
  field(2, x.order_id);
  field(3, x.price_scaled);
  field(4, x.qty_scaled);
  field(5, x.received_unix_ns);
  field(6, x.time_in_force);
  field(7, x.reprice);
  field(8, x.reject_reason);
  field(9, x.post_only);
  field(10, x.presumed);
}

void fields(Is<ackline_chain_record> auto& x, auto field) {
  field(1, x.state);
  field(chain_id_tag, x.chain_id);
  field(3, x.exchange_order_id);
  field(4, x.account);
  field(5, x.user);
  field(6, x.symbol);
  field(7, x.tag);
  field(8, x.text);
  field(9, x.cid);
  field(10, x.owner);
  field(11, x.cum_qty_scaled);
  field(12, x.announced_qty_scaled);
  field(13, x.transact_unix_ns);
  field(14, x.side);
  field(16, x.cancel_sent_unix_ns);
  field(17, x.cancel_count);
  field(18, x.self_trade_prevention);
  field(19, x.has_cid);
  field(20, x.cancel_wanted);
  field(21, x.missing);
}

// These share the record's numbers.
void fields(Is<ChainNotes> auto& x, auto field) {
  field(22, x.serial);
  field(23, x.cancel_stands);
  field(24, x.created_after_unix_ns);
  field(25, x.other_terms);
  field(26, x.awaits_feed_unix_ns);
  field(27, x.created_unix_ns);
  field(28, x.inherited);
}

void fields(Is<ackline_order> auto& x, auto field) {
  field(1, x.state);
  field(2, x.order_id);
  field(3, x.chain_id);
  field(4, x.exchange_order_id);
  field(5, x.account);
  field(6, x.user);
  field(7, x.symbol);
  field(8, x.tag);
  field(9, x.text);
  field(10, x.cid);
  field(11, x.price_scaled);
  field(12, x.qty_scaled);
  field(13, x.cum_qty_scaled);
  field(14, x.leaves_qty_scaled);
  field(15, x.received_unix_ns);
  field(16, x.side);
  field(17, x.time_in_force);
  field(18, x.reprice);
  field(19, x.reject_reason);
  field(20, x.has_cid);
  field(21, x.post_only);
}

void fields(Is<ackline_event> auto& x, auto field) {
  field(1, x.type);
  field(2, x.id);
  field(3, x.trade_id);
  field(4, x.text);
  field(5, x.last_price_scaled);
  field(6, x.last_qty_scaled);
  field(7, x.commission_scaled);
  field(8, x.event_unix_ns);
  field(9, x.reject_reason);
  field(10, x.aggressor);
  field(11, x.unsolicited);
  field(12, x.sequence);
  field(13, x.follows_end);
}

// These are on the order path, so each makes room once. A pbf_writer would for every byte.
constexpr std::size_t max_field_head_bytes = 2 + protozero::max_varint_length;

char* write_head(char* at, pbf_tag_type tag, pbf_wire_type type, std::uint64_t number) noexcept {
  at += protozero::add_varint_to_buffer(at, protozero::tag_and_type(tag, type));
  return at + protozero::add_varint_to_buffer(at, number);
}

template <class Struct>
void write_fields(std::string& out, const Struct& value) {
  const std::size_t start = out.size();
  std::size_t room = 0;
  fields(value, [&room]<class Field>(pbf_tag_type, const Field& field) {
    room += max_field_head_bytes;
    if constexpr (std::is_same_v<Field, ackline_str>) room += field.size;
  });
  out.resize(start + room);
  char* at = &out[start];
  fields(value, [&at]<class Field>(pbf_tag_type tag, const Field& field) {
    if constexpr (std::is_same_v<Field, ackline_str>) {
      if (field.size == 0) return;
      at = write_head(at, tag, pbf_wire_type::length_delimited, field.size);
      at = std::copy_n(field.data, field.size, at);
    } else if (field != 0) {
      at = write_head(at, tag, pbf_wire_type::varint, static_cast<std::uint64_t>(field));
    }
  });
  out.resize(static_cast<std::size_t>(at - out.data()));
}

template <class Struct>
void write_nested(std::string& out, pbf_tag_type tag, const Struct& value) {
  const std::size_t start = out.size();
  write_fields(out, value);
  std::array<char, max_field_head_bytes> head;
  const char* const end =
      write_head(head.data(), tag, pbf_wire_type::length_delimited, out.size() - start);
  out.insert(start, head.data(), static_cast<std::size_t>(end - head.data()));
}

// One field as it stands on the wire. A field of the wrong type reads as zero or empty.
struct WireField {
  pbf_tag_type tag = 0;
  std::uint64_t number = 0;
  std::string_view bytes;
};

template <class Visit>
void each_field(std::string_view bytes, Visit visit) {
  try {
    for (pbf_reader reader(bytes.data(), bytes.size()); reader.next();) {
      WireField field{reader.tag(), 0, {}};
      if (reader.wire_type() == pbf_wire_type::varint) {
        field.number = reader.get_uint64();
      } else if (reader.wire_type() == pbf_wire_type::length_delimited) {
        const protozero::data_view text = reader.get_view();
        field.bytes = {text.data(), text.size()};
      } else {
        reader.skip();
      }
      visit(field);
    }
  } catch (const protozero::exception& error) {
    sdk::fail(ACKLINE_DATA_LOSS, "a stored record cannot be read: ", error.what());
  }
}

template <class Struct>
void assign(Struct& value, const WireField& wire) {
  fields(value, [&wire]<class Field>(pbf_tag_type tag, Field& field) {
    if (tag != wire.tag) return;
    if constexpr (std::is_same_v<Field, ackline_str>) {
      field = sdk::str(wire.bytes);
    } else {
      field = static_cast<Field>(wire.number);
    }
  });
}

template <class Struct>
Struct read_flat(std::string_view bytes) {
  auto value = sdk::sized<Struct>();
  each_field(bytes, [&value](const WireField& wire) { assign(value, wire); });
  return value;
}

std::string checksum_of(std::string_view bytes) {
  const std::uint32_t crc = crc32_of(bytes);
  std::string text;
  for (std::size_t byte = 0; byte < checksum_size; ++byte)
    text += static_cast<char>(crc >> (8 * byte));
  return text;
}

template <class Write>
std::string sealed(std::string_view prefix, Write write) {
  std::string bytes(prefix);
  {
    pbf_writer writer(bytes);
    write(writer);
  }
  bytes += checksum_of(bytes);
  return bytes;
}

std::string_view unsealed(std::string_view bytes) {
  const std::string_view body =
      bytes.substr(0, bytes.size() - std::min(bytes.size(), checksum_size));
  if (bytes.substr(body.size()) != checksum_of(body))
    sdk::fail(ACKLINE_DATA_LOSS, "a stored record fails its checksum");
  return body;
}

SymbolMark read_mark(std::string_view bytes) {
  SymbolMark mark;
  each_field(bytes, [&mark](const WireField& wire) {
    if (wire.tag == symbol_tag) mark.symbol = wire.bytes;
    if (wire.tag == time_tag) mark.transact_unix_ns = static_cast<std::int64_t>(wire.number);
    if (wire.tag == id_tag) mark.ids.emplace_back(wire.bytes);
  });
  return mark;
}

}  // namespace

std::uint32_t crc32_of(std::string_view bytes) noexcept {
  return libdeflate_crc32(0, bytes.data(), bytes.size());
}

std::string_view body_of(std::string_view stored) { return unsealed(stored); }

std::string with_checksum(std::string_view body) {
  std::string bytes;
  bytes.reserve(body.size() + checksum_size);
  bytes.append(body).append(checksum_of(body));
  return bytes;
}

void append_body(std::string& out, const ackline_chain_record& record, const ChainNotes& notes) {
  write_fields(out, record);
  write_fields(out, notes);
  for (const ackline_version& version : sdk::versions(record))
    write_nested(out, versions_tag, version);
}

void append_body(std::string& out, const ackline_event& event) {
  write_fields(out, event);
  write_nested(out, order_tag, *event.order);
  if (event.related != nullptr) write_nested(out, related_tag, *event.related);
}

std::string_view chain_id_in(std::string_view body) {
  std::string_view id;
  each_field(body, [&id](const WireField& wire) {
    if (wire.tag == chain_id_tag) id = wire.bytes;
  });
  return id;
}

std::string encode(const ackline_chain_record& record, const ChainNotes& notes) {
  std::string body;
  append_body(body, record, notes);
  return with_checksum(body);
}

std::string encode(const ackline_order& order) {
  std::string bytes;
  write_fields(bytes, order);
  return bytes += checksum_of(bytes);
}

std::string encode(const Cursor& cursor) {
  if (cursor.feed.empty() && cursor.marks.empty()) return cursor.token;
  return sealed(cursor_magic, [&cursor](pbf_writer& writer) {
    writer.add_string(feed_tag, cursor.feed);
    writer.add_bytes(token_tag, cursor.token);
    for (const SymbolMark& mark : cursor.marks) {
      pbf_writer nested(writer, mark_tag);
      nested.add_string(symbol_tag, mark.symbol);
      nested.add_int64(time_tag, mark.transact_unix_ns);
      for (const std::string& id : mark.ids) nested.add_string(id_tag, id);
    }
  });
}

std::string encode(const RecoveryState& state) {
  return sealed({}, [&state](pbf_writer& writer) {
    for (const std::string& account : state.reconciled_accounts)
      writer.add_string(reconciled_account_tag, account);
    writer.add_int64(complete_tag, state.complete_unix_ns);
    writer.add_bool(repair_tag, state.repair);
    writer.add_bool(lost_tail_tag, state.lost_tail);
  });
}

RecoveryState decode_recovery_state(std::string_view bytes) {
  RecoveryState state;
  each_field(unsealed(bytes), [&state](const WireField& wire) {
    if (wire.tag == reconciled_account_tag) state.reconciled_accounts.emplace(wire.bytes);
    if (wire.tag == complete_tag) state.complete_unix_ns = static_cast<std::int64_t>(wire.number);
    if (wire.tag == repair_tag) state.repair = wire.number != 0;
    if (wire.tag == lost_tail_tag) state.lost_tail = wire.number != 0;
  });
  return state;
}

DecodedChain::DecodedChain(std::string_view bytes) {
  record.struct_size = sizeof record;
  each_field(unsealed(bytes), [this](const WireField& wire) {
    if (wire.tag == versions_tag) versions.push_back(read_flat<ackline_version>(wire.bytes));
    assign(record, wire);
    assign(notes, wire);
  });
  record.versions = versions.data();
  record.version_count = versions.size();
  record.version_stride = sizeof(ackline_version);
}

DecodedEvent::DecodedEvent(std::string_view bytes) {
  event.struct_size = sizeof event;
  order.struct_size = sizeof order;
  event.order = &order;
  each_field(unsealed(bytes), [this](const WireField& wire) {
    if (wire.tag == order_tag) order = read_flat<ackline_order>(wire.bytes);
    if (wire.tag == related_tag) event.related = &(related = read_flat<ackline_order>(wire.bytes));
    assign(event, wire);
  });
}

ackline_order decode_order(std::string_view bytes) {
  return read_flat<ackline_order>(unsealed(bytes));
}

Cursor decode_cursor(std::string_view bytes) {
  if (!bytes.starts_with(cursor_magic)) return {{}, std::string(bytes), {}};
  const std::string_view body = unsealed(bytes);
  Cursor cursor;
  each_field(body.substr(std::min(body.size(), cursor_magic.size())),
             [&cursor](const WireField& wire) {
               if (wire.tag == feed_tag) cursor.feed = wire.bytes;
               if (wire.tag == token_tag) cursor.token = wire.bytes;
               if (wire.tag == mark_tag) cursor.marks.push_back(read_mark(wire.bytes));
             });
  return cursor;
}

}  // namespace ackline::runtime
