#include "services.hpp"

#include "support/signals.hpp"

namespace ackline::runtime {
namespace {

Services& self(void* context) { return *static_cast<Services*>(context); }

ackline_host host_table(Services& services, std::string_view base_dir) {
  return {.struct_size = sizeof(ackline_host),
          .context = &services,
          .base_dir = sdk::str(base_dir),
          .log =
              [](void* context, std::int32_t level, ackline_str message) {
                const ackline_runtime_options& host = self(context).callbacks();
                if (host.log != nullptr) host.log(host.context, level, message);
              },
          .wake = [](void* context) { self(context).wake(); },
          .open_metric =
              [](void* context, const ackline_metric_desc* desc, ackline_metric** metric,
                 ackline_error* error) {
                return sdk::guard(error, [&] {
                  if (metric == nullptr)
                    sdk::fail(ACKLINE_INVALID_ARGUMENT, "there is nowhere to put the metric");
                  *metric = self(context).recorder().open(sdk::whole(desc, "ackline_metric_desc"));
                });
              },
          .record = Recorder::record,
          .snapshot =
              [](void* context, ackline_snapshot_visitor visit, void* visit_context) {
                return sdk::guard(nullptr, [&] {
                  if (visit == nullptr) sdk::fail(ACKLINE_INVALID_ARGUMENT, "the visitor is null");
                  // A host that takes telemetry alone may never poll.
                  self(context).recorder().advance(sdk::monotonic_ns());
                  self(context).recorder().snapshot(visit, visit_context);
                });
              }};
}

}  // namespace

Job::Job(Services& services, std::function<void()> work) {
  auto run = [this, &services, work = std::move(work)] {
    try {
      work();
    } catch (...) {
      failure_ = std::current_exception();
    }
    done_ = true;
    services.wake();
  };
  const SignalsBlocked blocked;
  if (services.threaded()) {
    thread_ = std::jthread(std::move(run));
  } else {
    run();
  }
}

void Job::check() const {
  if (failure_) std::rethrow_exception(failure_);
}

Services::Services(const ackline_runtime_options& options, bool threaded)
    : options_(sdk::widened(options)),
      base_dir_(sdk::view(options.base_dir)),
      threaded_(threaded),
      for_plugins_(host_table(*this, base_dir_)),
      host_(&for_plugins_) {
  const ackline_time start = now();
  steady_offset_ns_ = start.unix_ns - start.monotonic_ns;
}

ackline_time Services::now() const noexcept {
  return options_.now != nullptr ? options_.now(options_.context)
                                 : ackline_time{sdk::monotonic_ns(), sdk::unix_ns()};
}

Steps Services::run_on_worker(std::function<void()> work) {
  const Job job(*this, std::move(work));
  while (!job.done()) co_await next_poll;
  job.check();
}

void Services::discard(std::shared_ptr<void> object) {
  discarded_.emplace_back(*this, [last = std::move(object)]() mutable { last.reset(); });
}

void Services::reap_discarded() { discarded_.remove_if(std::mem_fn(&Job::done)); }

}  // namespace ackline::runtime
