// A shutdown that cannot hang its caller, as librdkafka's can after a topic has been deleted.
#pragma once

#include <ackline/sdk/error.hpp>

#include <future>
#include <thread>

namespace ackline::kafka {

// A deleter for anything that owns librdkafka handles and has a DetachableHost, host(). After
// three seconds it leaves the deletion to its thread, so the object must borrow nothing else.
struct CloseInBoundedTime {
  template <class Owner>
  void operator()(Owner* owner) const noexcept {
    owner->host().detach();
    sdk::guard(nullptr, [owner] {
      std::packaged_task<void()> task([owner] { delete owner; });
      const std::future<void> done = task.get_future();
      std::thread thread(std::move(task));
      if (done.wait_for(std::chrono::seconds(3)) == std::future_status::ready) {
        thread.join();
      } else {
        thread.detach();  // The module is never unmapped.
      }
    });
  }
};

}  // namespace ackline::kafka
