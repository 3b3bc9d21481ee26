// The stored forms of chains, events, orders and cursors: protobuf wire format with a CRC-32.
// A decoded value points into the bytes. Decoding throws DATA_LOSS if they are damaged.
#pragma once

#include <ackline/order.h>

#include <optional>
#include <string_view>

#include "feeds/cursor.hpp"
#include "journal/recovery_state.hpp"

namespace ackline::runtime {

// What the runtime keeps with a chain's record.
struct ChainNotes {
  std::uint64_t serial = 0;  // See StandingCancels.
  bool cancel_stands = false;
  std::int64_t created_after_unix_ns = 0;  // This and the next two: see OpenOrders::Facts.
  std::int64_t created_unix_ns = 0;
  bool other_terms = false;
  std::int64_t awaits_feed_unix_ns = 0;  // See EndedOrders::await_feed. 0 if it does not.
  ackline_str inherited{};               // See InheritedReplaces.
};

// What only this process could use is left out: stamps, request ids and send states.
std::string encode(const ackline_chain_record& record, const ChainNotes& notes = {});
std::string encode(const ackline_order& order);
// With no feed and no marks, this is the token itself.
std::string encode(const Cursor& cursor);
std::string encode(const RecoveryState& state);

// The log has a checksum of its own, so it holds a chain or an event without one: the body.
void append_body(std::string& out, const ackline_chain_record& record, const ChainNotes& notes);
void append_body(std::string& out, const ackline_event& event);
std::string with_checksum(std::string_view body);
std::string_view body_of(std::string_view stored);
std::string_view chain_id_in(std::string_view body);
std::uint32_t crc32_of(std::string_view bytes) noexcept;

struct DecodedChain {
  explicit DecodedChain(std::string_view bytes);
  DecodedChain(const DecodedChain&) = delete;

  ackline_chain_record record{};
  std::vector<ackline_version> versions;
  ChainNotes notes;
};

struct DecodedEvent {
  explicit DecodedEvent(std::string_view bytes);
  DecodedEvent(const DecodedEvent&) = delete;

  ackline_event event{};
  ackline_order order{};
  ackline_order related{};
};

ackline_order decode_order(std::string_view bytes);
Cursor decode_cursor(std::string_view bytes);
RecoveryState decode_recovery_state(std::string_view bytes);

}  // namespace ackline::runtime
