// Lets a C++ lambda stand where the ABI takes a visitor function and its context.
#pragma once

#include <ackline/sdk/error.hpp>

#include <cstdint>
#include <type_traits>

namespace ackline::sdk {
namespace detail {

template <class Item, class Visit>
struct Trampoline {
  Visit& visit;
  ErrorSlot failure;

  // Returns 0 to go on.
  static std::int32_t step(void* context, const Item* item) noexcept {
    Trampoline& self = *static_cast<Trampoline*>(context);
    return guard(&self.failure, [&]() -> std::int32_t {
      const Item& checked = whole(item, "a visited struct");
      if constexpr (std::is_void_v<decltype(self.visit(checked))>) {
        self.visit(checked);
        return 0;
      } else {
        return self.visit(checked) ? 0 : 1;
      }
    });
  }

  // Converts to either form of visitor: one that can stop the visit, or one that cannot.
  struct Function {
    using Stoppable = std::int32_t (*)(void*, const Item*);
    using Plain = void (*)(void*, const Item*);
    operator Stoppable() const noexcept { return step; }
    operator Plain() const noexcept {
      return [](void* context, const Item* item) { step(context, item); };
    }
  };
};

}  // namespace detail

// Runs call(visitor, context, error), which makes the C call, and passes each Item to visit. visit
// may return false to stop. Throws what visit threw, or else the call's own failure.
//
//   visit_each<ackline_chain_record>(
//       [&](auto visitor, void* context, ackline_error* error) {
//         return ackline_runtime_visit_chains(runtime, &query, visitor, context, error);
//       },
//       [&](const ackline_chain_record& record) { ids.emplace_back(view(record.chain_id)); });
template <class Item, class Call, class Visit>
void visit_each(Call call, Visit visit) {
  using Trampoline = detail::Trampoline<Item, Visit>;
  Trampoline trampoline{visit, {}};
  ErrorSlot error;
  const ackline_status status =
      call(typename Trampoline::Function{}, static_cast<void*>(&trampoline), &error);
  trampoline.failure.check(trampoline.failure.code);
  error.check(status);
}

}  // namespace ackline::sdk
