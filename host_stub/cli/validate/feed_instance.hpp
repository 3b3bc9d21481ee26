// One instance of the feed under test.
#pragma once

#include <ackline/sdk/clock.hpp>
#include <ackline/sdk/records.hpp>

#include "harness.hpp"

namespace ackline::validate {

struct Feed {
  explicit Feed(const Subject& subject)
      : api(*static_cast<const ackline_feed_api*>(subject.plugin.api)), host(host_for(subject)) {
    require_ok("create", [&](ackline_error* error) {
      return api.create(page_guarded(subject.config), &host, &handle, error);
    });
  }
  ~Feed() { api.destroy(handle); }
  Feed(const Feed&) = delete;
  Feed& operator=(const Feed&) = delete;

  [[nodiscard]] Call starting(std::string_view token) const {
    return [this, from = page_guarded(token)](ackline_error* error) {
      return api.start(handle, from, error);
    };
  }
  [[nodiscard]] Call polling(ackline_batch* batch) const {
    return [this, batch](ackline_error* error) {
      return api.poll(handle, sdk::monotonic_ns(), batch, error);
    };
  }
  [[nodiscard]] std::string token() const {
    std::string bytes;
    api.token(handle, sdk::append_to(bytes));
    return bytes;
  }
  void require_stopped(std::string_view what) const {
    auto batch = sdk::sized<ackline_batch>();
    require_status(ACKLINE_FAILED_PRECONDITION, what, polling(&batch));
  }

  const ackline_feed_api& api;
  const ackline_host host;
  ackline_feed* handle = nullptr;
};

inline void require_well_formed(const ackline_batch& batch) {
  require(sdk::executions(batch).well_formed() && sdk::cancel_rejects(batch).well_formed(),
          "a batch has a null array or a short stride");
}

}  // namespace ackline::validate
