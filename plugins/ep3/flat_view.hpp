// Fills the ABI's flat views from the slots that hold a native message's fields.
#pragma once

#include <ackline/feed.h>

#include <functional>
#include <span>

#include "ep3/layout.hpp"
#include "ep3/number.hpp"

namespace ackline::ep3 {

// The messages that a native one can take a field from. Its own is a lean execution or cancel
// reject in synthesis, and the native message itself on the drop copy.
enum class From : std::uint8_t { own, order, event };

struct Ref {
  From from = From::own;
  SlotId slot = absent_slot;
};

struct Sources {
  std::array<const Fields*, 3> fields{};
  std::array<const Slot*, 3> slots{};

  void set(From from, const Fields& read) noexcept {
    fields[static_cast<std::size_t>(from)] = &read;
    slots[static_cast<std::size_t>(from)] = read.slots.data();
  }
  const Slot& operator[](Ref ref) const noexcept {
    return slots[static_cast<std::size_t>(ref.from)][ref.slot];
  }
  [[nodiscard]] Fields::List list(Ref ref) const noexcept {
    return fields[static_cast<std::size_t>(ref.from)]->list(ref.slot);
  }
};

// Says where the value of a native field will be found. The path is not empty.
using Locate = std::function<Ref(const Path&)>;

// One of EP3's enum fields, as Ackline's numbers.
class FlatEnum {
 public:
  struct Name {
    std::string_view name;
    std::int32_t ours;
    bool essential = false;  // A schema that lacks it would leave orders open or fills unseen.
  };

  FlatEnum() = default;
  FlatEnum(Binder& binder, const Path& path, const Locate& locate, std::span<const Name> names);

  [[nodiscard]] std::int32_t read(const Sources& sources) const noexcept {
    const Slot& slot = sources[ref_];
    return slot.value < low_.size() ? low_[slot.value] : read_other(slot.integer());
  }

 private:
  [[nodiscard]] std::int32_t read_other(std::int64_t number) const noexcept;

  Ref ref_;
  std::array<std::uint8_t, 32> low_{};
  std::map<std::int64_t, std::int32_t> others_;
};

// An integer or a flag. A view whose fields are all plain reads them with converts unset, which
// costs no test. Otherwise a read throws DataLoss for a value that does not fit.
struct FlatNumber {
  Ref ref;
  std::unique_ptr<const Number> form;  // Null if it is plain.

  FlatNumber() = default;
  FlatNumber(Ref at, Number number);

  template <bool converts = true>
  [[nodiscard]] std::int64_t read(const Sources& sources) const {
    const Slot& slot = sources[ref];
    return converts && form != nullptr ? form->read_int64(slot.value) : slot.integer();
  }
};

// An integer time is all in nanos.
struct FlatTime {
  FlatNumber seconds, nanos;

  // A Timestamp beyond the year 2262 saturates.
  template <bool converts = true>
  [[nodiscard]] std::int64_t unix_ns(const Sources& sources) const {
    const std::int64_t whole = seconds.read<converts>(sources);
    std::int64_t total = 0;
    if (__builtin_mul_overflow(whole, sdk::second_ns, &total) ||
        __builtin_add_overflow(total, nanos.read<converts>(sources), &total)) {
      return whole < 0 ? INT64_MIN : INT64_MAX;
    }
    return total;
  }
};

FlatTime bind_time(Binder& binder, const sdk::MessageDescriptor& message, std::string_view name,
                   const Locate& locate);

class OrderView {
 public:
  OrderView() = default;
  OrderView(Binder& binder, const sdk::MessageDescriptor& order, const Locate& locate);
  void fill(const Sources& sources, ackline_execution& out) const;

 private:
  template <bool converts>
  void fill_as(const Sources& sources, ackline_execution& out) const;

  bool converts_ = false;
  Ref id_, clord_id_, symbol_, account_;
  FlatNumber price_, order_qty_, cum_qty_, leaves_qty_, avg_px_, post_only_, block_trade_;
  FlatEnum state_, side_, time_in_force_;
  FlatTime create_time_;
};

class ExecutionView {
 public:
  ExecutionView() = default;
  ExecutionView(Binder& binder, const sdk::MessageDescriptor& execution, const Locate& locate);
  // After the order's part has been filled.
  void fill(const Sources& sources, ackline_execution& out) const;

 private:
  template <bool converts>
  void fill_as(const Sources& sources, ackline_execution& out) const;

  bool converts_ = false;
  Ref id_, trade_id_, text_, cancel_reason_;
  FlatNumber last_px_, last_shares_, commission_, aggressor_, block_trade_;
  std::int64_t no_cancel_reason_ = 0;
  FlatEnum type_, reject_reason_;
  FlatTime transact_time_;
};

class CancelRejectView {
 public:
  CancelRejectView() = default;
  CancelRejectView(Binder& binder, const sdk::MessageDescriptor& reject, const Locate& locate);
  void fill(const Sources& sources, ackline_cancel_reject& out) const;

 private:
  Ref order_id_, clord_id_, text_;
  FlatNumber is_replace_;
  FlatEnum reject_reason_;
};

}  // namespace ackline::ep3
