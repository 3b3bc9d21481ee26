/* The replica plugin: a store that an active side and its standbys share. Since ABI 1.1.
 *
 * It holds a head and two streams of entries, and reads none of their bytes. Every write is a
 * compare-and-set on the head, so of two writers only one can go on. The runtime builds the lease
 * and the fencing on that; docs/replica.md says how. */
#ifndef ACKLINE_REPLICA_H
#define ACKLINE_REPLICA_H

#include "common.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Before the first write both numbers are 0, and the manifest is empty. */
typedef struct ackline_replica_head {
  uint32_t struct_size;
  uint64_t epoch;
  uint64_t revision; /* counts the writes */
  ackline_str manifest;
  ackline_str name; /* of the deployment, as the plugin's config gives it */
} ackline_replica_head;

/* All of it happens, or none. */
typedef struct ackline_replica_write {
  uint32_t struct_size;
  /* Unless the head has just these, the write fails with ABORTED. */
  uint64_t after_epoch;
  uint64_t after_revision;
  uint64_t epoch;       /* the head's from now on; its revision rises by 1 */
  ackline_str manifest; /* JSON in UTF-8; empty keeps the one that is there */
  /* Each that is not empty becomes an entry of its stream, under the new revision. */
  ackline_str log;
  ackline_str snapshot;
  /* Drops both streams' entries from the first revision up to, but not including, the second. */
  uint64_t drop_from_revision;
  uint64_t drop_before_revision;
} ackline_replica_write;

/* An unknown stream has no entries. */
enum { ACKLINE_STREAM_LOG = 1, ACKLINE_STREAM_SNAPSHOT = 2 };

typedef struct ackline_replica_query {
  uint32_t struct_size;
  int32_t stream;
  uint64_t after_revision;
  uint64_t limit; /* of entries; 0 reads the head alone */
} ackline_replica_query;

/* The bytes are valid until it returns. */
typedef void (*ackline_bytes_visitor)(void* context, uint64_t revision, ackline_str bytes);

typedef struct ackline_replica ackline_replica;

/* Calls on one instance never overlap, though they come from several threads. They run on workers,
 * and block until the store answers or a deadline of a few seconds passes. Each connects if it has
 * to. FAILED_PRECONDITION means a store of a newer format, which is left as it is. */
typedef struct ackline_replica_api {
  uint32_t struct_size;

  /* Checks the JSON config, with no network. */
  ackline_status (*create)(ackline_str config, const ackline_host* host, ackline_replica** replica,
                           ackline_error* error);
  void (*destroy)(ackline_replica* replica);

  /* Fills *head, whose strings last until the next call, and passes the stream's entries to visit
   * in order. Both are of one moment. It changes nothing, not even in a store that is empty. */
  ackline_status (*read)(ackline_replica* replica, const ackline_replica_query* query,
                         ackline_replica_head* head, ackline_bytes_visitor visit, void* context,
                         ackline_error* error);

  /* OK means that it would outlast a crash of the store, and ABORTED that it did not happen. After
   * any other status it may have happened, or may yet. */
  ackline_status (*write)(ackline_replica* replica, const ackline_replica_write* write,
                          ackline_error* error);

  /* Keeps a standby's report under its id, or drops it if the report is empty. Then passes to visit
   * each report that was made in the last within_ms, with a revision of 0. Reports are JSON in
   * UTF-8, and need not outlast a crash. */
  ackline_status (*meet)(ackline_replica* replica, ackline_str id, ackline_str report,
                         uint32_t within_ms, ackline_bytes_visitor visit, void* context,
                         ackline_error* error);
} ackline_replica_api;

#ifdef __cplusplus
}
#endif
#endif
