#include "control/outlets.hpp"

#include <ackline/sdk/backoff.hpp>

namespace ackline::runtime {

Outlets::Outlets(Services& services, const std::string& socket_path, ControlSocket::Request request)
    : services_(services) {
  if (!socket_path.empty()) socket_.emplace(socket_path, services, std::move(request));
}

void Outlets::prepare(const Loader& loader, const std::vector<std::string>& names) {
  const auto is_fresh = [&loader](const std::shared_ptr<Exporter>& running,
                                  const std::string& name) {
    return running->module().name == name &&
           running->module().fingerprint == loader.fingerprint(ACKLINE_KIND_TELEMETRY, name);
  };
  if (is_open_ && std::ranges::equal(exporters_.list(), names, is_fresh)) return;
  Exporters::List loaded;
  for (const std::string& name : names)
    loaded.push_back(std::make_shared<Exporter>(loader.exporter(name)));
  stop_exporters();
  unstarted_ = std::move(loaded);
}

void Outlets::open() {
  if (socket_) socket_->listen();
  for (; !unstarted_.empty(); unstarted_.erase(unstarted_.begin())) {
    unstarted_.front()->start();
    Exporters::List running = exporters_.list();
    running.push_back(unstarted_.front());
    exporters_.set(std::move(running));
  }
  is_open_ = true;
  failures_ = 0;
}

void Outlets::keep_open() {
  constexpr sdk::Backoff backoff{10 * millisecond_ns, 30 * second_ns};
  if (is_open_) return;
  const std::int64_t now_ns = services_.now().monotonic_ns;
  sdk::ErrorSlot error;
  if (now_ns < retry_ns_ || sdk::guard(&error, [this] { open(); }) == ACKLINE_OK) return;
  retry_ns_ = now_ns + backoff.after_ns(failures_++);
  services_.host().log(ACKLINE_LOG_ERROR, error.message, "; trying again");
}

void Outlets::close() {
  if (socket_) socket_->stop_listening();
  stop_exporters();
  unstarted_.clear();
}

void Outlets::stop_exporters() {
  for (const std::shared_ptr<Exporter>& exporter : exporters_.list()) exporter->stop();
  exporters_.set({});
  is_open_ = false;
}

}  // namespace ackline::runtime
