// A shutdown that cannot hang its caller, as librdkafka's can after a topic has been deleted.
#pragma once

#include <ackline/sdk/error.hpp>

#include <future>
#include <thread>

namespace ackline::kafka {

// What is being deleted must borrow nothing, since it may outlast the call.
template <class Delete>
void delete_in_bounded_time(const Delete& run) noexcept {
  sdk::guard(nullptr, [&] {
    std::packaged_task<void()> task(run);
    const std::future<void> done = task.get_future();
    std::thread thread(std::move(task));
    if (done.wait_for(std::chrono::seconds(3)) == std::future_status::ready) {
      thread.join();
    } else {
      thread.detach();  // The module is never unmapped.
    }
  });
}

}  // namespace ackline::kafka
