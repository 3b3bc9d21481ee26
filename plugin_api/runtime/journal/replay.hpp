// Reads back one account's events and notes, for a client that has missed them.
#pragma once

#include <ackline/runtime.h>

#include <string>

namespace ackline::runtime {

// As ackline_runtime_replay. Opens a connection of its own, so any thread may call it.
void read_replay(const std::string& path, const ackline_replay_query& query,
                 ackline_event_visitor visit, void* context);

}  // namespace ackline::runtime
