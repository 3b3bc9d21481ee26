/* A third-party exporter in C. Every interval_ms it writes each latency's count and worst case to
 * the host's log. Put telemetry_log.so in the plugin folder, then: ackline ctl add telemetry log */
#include <ackline/telemetry.h>
#include <jansson.h>
#include <math.h>
#include <poll.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

struct ackline_telemetry {
  ackline_host host;
  int interval_ms;
  int stop_signal; /* an eventfd while it runs, otherwise -1 */
  pthread_t thread;
};

/* The caller's error may be null, or shorter than ours. */
static ackline_status fail(ackline_error* error, ackline_status code, const char* what,
                           const char* detail) {
  const size_t header = offsetof(ackline_error, message);
  if (!error || error->struct_size <= header) return code;
  const size_t size = error->struct_size < sizeof *error ? error->struct_size : sizeof *error;
  error->code = code;
  snprintf(error->message, size - header, "%s%s", what, detail);
  return code;
}

static ackline_status create(ackline_str config, const ackline_host* host, ackline_telemetry** out,
                             ackline_error* error) {
  if (!host || host->struct_size < sizeof *host) {
    return fail(error, ACKLINE_INVALID_ARGUMENT, "ackline_host is too short", "");
  }
  json_int_t interval_ms = 60000;
  json_error_t problem;
  json_t* keys = json_loadb(config.data, config.size, 0, &problem); /* it has no NUL at its end */
  const int readable = keys && json_unpack_ex(keys, &problem, JSON_STRICT, "{s?I}", "interval_ms",
                                              &interval_ms) == 0;
  json_decref(keys);
  if (!readable) return fail(error, ACKLINE_INVALID_ARGUMENT, "bad config: ", problem.text);
  if (interval_ms < 10 || interval_ms > 3600000) {
    return fail(error, ACKLINE_INVALID_ARGUMENT, "interval_ms must be from 10 to 3600000", "");
  }
  ackline_telemetry* self = malloc(sizeof *self);
  if (!self) return fail(error, ACKLINE_RESOURCE_EXHAUSTED, "out of memory", "");
  *self = (ackline_telemetry){.host = *host, .interval_ms = (int)interval_ms, .stop_signal = -1};
  *out = self;
  return ACKLINE_OK;
}

static void log_latency(const ackline_host* host, const ackline_series* series) {
  char line[512];
  snprintf(line, sizeof line, "%.*s count=%llu max_ms=%g", (int)series->name.size,
           series->name.data, (unsigned long long)series->count, series->window_max_ms);
  for (size_t i = 0; i < series->label_count; ++i) {
    const ackline_label* label = &series->labels[i];
    const size_t used = strlen(line);
    snprintf(line + used, sizeof line - used, " %.*s=%.*s", (int)label->name.size, label->name.data,
             (int)label->value.size, label->value.data);
  }
  host->log(host->context, ACKLINE_LOG_INFO, (ackline_str){line, strlen(line)});
}

static void log_snapshot(void* host, const ackline_snapshot* snapshot) {
  for (size_t i = 0; i < snapshot->series_count; ++i) {
    /* By the stride, because a later release's series are longer. */
    const ackline_series* series =
        (const void*)((const char*)snapshot->series + i * snapshot->series_stride);
    if (series->kind == ACKLINE_METRIC_LATENCY && !isnan(series->window_max_ms)) {
      log_latency(host, series);
    }
  }
}

static void* run(void* context) {
  ackline_telemetry* self = context;
  struct pollfd stopped = {.fd = self->stop_signal, .events = POLLIN};
  do {
    self->host.snapshot(self->host.context, log_snapshot, &self->host);
  } while (poll(&stopped, 1, self->interval_ms) <= 0);
  return NULL;
}

static ackline_status start(ackline_telemetry* self, ackline_writer url, ackline_error* error) {
  (void)url;
  if (self->stop_signal >= 0) return ACKLINE_OK;
  self->stop_signal = eventfd(0, EFD_CLOEXEC);
  if (self->stop_signal < 0) return fail(error, ACKLINE_RESOURCE_EXHAUSTED, "no descriptor", "");
  if (pthread_create(&self->thread, NULL, run, self) == 0) return ACKLINE_OK;
  close(self->stop_signal);
  self->stop_signal = -1;
  return fail(error, ACKLINE_RESOURCE_EXHAUSTED, "no thread", "");
}

static void stop(ackline_telemetry* self) {
  if (self->stop_signal < 0) return;
  eventfd_write(self->stop_signal, 1);
  pthread_join(self->thread, NULL);
  close(self->stop_signal);
  self->stop_signal = -1;
}

static void destroy(ackline_telemetry* self) {
  stop(self);
  free(self);
}

static ackline_status render(ackline_telemetry* self, ackline_writer text, ackline_error* error) {
  (void)self;
  (void)text;
  return fail(error, ACKLINE_UNIMPLEMENTED, "the log exporter has no text form", "");
}

const ackline_plugin* ackline_plugin_entry(void) {
  static const ackline_telemetry_api api = {sizeof api, create, destroy, start, stop, render};
  static const ackline_plugin plugin = {.struct_size = sizeof plugin,
                                        .abi_major = ACKLINE_ABI_MAJOR,
                                        .abi_minor = ACKLINE_ABI_MINOR,
                                        .kind = ACKLINE_KIND_TELEMETRY,
                                        .name = "log",
                                        .version = "1.0.0",
                                        .example_config = "{\"interval_ms\": 1000}",
                                        .api = &api};
  return &plugin;
}
