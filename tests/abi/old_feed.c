/* A feed that the tests build from the frozen 1.0 headers. Its stream is three fills, and its token
 * is "after N". */
#include <ackline/feed.h>
#include <jansson.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { FILL_COUNT = 3, TOKEN_SIZE = 7 };

struct ackline_feed {
  int started;
  int lent;
  ackline_execution execution;
};

static ackline_status fail(ackline_error* error, ackline_status code, const char* message) {
  const size_t header = offsetof(ackline_error, message);
  if (!error || error->struct_size <= header) return code;
  const size_t size = error->struct_size < sizeof *error ? error->struct_size : sizeof *error;
  error->code = code;
  snprintf(error->message, size - header, "%s", message);
  return code;
}

static ackline_status create(ackline_str config, const ackline_host* host, ackline_feed** out,
                             ackline_error* error) {
  if (host->struct_size < sizeof *host) return fail(error, ACKLINE_INVALID_ARGUMENT, "short host");
  json_error_t problem;
  json_t* keys = json_loadb(config.data, config.size, 0, &problem);
  json_t* schema = NULL;
  const int readable = keys && !json_unpack_ex(keys, &problem, 0, "{s?o!}", "schema", &schema);
  json_decref(keys);
  if (!readable) return fail(error, ACKLINE_INVALID_ARGUMENT, problem.text);
  *out = calloc(1, sizeof **out);
  return *out ? ACKLINE_OK : fail(error, ACKLINE_RESOURCE_EXHAUSTED, "out of memory");
}

static void destroy(ackline_feed* feed) { free(feed); }

static ackline_status start(ackline_feed* feed, ackline_str from, ackline_error* error) {
  const int ours = from.size == TOKEN_SIZE && memcmp(from.data, "after ", TOKEN_SIZE - 1) == 0;
  if (from.size > 0 && !ours) return fail(error, ACKLINE_FAILED_PRECONDITION, "a foreign token");
  feed->lent = ours ? from.data[TOKEN_SIZE - 1] - '0' : 0;
  feed->started = 1;
  return ACKLINE_OK;
}

static void stop(ackline_feed* feed) { feed->started = 0; }

static ackline_status poll(ackline_feed* feed, int64_t now, ackline_batch* batch,
                           ackline_error* error) {
  (void)now;
  if (batch->struct_size < sizeof *batch) return fail(error, ACKLINE_INVALID_ARGUMENT, "short");
  if (!feed->started) return fail(error, ACKLINE_FAILED_PRECONDITION, "not started");
  batch->present = feed->lent >= 0 && feed->lent < FILL_COUNT;
  if (!batch->present) return ACKLINE_OK;
  feed->execution = (ackline_execution){.struct_size = sizeof feed->execution,
                                        .type = ACKLINE_EXECUTION_FILL,
                                        .partition = -1,
                                        .id = {&"abc"[feed->lent], 1},
                                        .symbol = {"OLD", 3},
                                        .last_qty_scaled = feed->lent + 1};
  ++feed->lent;
  batch->executions = &feed->execution;
  batch->execution_count = 1;
  batch->execution_stride = sizeof feed->execution;
  return ACKLINE_OK;
}

static void token(ackline_feed* feed, ackline_writer to) {
  char text[32];
  snprintf(text, sizeof text, "after %d", feed->lent);
  to.write(to.context, (ackline_str){text, TOKEN_SIZE});
}

static ackline_status health(ackline_feed* feed, int64_t now, ackline_feed_health* out) {
  (void)now;
  if (out->struct_size < sizeof *out) return ACKLINE_INVALID_ARGUMENT;
  out->healthy = feed->started != 0;
  return ACKLINE_OK;
}

static void request_barrier(ackline_feed* feed, uint64_t barrier) {
  (void)feed;
  (void)barrier;
}

static ackline_status schema(ackline_feed* feed, ackline_feed_schema* out) {
  (void)feed;
  return out->struct_size < sizeof *out ? ACKLINE_INVALID_ARGUMENT : ACKLINE_OK;
}

static void failed_records(ackline_feed* feed, ackline_writer lines) {
  (void)feed;
  (void)lines;
}

const ackline_plugin* ackline_plugin_entry(void) {
  static const ackline_feed_api api = {sizeof api, ACKLINE_FEED_RESUMES_EXACTLY,
                                       create,     destroy,
                                       start,      stop,
                                       poll,       token,
                                       health,     request_barrier,
                                       schema,     failed_records};
  static const ackline_plugin plugin = {
      sizeof plugin, ACKLINE_ABI_MAJOR, ACKLINE_ABI_MINOR, ACKLINE_KIND_FEED, "old", "1.0.0", NULL,
      &api};
  return &plugin;
}
