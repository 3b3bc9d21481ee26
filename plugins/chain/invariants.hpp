// What must hold of a chain between two calls.
//
// A broken invariant is a bug or damaged memory, never bad input. It throws INTERNAL, on which the
// runtime refuses new orders and freezes its journal. Cancels still leave, for that order too.
#pragma once

#include <ackline/order.h>

#include <string_view>

#include "transitions.hpp"

namespace ackline::chain {

struct Chain;

[[noreturn, gnu::cold]] void fail_invariant(std::string_view order_id, std::string_view invariant);
[[noreturn, gnu::cold]] void fail_transition(const ackline_version& version, Trigger trigger);

// How the record's state, its filled quantities and its versions' statuses contradict each other,
// or empty. It needs at least one version. An import is held to the same rules.
[[nodiscard]] std::string_view contradiction_in(const ackline_chain_record& record) noexcept;

// All that can be checked of one chain. The store checks its own indexes as it changes them.
void check_invariants(const Chain& chain);

}  // namespace ackline::chain
