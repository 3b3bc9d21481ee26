// The running telemetry plugins.
#pragma once

#include <mutex>

#include "support/loader.hpp"
#include "support/signals.hpp"

namespace ackline::runtime {

// Thread: any. All but the accessors block.
class Exporter {
 public:
  explicit Exporter(ExporterInstance instance) : instance_(std::move(instance)) {}

  void start() {
    const std::scoped_lock lock(calls_);
    const SignalsBlocked blocked;
    std::string url;
    sdk::ErrorSlot error;
    const ackline_status status =
        instance_.api->start(instance_.get(), sdk::append_to(url), &error);
    if (status != ACKLINE_OK) sdk::fail(status, module().stem, " failed to start: ", error.message);
    const std::scoped_lock url_lock(url_mutex_);
    url_ = std::move(url);
  }

  void stop() {
    const std::scoped_lock lock(calls_);
    instance_.api->stop(instance_.get());
  }

  ackline_status render(ackline_writer text, ackline_error* error) {
    const std::scoped_lock lock(calls_);
    return instance_.api->render(instance_.get(), text, error);
  }

  [[nodiscard]] const Module& module() const noexcept { return instance_.module; }
  [[nodiscard]] std::string url() const {
    const std::scoped_lock lock(url_mutex_);
    return url_;
  }

 private:
  ExporterInstance instance_;
  std::mutex calls_;
  mutable std::mutex url_mutex_;
  std::string url_;
};

// Thread: any. A reader keeps its own list, so a swap never waits for a render.
class Exporters {
 public:
  using List = std::vector<std::shared_ptr<Exporter>>;

  [[nodiscard]] List list() const {
    const std::scoped_lock lock(mutex_);
    return list_;
  }

  void set(List list) {
    const std::scoped_lock lock(mutex_);
    list_.swap(list);
  }

  ackline_status render(ackline_writer text, ackline_error* error) const {
    for (const std::shared_ptr<Exporter>& exporter : list()) {
      if (const ackline_status status = exporter->render(text, error);
          status != ACKLINE_UNIMPLEMENTED)
        return status;
    }
    return sdk::report(error, ACKLINE_FAILED_PRECONDITION, "no running exporter renders text");
  }

 private:
  mutable std::mutex mutex_;
  List list_;
};

}  // namespace ackline::runtime
