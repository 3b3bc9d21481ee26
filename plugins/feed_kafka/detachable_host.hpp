// The host, for threads that may outlive the feed: after detach() they no longer reach it.
#pragma once

#include <ackline/sdk/host.hpp>

#include <mutex>
#include <shared_mutex>

namespace ackline::kafka {

class DetachableHost {
 public:
  explicit DetachableHost(const sdk::Host& host) : host_(host) {}

  void wake() const {
    const std::shared_lock lock(mutex_);
    host_.wake();
  }
  void log(std::int32_t level, std::string_view text) const {
    const std::shared_lock lock(mutex_);
    host_.log(level, text);
  }
  void detach() {
    const std::unique_lock lock(mutex_);
    host_ = {};
  }

 private:
  mutable std::shared_mutex mutex_;
  sdk::Host host_;
};

}  // namespace ackline::kafka
