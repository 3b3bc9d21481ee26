#pragma once

#include <ackline/common.h>

#include <string>

namespace ackline::runtime {

// Why a feed has stopped until an operator acts.
struct Latch {
  ackline_status code = ACKLINE_OK;
  std::string message;
  std::string records_file;  // For `ackline tail --file`; empty if the feed gave no records.
};

}  // namespace ackline::runtime
