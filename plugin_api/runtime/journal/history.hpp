// Queries of past orders and fills.
#pragma once

#include <ackline/runtime.h>

#include <string>

namespace ackline::runtime {

// As ackline_runtime_history. Opens a connection of its own, so any thread may call it.
void read_history(const std::string& path, const ackline_history_query& query,
                  ackline_event_visitor visit, void* context, std::uint64_t* total);

}  // namespace ackline::runtime
