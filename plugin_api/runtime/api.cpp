// The C functions of libackline.so.
#include <boost/json/serialize.hpp>

#include "control/config_check.hpp"
#include "journal/explain.hpp"
#include "runtime.hpp"

using namespace ackline;
using namespace ackline::runtime;

struct ackline_runtime {
  ackline_runtime(const ackline_runtime_options& options, Settings settings)
      : runtime(options, std::move(settings)) {}

  Runtime runtime;
  std::atomic<bool> entered = false;
};

namespace {

template <class Pointer>
auto& need(Pointer* pointer, const char* name) {
  if (pointer == nullptr) sdk::fail(ACKLINE_INVALID_ARGUMENT, name, " is null");
  return *pointer;
}

// Runs an owner-thread call, unless one is under way.
template <class Body>
ackline_status as_owner(ackline_runtime* self, ackline_error* error, Body body) noexcept {
  if (self == nullptr) return sdk::report(error, ACKLINE_INVALID_ARGUMENT, "the runtime is null");
  if (self->entered.exchange(true, std::memory_order_acquire)) {
    return sdk::report(error, ACKLINE_FAILED_PRECONDITION,
                       "the runtime was called from its own callback, or from two threads at once");
  }
  const ackline_status status = sdk::guard(error, [&] { return body(self->runtime); });
  const ackline_status ending = sdk::guard(error, [&] { self->runtime.end_call(); });
  self->entered.store(false, std::memory_order_release);
  return ending != ACKLINE_OK ? ending : status;
}

Settings settings_of(const ackline_runtime_options& options) {
  return read_settings(sdk::view(options.config), sdk::view(options.base_dir));
}

}  // namespace

const char* ackline_version_string(void) { return ACKLINE_VERSION; }

ackline_status ackline_runtime_create(const ackline_runtime_options* options,
                                      ackline_runtime** runtime, ackline_error* error) {
  return sdk::guard(error, [&] {
    ackline_runtime*& made = need(runtime, "the place for the runtime");
    made =
        new ackline_runtime(*options, settings_of(sdk::whole(options, "ackline_runtime_options")));
  });
}

void ackline_runtime_destroy(ackline_runtime* runtime) { delete runtime; }

ackline_status ackline_runtime_check(const ackline_runtime_options* options, ackline_writer json,
                                     ackline_error* error) {
  return sdk::guard(error, [&] {
    const Settings settings = settings_of(sdk::whole(options, "ackline_runtime_options"));
    const Services services(*options, false);
    sdk::write(json, boost::json::serialize(check_config(settings, services)));
  });
}

int ackline_runtime_fd(const ackline_runtime* runtime) {
  return runtime == nullptr ? -1 : runtime->runtime.descriptor();
}

ackline_status ackline_runtime_poll(ackline_runtime* runtime, uint32_t max_batches,
                                    ackline_error* error) {
  return as_owner(runtime, error, [&](Runtime& self) {
    if (max_batches == 0) sdk::fail(ACKLINE_INVALID_ARGUMENT, "max_batches is 0");
    self.poll(max_batches);
  });
}

ackline_status ackline_runtime_health(ackline_runtime* runtime, ackline_health* health) {
  return as_owner(runtime, nullptr, [&](Runtime& self) {
    sdk::fill(sdk::whole(health, "ackline_health"), self.health());
  });
}

ackline_status ackline_runtime_cursor(ackline_runtime* runtime, ackline_writer cursor,
                                      ackline_error* error) {
  return as_owner(runtime, error,
                  [&](Runtime& self) { sdk::write(cursor, self.active().cursor()); });
}

ackline_status ackline_runtime_confirm(ackline_runtime* runtime, uint64_t sequence,
                                       ackline_error* error) {
  return as_owner(runtime, error, [&](Runtime& self) { self.active().confirm(sequence); });
}

ackline_status ackline_runtime_submit(ackline_runtime* runtime, const ackline_request* request,
                                      ackline_error* error) {
  return as_owner(runtime, error, [&](Runtime& self) {
    return self.active().submit(sdk::whole(request, "ackline_request"), error);
  });
}

ackline_status ackline_runtime_complete(ackline_runtime* runtime,
                                        const ackline_completion* completion,
                                        ackline_error* error) {
  return as_owner(runtime, error, [&](Runtime& self) {
    self.complete(sdk::whole(completion, "ackline_completion"));
  });
}

void ackline_runtime_written(ackline_runtime* runtime, const ackline_trace* trace, uint64_t session,
                             int64_t written_monotonic_ns) {
  if (runtime != nullptr && trace != nullptr)
    runtime->runtime.written(*trace, session, written_monotonic_ns);
}

ackline_status ackline_runtime_visit_chains(ackline_runtime* runtime,
                                            const ackline_chain_query* query,
                                            ackline_record_visitor visit, void* context,
                                            ackline_error* error) {
  return as_owner(runtime, error, [&](Runtime& self) {
    self.visit_chains(sdk::whole(query, "ackline_chain_query"), need(visit, "the visitor"),
                      context);
  });
}

