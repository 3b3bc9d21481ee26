/* What every Ackline plugin and host shares: errors, strings, host services and the entry point.
 *
 * Rules for the whole ABI:
 * - A struct that begins with struct_size grows only at its end. Whoever allocates it sets
 *   struct_size and zeroes the rest; zero always means "not set". A reader refuses one shorter
 *   than ABI 1.0's, ignores a tail it does not know, and reads a field past struct_size as zero.
 *   Arrays of them carry a stride in bytes.
 * - Other structs are frozen.
 * - Pointer arguments are valid until the call returns, unless a comment gives them longer.
 * - No exception, longjmp or ownership of memory crosses.
 * - *_monotonic_ns is CLOCK_MONOTONIC and *_unix_ns is CLOCK_REALTIME.
 * - *_scaled is the exchange's integer: the value times the symbol's price or quantity scale. */
#ifndef ACKLINE_COMMON_H
#define ACKLINE_COMMON_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Plugins and hosts of one major version work together, whatever their minor versions. */
#define ACKLINE_ABI_MAJOR 1
#define ACKLINE_ABI_MINOR 1

#define ACKLINE_EXPORT __attribute__((visibility("default")))

/* gRPC's numbers and meanings. Read an unknown one as ACKLINE_UNKNOWN. */
typedef int32_t ackline_status;
enum {
  ACKLINE_OK = 0,
  ACKLINE_CANCELLED = 1,
  ACKLINE_UNKNOWN = 2,
  ACKLINE_INVALID_ARGUMENT = 3,
  ACKLINE_DEADLINE_EXCEEDED = 4,
  ACKLINE_NOT_FOUND = 5,
  ACKLINE_ALREADY_EXISTS = 6,
  ACKLINE_PERMISSION_DENIED = 7,
  ACKLINE_RESOURCE_EXHAUSTED = 8,
  ACKLINE_FAILED_PRECONDITION = 9,
  ACKLINE_ABORTED = 10,
  ACKLINE_OUT_OF_RANGE = 11,
  ACKLINE_UNIMPLEMENTED = 12,
  ACKLINE_INTERNAL = 13,
  ACKLINE_UNAVAILABLE = 14,
  ACKLINE_DATA_LOSS = 15,
  ACKLINE_UNAUTHENTICATED = 16
};

/* Text or bytes, with no terminator. data may be null when size is 0. */
typedef struct ackline_str {
  const char* data;
  size_t size;
} ackline_str;

/* Written only when a call fails; the argument may be null. The caller sets struct_size alone, and
 * the callee writes no further than that, ending message with a NUL. */
typedef struct ackline_error {
  uint32_t struct_size;
  ackline_status code;
  char message[4088];
} ackline_error;

/* Takes text or bytes of any length, in one or more pieces, before the call returns. */
typedef struct ackline_writer {
  void* context;
  void (*write)(void* context, ackline_str piece);
} ackline_writer;

typedef struct ackline_time {
  int64_t monotonic_ns;
  int64_t unix_ns;
} ackline_time;

/* Read an unknown level as ACKLINE_LOG_ERROR. */
enum { ACKLINE_LOG_DEBUG = 0, ACKLINE_LOG_INFO = 1, ACKLINE_LOG_WARN = 2, ACKLINE_LOG_ERROR = 3 };

/* Recording adds to a counter, sets a gauge, and gives a latency one sample in milliseconds.
 * The recorder refuses a kind it does not know, and an exporter skips it. */
enum { ACKLINE_METRIC_COUNTER = 1, ACKLINE_METRIC_GAUGE = 2, ACKLINE_METRIC_LATENCY = 3 };

typedef struct ackline_label {
  ackline_str name;
  ackline_str value;
} ackline_label;

/* Names one series. The same name and labels always give the same series. */
typedef struct ackline_metric_desc {
  uint32_t struct_size;
  int32_t kind;
  ackline_str name;
  ackline_str help;
  const ackline_label* labels;
  size_t label_count;
} ackline_metric_desc;

/* Owned by the runtime, and valid for as long as it is. */
typedef struct ackline_metric ackline_metric;

struct ackline_snapshot; /* telemetry.h */
typedef void (*ackline_snapshot_visitor)(void* context, const struct ackline_snapshot* snapshot);

/* What a plugin may ask of its host. Valid until the instance is destroyed, from any thread. */
typedef struct ackline_host {
  uint32_t struct_size;
  void* context;
  /* The folder that relative paths in the config start from. */
  ackline_str base_dir;
  void (*log)(void* context, int32_t level, ackline_str message);
  /* Asks for a poll soon. Never blocks. */
  void (*wake)(void* context);
  /* Takes a lock and allocates: open a series once and keep the handle. */
  ackline_status (*open_metric)(void* context, const ackline_metric_desc* desc,
                                ackline_metric** metric, ackline_error* error);
  /* Takes no lock and allocates nothing. */
  void (*record)(ackline_metric* metric, double value);
  /* Passes every enabled series to visit, before it returns. */
  ackline_status (*snapshot)(void* context, ackline_snapshot_visitor visit, void* visit_context);
} ackline_host;

/* The loader refuses a kind it does not know. */
enum {
  ACKLINE_KIND_FEED = 1,
  ACKLINE_KIND_CHAIN = 2,
  ACKLINE_KIND_TELEMETRY = 3,
  ACKLINE_KIND_ENTRY = 4,  /* since 1.1 */
  ACKLINE_KIND_POLICY = 5, /* since 1.1 */
  ACKLINE_KIND_REPLICA = 6 /* since 1.1 */
};

/* A plugin's description, in static storage. The first three fields stand in every major version.
 */
typedef struct ackline_plugin {
  uint32_t struct_size;
  uint16_t abi_major;
  uint16_t abi_minor;
  int32_t kind;
  const char* name;
  const char* version;
  /* A JSON config that create accepts, for `ackline validate`. Null means {}. */
  const char* example_config;
  /* The table of its kind: ackline_feed_api for a feed, and likewise for the others. */
  const void* api;
} ackline_plugin;

/* The one symbol that a plugin exports. Thread: any. */
ACKLINE_EXPORT const ackline_plugin* ackline_plugin_entry(void);

#ifdef __cplusplus
}
#endif
#endif
