// Makes a native field of a lean one that has another type. A conversion throws DataLoss for a
// value that does not fit, keeps its buffers for the next value, and serves one thread at a time.
#pragma once

#include "ep3/flat_view.hpp"

namespace ackline::ep3 {

// Whether the lean field's bytes can be passed on as the native one's.
[[nodiscard]] bool same_type(const Binder& binder, const sdk::FieldDescriptor& native,
                             const sdk::FieldDescriptor& lean);

// From the bits of an integer, a flag, an enum or a time to those of its native counterpart.
using ConvertBits = std::function<std::uint64_t(std::uint64_t)>;
// Empty if they are no such pair.
ConvertBits bind_bits(Binder& binder, const sdk::FieldDescriptor& native,
                      const sdk::FieldDescriptor& lean);

// Appends every occurrence of a native field to a message, tags included.
using AppendField = std::function<void(const Sources&, std::string& message)>;
// The lean field is at source, and has been carried. Types that do not convert are a problem.
AppendField bind_conversion(Binder& binder, const sdk::FieldDescriptor& native,
                            const sdk::FieldDescriptor& lean, Ref source);
// A native message made of fields that the bus has apart. It is left out when none is set.
AppendField gather(const sdk::FieldDescriptor& native, std::vector<AppendField> parts);

}  // namespace ackline::ep3
