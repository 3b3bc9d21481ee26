// A plugin's handle on its host: logs, wake-ups and metrics.
#pragma once

#include <ackline/telemetry.h>
#include <ackline/sdk/error.hpp>
#include <ackline/sdk/visitor.hpp>

#include <cstdint>
#include <initializer_list>
#include <utility>
#include <vector>

namespace ackline::sdk {

// A default-made one records nothing.
class Metric {
 public:
  Metric() = default;
  Metric(ackline_metric* series, void (*record)(ackline_metric*, double)) noexcept
      : series_(series), record_(record) {}
  void record(double value) const noexcept {
    if (series_ != nullptr) record_(series_, value);
  }

 private:
  ackline_metric* series_ = nullptr;
  void (*record_)(ackline_metric*, double) = nullptr;
};

// Cheap to copy, and usable from any thread. A default-made one does nothing, which suits logic
// that also runs outside a host.
class Host {
 public:
  using Labels = std::initializer_list<std::pair<std::string_view, std::string_view>>;

  Host() = default;
  explicit Host(const ackline_host* host) : host_(whole(host, "ackline_host")) {}

  [[nodiscard]] std::string_view base_dir() const noexcept { return view(host_.base_dir); }

  template <class... Parts>
  void log(std::int32_t level, const Parts&... parts) const {
    if (host_.log != nullptr) host_.log(host_.context, level, str(cat(parts...)));
  }

  void wake() const noexcept {
    if (host_.wake != nullptr) host_.wake(host_.context);
  }

  [[nodiscard]] Metric metric(std::int32_t kind, std::string_view name, std::string_view help,
                              Labels labels = {}) const {
    if (host_.open_metric == nullptr) return {};
    std::vector<ackline_label> pairs;
    for (const auto& [label, value] : labels) pairs.push_back({str(label), str(value)});
    const ackline_metric_desc desc{sizeof desc, kind,         str(name),
                                   str(help),   pairs.data(), pairs.size()};
    ackline_metric* series = nullptr;
    ErrorSlot error;
    error.check(host_.open_metric(host_.context, &desc, &series, &error));
    return {series, host_.record};
  }

  // Calls visit(const ackline_snapshot&), and passes on what it throws.
  template <class Visit>
  void snapshot(Visit visit) const {
    if (host_.snapshot == nullptr) fail(ACKLINE_UNIMPLEMENTED, "the host gives no snapshots");
    visit_each<ackline_snapshot>(
        [this](auto visitor, void* context, ackline_error*) {
          return host_.snapshot(host_.context, visitor, context);
        },
        visit);
  }

 private:
  ackline_host host_{};
};

}  // namespace ackline::sdk
