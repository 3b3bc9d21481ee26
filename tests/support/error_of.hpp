// Reads what a call throws.
#pragma once

#include <ackline/sdk/error.hpp>

namespace ackline {

// Empty if it throws nothing.
template <class Call>
std::string error_of(Call call) {
  sdk::ErrorSlot error;
  sdk::guard(&error, [&] { call(); });
  return error.message;
}

}  // namespace ackline