ackline_status ackline_runtime_open_orders(ackline_runtime* runtime,
                                           const ackline_open_orders_query* query,
                                           ackline_record_visitor visit, void* context,
                                           uint64_t* total, ackline_error* error) {
  return as_owner(runtime, error, [&](Runtime& self) {
    const std::size_t count = self.active().need_orders().open_orders(
        sdk::whole(query, "ackline_open_orders_query"), need(visit, "the visitor"), context);
    if (total != nullptr) *total = count;
  });
}

ackline_status ackline_runtime_seed(ackline_runtime* runtime, const ackline_chain_record* record,
                                    ackline_error* error) {
  return as_owner(runtime, error, [&](Runtime& self) {
    self.active().need_orders().seed(sdk::whole(record, "ackline_chain_record"));
  });
}

ackline_status ackline_record_order(const ackline_chain_record* record, ackline_str order_id,
                                    ackline_order* order) {
  return sdk::guard(nullptr, [&]() -> ackline_status {
    ackline_order& out = sdk::whole(order, "ackline_order");
    const auto versions = sdk::versions(sdk::whole(record, "ackline_chain_record"));
    if (versions.size() == 0 || !versions.well_formed()) return ACKLINE_INVALID_ARGUMENT;
    const std::string_view wanted =
        sdk::view(order_id.size != 0 ? order_id : sdk::standing_version(*record).order_id);
    for (const ackline_version& version : versions) {
      if (sdk::view(version.order_id) != wanted) continue;
      sdk::fill(out, sdk::order_of(*record, version));
      return ACKLINE_OK;
    }
    return ACKLINE_NOT_FOUND;
  });
}

ackline_status ackline_runtime_history(ackline_runtime* runtime, const ackline_history_query* query,
                                       ackline_event_visitor visit, void* context, uint64_t* total,
                                       ackline_error* error) {
  return sdk::guard(error, [&] {
    need(runtime, "the runtime")
        .runtime.history(sdk::whole(query, "ackline_history_query"), need(visit, "the visitor"),
                         context, total);
  });
}

ackline_status ackline_runtime_note(ackline_runtime* runtime, ackline_str account,
                                    ackline_str bytes, uint64_t* sequence, ackline_error* error) {
  return as_owner(runtime, error, [&](Runtime& self) {
    return self.active().note(sdk::view(account), sdk::view(bytes),
                              need(sequence, "the place for the sequence"), error);
  });
}

ackline_status ackline_runtime_replay(ackline_runtime* runtime, const ackline_replay_query* query,
                                      ackline_event_visitor visit, void* context,
                                      ackline_error* error) {
  return sdk::guard(error, [&] {
    need(runtime, "the runtime")
        .runtime.replay(sdk::whole(query, "ackline_replay_query"), need(visit, "the visitor"),
                        context);
  });
}

ackline_status ackline_runtime_explain(ackline_runtime* runtime, const ackline_explain_query* query,
                                       ackline_timing_visitor visit, void* context,
                                       ackline_error* error) {
  return sdk::guard(error, [&] {
    need(runtime, "the runtime")
        .runtime.explain(sdk::whole(query, "ackline_explain_query"), need(visit, "the visitor"),
                         context);
  });
}

ackline_status ackline_journal_explain(const ackline_runtime_options* options,
                                       const ackline_explain_query* query,
                                       ackline_timing_visitor visit, void* context,
                                       ackline_error* error) {
  return sdk::guard(error, [&] {
    const Settings settings = settings_of(sdk::whole(options, "ackline_runtime_options"));
    await_other_process(settings.journal);
    explain(settings.journal, sdk::whole(query, "ackline_explain_query"),
            need(visit, "the visitor"), context);
  });
}

ackline_status ackline_runtime_control(ackline_runtime* runtime, uint64_t control_id,
                                       ackline_str json, ackline_error* error) {
  return as_owner(runtime, error,
                  [&](Runtime& self) { self.control(control_id, sdk::view(json)); });
}

ackline_status ackline_runtime_status(ackline_runtime* runtime, ackline_writer json,
                                      ackline_error* error) {
  return as_owner(runtime, error,
                  [&](Runtime& self) { sdk::write(json, boost::json::serialize(self.status())); });
}

ackline_status ackline_metric_open(ackline_runtime* runtime, const ackline_metric_desc* desc,
                                   ackline_metric** metric, ackline_error* error) {
  return sdk::guard(error, [&] {
    const ackline_host& host = need(runtime, "the runtime").runtime.metrics();
    return host.open_metric(host.context, desc, metric, error);
  });
}

void ackline_metric_record(ackline_metric* metric, double value) {
  if (metric != nullptr) Recorder::record(metric, value);
}

ackline_status ackline_metric_enable(ackline_runtime* runtime, ackline_str name, uint8_t enabled) {
  return sdk::guard(nullptr, [&] {
    need(runtime, "the runtime").runtime.enable_metric(sdk::view(name), enabled != 0);
  });
}

ackline_status ackline_metrics_snapshot(ackline_runtime* runtime, ackline_snapshot_visitor visit,
                                        void* context) {
  return sdk::guard(nullptr, [&] {
    const ackline_host& host = need(runtime, "the runtime").runtime.metrics();
    return host.snapshot(host.context, visit, context);
  });
}

ackline_status ackline_metrics_render(ackline_runtime* runtime, ackline_writer text,
                                      ackline_error* error) {
  return sdk::guard(
      error, [&] { return need(runtime, "the runtime").runtime.render_metrics(text, error); });
}
