// One order and its versions. A Chain is an ackline_chain_record that owns its text, so the
// journal, queries and an export read it with no copy.
#pragma once

#include <ackline/sdk/records.hpp>
#include <boost/container/small_vector.hpp>

#include <array>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "invariants.hpp"
#include "transitions.hpp"

namespace ackline::chain {

// Storage for one of a record's strings; the record's ackline_str holds the size. The usual lengths
// fit inline, which saves an allocation and a cache miss.
template <std::size_t inline_size>
class Text {
 public:
  [[nodiscard]] const char* data(std::size_t size) const noexcept {
    return size <= inline_size ? inline_.data() : longer_->data();
  }

  friend ackline_str hold(Text& storage, std::string_view text) {
    if (text.size() > inline_size) {
      if (!storage.longer_) storage.longer_ = std::make_unique<std::string>();
      return sdk::str(storage.longer_->assign(text));
    }
    std::char_traits<char>::move(storage.inline_.data(), text.data(), text.size());
    return {storage.inline_.data(), text.size()};
  }

 private:
  std::array<char, inline_size> inline_;
  std::unique_ptr<std::string> longer_;
};

inline void prefetch(const void* start, std::size_t size) noexcept {
  constexpr std::size_t line_size = 64;
  const char* const bytes = static_cast<const char*>(start);
  for (std::size_t offset = 0; offset < size; offset += line_size)
    __builtin_prefetch(bytes + offset);
  __builtin_prefetch(bytes + size - 1);
}

struct Version : ackline_version {
  Text<32> id_text;

  [[nodiscard]] std::string_view id() const noexcept { return sdk::view(order_id); }
  [[nodiscard]] bool is(Status wanted) const noexcept { return Status{status} == wanted; }
  [[nodiscard]] bool in_flight() const noexcept { return is(Status::in_flight); }
  [[nodiscard]] bool can_trade() const noexcept { return in_flight() || is(Status::live); }
  // Unanswered, though its RPC was over before the given time.
  [[nodiscard]] bool overdue(std::int64_t before_unix_ns) const noexcept {
    return in_flight() && send_state == ACKLINE_SEND_DONE && sent_unix_ns < before_unix_ns;
  }

  // The only way to change its status.
  void advance(Trigger trigger) {
    const std::optional<Status> next = next_status(Status{status}, trigger);
    if (!next) [[unlikely]]
      fail_transition(*this, trigger);
    status = static_cast<std::int32_t>(*next);
  }

 private:
  using ackline_version::status;
};

struct Chain;

// A list that a chain can leave in constant time, as each remembers its place in it.
struct ChainList {
  std::vector<Chain*> chains;
};

struct Chain : ackline_chain_record {
  static constexpr std::uint32_t unlisted = UINT32_MAX;

  ChainList* account_list = nullptr;
  std::uint32_t number = 0;  // Its place in the store's pool.
  std::uint32_t account_place = unlisted;
  std::uint32_t unsettled_place = unlisted;
  std::uint16_t max_rpcs_outstanding = 1;  // More only if another plugin handed it over with more.
  bool forgotten = false;                  // It is in no index, and only waits to be recycled.
  std::int64_t last_report_unix_ns = 0;    // When the latest report on it arrived, by our clock.
  std::int64_t last_bust_unix_ns = 0;      // When the exchange last reversed a fill, by its clock.
  Text<32> id_text;
  Text<16> exchange_id_text;
  Text<32> account_text;
  Text<16> user_text;
  Text<16> symbol_text;
  Text<8> tag_text;
  Text<8> reject_text;
  boost::container::small_vector<Version, 1> lineage;

  [[nodiscard]] std::string_view id() const noexcept { return sdk::view(chain_id); }
  void require(bool holds, std::string_view invariant) const {
    if (!holds) [[unlikely]]
      fail_invariant(id(), invariant);
  }

  [[nodiscard]] bool ended() const noexcept { return sdk::has_ended(state); }
  [[nodiscard]] bool awaits_ack() const noexcept { return state == ACKLINE_STATE_PENDING; }
  [[nodiscard]] bool has_exchange_id() const noexcept { return exchange_order_id.size != 0; }
  [[nodiscard]] bool being_canceled() const noexcept {
    return cancel_wanted != 0 || cancel_sent_unix_ns != 0;
  }
  [[nodiscard]] bool cancel_overdue(std::int64_t before_unix_ns) const noexcept {
    return cancel_sent_unix_ns != 0 && cancel_sent_unix_ns < before_unix_ns;
  }
  [[nodiscard]] bool overdue(std::int64_t before_unix_ns) const noexcept {
    for (const Version& version : lineage) {
      if (version.overdue(before_unix_ns)) return true;
    }
    return cancel_overdue(before_unix_ns);
  }

  [[nodiscard]] Version* find(std::string_view order_id) noexcept {
    for (auto version = lineage.rbegin(); version != lineage.rend(); ++version) {
      if (version->id() == order_id) return &*version;
    }
    return nullptr;
  }

  // The version that the exchange holds or ended on; before its first report, the place.
  [[nodiscard]] Version& standing() {
    for (Version& version : lineage) {
      if (version.is(Status::live) || version.is(Status::terminal)) return version;
    }
    require(!lineage.empty(), "it must have a version");
    return lineage.front();
  }

  // The client's latest intent. Derived, so that no order of answers can leave it wrong.
  [[nodiscard]] const Version& head() const {
    for (auto version = lineage.rbegin(); version != lineage.rend(); ++version) {
      if (version->can_trade()) return *version;
    }
    require(!lineage.empty(), "it must have a version");
    return lineage.back();
  }

  [[nodiscard]] std::size_t replaces_in_flight() const noexcept {
    std::size_t count = 0;
    for (const Version& version : lineage) count += version.in_flight() ? 1 : 0;
    return count - (awaits_ack() ? 1 : 0);
  }

  // Of places and replaces. Cancels do not count.
  [[nodiscard]] std::size_t rpcs_outstanding() const noexcept {
    std::size_t count = 0;
    for (const Version& version : lineage)
      count += version.send_state == ACKLINE_SEND_OUTSTANDING ? 1 : 0;
    return count;
  }

  // Points the record at the versions again, after they have moved.
  void relink() noexcept {
    for (Version& version : lineage)
      version.order_id.data = version.id_text.data(version.order_id.size);
    versions = lineage.data();
    version_count = lineage.size();
    version_stride = sizeof(Version);
  }
};

}  // namespace ackline::chain
