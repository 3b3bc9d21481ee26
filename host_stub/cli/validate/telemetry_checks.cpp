// An exporter's states, and its reading of snapshots.
#include "harness.hpp"

namespace ackline::validate {
namespace {

struct Exporter {
  Exporter(const Subject& subject, bool later_release)
      : api(*static_cast<const ackline_telemetry_api*>(subject.plugin.api)),
        host(host_for(subject, later_release)) {
    require_ok("create", [&](ackline_error* error) {
      return api.create(page_guarded(subject.config), &host, &handle, error);
    });
  }
  ~Exporter() { api.destroy(handle); }
  Exporter(const Exporter&) = delete;
  Exporter& operator=(const Exporter&) = delete;

  void start(std::string_view what) const {
    std::string url;
    require_ok(what,
               [&](ackline_error* error) { return api.start(handle, sdk::append_to(url), error); });
  }

  // Empty if it has no text form.
  [[nodiscard]] std::string render() const {
    std::string text;
    require_ok("render", [&](ackline_error* error) -> ackline_status {
      const ackline_status status = api.render(handle, sdk::append_to(text), error);
      return status == ACKLINE_UNIMPLEMENTED ? ACKLINE_OK : status;
    });
    return text;
  }

  const ackline_telemetry_api& api;
  const ackline_host host;
  ackline_telemetry* handle = nullptr;
};

void telemetry_lifecycle(const Subject& subject) {
  const Exporter exporter(subject, false);
  exporter.api.stop(exporter.handle);
  exporter.start("start");
  exporter.api.stop(exporter.handle);
  exporter.api.stop(exporter.handle);
  exporter.start("a start after stop");
  // It is destroyed while it runs.
}

std::string rendered(const Subject& subject, bool later_release) {
  const Exporter exporter(subject, later_release);
  exporter.start("start");
  return exporter.render();
}

void telemetry_struct_sizes(const Subject& subject) {
  const std::string now = rendered(subject, false);
  const std::string later = rendered(subject, true);
  require(later.find(unknown_kind_series) == later.npos,
          "a series of unknown kind was not skipped");
  for (const std::string_view name : {"validate_total", "validate_level", "validate_ms"}) {
    require((now.find(name) == now.npos) == (later.find(name) == later.npos),
            "with a longer series_stride it renders other series");
  }
}

}  // namespace

std::vector<Check> telemetry_checks() {
  return {{"lifecycle", telemetry_lifecycle}, {"struct sizes", telemetry_struct_sizes}};
}

}  // namespace ackline::validate
