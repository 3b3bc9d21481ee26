// Reads the steps of orders from a journal that may be in use, and changes none of its files.
#pragma once

#include <ackline/explain.h>

#include "settings.hpp"

namespace ackline::runtime {

// As ackline_runtime_explain, of what the journal and its log hold now. Thread: any.
void explain(const std::optional<JournalSettings>& journal, const ackline_explain_query& query,
             ackline_timing_visitor visit, void* context);

// Gives another process that may be using the journal the time to log its latest steps.
void await_other_process(const std::optional<JournalSettings>& journal);

}  // namespace ackline::runtime
