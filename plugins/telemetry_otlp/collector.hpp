// One connection to an OTLP/HTTP collector, and the standard's reading of its answers.
#pragma once

#include <atomic>

#include "settings.hpp"

struct curl_slist;

namespace ackline::otlp {

using Clock = std::chrono::steady_clock;

struct Outcome {
  enum class Kind { sent, transient, refused };
  Kind kind = Kind::sent;
  std::string problem;                 // May be set for one that was sent, too.
  std::chrono::seconds retry_after{};  // 0 if the collector did not say.
};

class Collector {
 public:
  // Borrows both. Another thread may bring the deadline forward to abandon a request.
  Collector(const Settings& settings, const std::atomic<Clock::time_point>& deadline);

  // Blocks.
  Outcome post(std::string body);

 private:
  void set_headers();
  void set_callbacks();

  const Settings& settings_;
  const std::atomic<Clock::time_point>& deadline_;
  std::unique_ptr<curl_slist, void (*)(curl_slist*)> headers_;
  std::string response_;
  std::unique_ptr<void, void (*)(void*)> curl_;
};

}  // namespace ackline::otlp
