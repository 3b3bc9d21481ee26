// Keeps a chain's events from the host until the chain's call has ended. The replies and exposures
// that follow an event wait with it, so the host gets everything in the chain's order.
#pragma once

#include <ackline/runtime.h>

#include <ackline/sdk/error.hpp>
#include <variant>

#include "support/owned.hpp"

namespace ackline::runtime {

class HeldOutputs {
 public:
  explicit HeldOutputs(const ackline_runtime_options& host) : host_(host) {}

  void hold(const ackline_event& event) {
    Slot& slot = next_slot();
    auto& held = slot.output.emplace<Event>(event, sdk::widened(*event.order));
    if (event.related != nullptr) held.related = sdk::widened(*event.related);
    keep_texts(slot.texts, held.event, held.order, held.related);
    ++held_;
  }

  void pass(const ackline_reply& reply) {
    if (held_ == 0) return give(reply);
    hold_copy(reply);
  }

  ackline_status pass(const ackline_exposure& exposure) {
    if (exposure.may_refuse != 0) release();  // The chain needs its answer now.
    if (held_ == 0) return give(exposure);
    hold_copy(exposure);
    return ACKLINE_OK;
  }

  void release() {
    const std::size_t count = std::exchange(held_, 0);
    for (std::size_t index = 0; index < count; ++index)
      std::visit([this](auto& output) { give(output); }, slots_[index].output);
  }

 private:
  struct Event {
    Event(const ackline_event& given, const ackline_order& its_order)
        : event(given), order(its_order) {}

    ackline_event event;
    ackline_order order;
    ackline_order related{};
  };
  // Used again and again, so that holding allocates nothing.
  struct Slot {
    std::variant<ackline_reply, ackline_exposure, Event> output;
    std::vector<char> texts;
  };

  Slot& next_slot() { return held_ < slots_.size() ? slots_[held_] : slots_.emplace_back(); }

  template <class Struct>
  void hold_copy(const Struct& output) {
    Slot& slot = next_slot();
    keep_texts(slot.texts, slot.output.emplace<Struct>(sdk::widened(output)));
    ++held_;
  }

  void give(Event& held) const {
    held.event.order = &held.order;
    if (held.event.related != nullptr) held.event.related = &held.related;
    if (host_.on_event != nullptr) host_.on_event(host_.context, &held.event);
  }
  void give(const ackline_reply& reply) const {
    if (host_.on_reply != nullptr) host_.on_reply(host_.context, &reply);
  }
  ackline_status give(const ackline_exposure& exposure) const {
    return host_.on_exposure != nullptr ? host_.on_exposure(host_.context, &exposure) : ACKLINE_OK;
  }

  const ackline_runtime_options& host_;
  std::vector<Slot> slots_;
  std::size_t held_ = 0;
};

}  // namespace ackline::runtime
