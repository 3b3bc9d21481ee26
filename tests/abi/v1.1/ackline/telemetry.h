/* The telemetry plugin: an exporter of the runtime's metrics. It only reads snapshots, so a swap
 * resets nothing and several can run at once. */
#ifndef ACKLINE_TELEMETRY_H
#define ACKLINE_TELEMETRY_H

#include "common.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct ackline_series {
  uint32_t struct_size;
  int32_t kind;
  ackline_str name;
  ackline_str help;
  const ackline_label* labels;
  size_t label_count;
  double value; /* a counter's or gauge's; the rest is a latency's */
  uint64_t count;
  double sum_ms;
  /* bound_count + 1 separate counts, not running totals. The last is for what passes every bound.
   */
  const uint64_t* bucket_counts;
  double window_min_ms; /* over the last 60 seconds; NaN when they had no sample */
  double window_max_ms;
} ackline_series;

/* Totals since the runtime started. Series of one name are adjacent. */
typedef struct ackline_snapshot {
  uint32_t struct_size;
  int64_t start_unix_ns;
  int64_t taken_unix_ns;
  const double* bounds_ms; /* inclusive upper bounds, shared by every latency */
  size_t bound_count;
  const ackline_series* series;
  size_t series_count;
  size_t series_stride;
} ackline_snapshot;

typedef struct ackline_telemetry ackline_telemetry;

/* Calls on one exporter never overlap. Any of them may block, so none is on the order path. */
typedef struct ackline_telemetry_api {
  uint32_t struct_size;

  /* Checks the JSON config, with no network. */
  ackline_status (*create)(ackline_str config, const ackline_host* host,
                           ackline_telemetry** telemetry, ackline_error* error);
  /* Stops the exporter first if it is started. */
  void (*destroy)(ackline_telemetry* telemetry);

  /* Begins to listen or to push, on threads of its own. Writes the URL that it serves or pushes
   * to, without credentials. May be called again after stop or a failure. */
  ackline_status (*start)(ackline_telemetry* telemetry, ackline_writer url, ackline_error* error);
  void (*stop)(ackline_telemetry* telemetry);

  /* Writes a fresh snapshot as text for a host's own HTTP server, or returns UNIMPLEMENTED. */
  ackline_status (*render)(ackline_telemetry* telemetry, ackline_writer text, ackline_error* error);
} ackline_telemetry_api;

#ifdef __cplusplus
}
#endif
#endif
