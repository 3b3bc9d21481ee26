/* Where an order's time went. A runtime with a journal records the steps of each version there,
 * and these functions of libackline.so read them back. Since ABI 1.1. */
#ifndef ACKLINE_EXPLAIN_H
#define ACKLINE_EXPLAIN_H

#include "runtime.h"

#ifdef __cplusplus
extern "C" {
#endif

/* What a version waited for. Show an unknown one by its number. */
enum {
  ACKLINE_STEP_DISPATCH = 1,          /* from its read until it was sent, or refused unsent */
  ACKLINE_STEP_CALL = 2,              /* for its RPC, while nothing else was awaited */
  ACKLINE_STEP_EXCHANGE = 3,          /* from sent to transact */
  ACKLINE_STEP_FEED = 4,              /* from transact to arrived */
  ACKLINE_STEP_EXCHANGE_AND_FEED = 5, /* from sent to arrived, if transact is not between them */
  ACKLINE_STEP_RECOVERY = 6,          /* for a gap's repair or a search, until answered */
  ACKLINE_STEP_WRITE = 7,             /* from answered to written */
  ACKLINE_STEP_UNANSWERED = 8         /* from its last step to the latest step of any order */
};

/* One version's steps. A time is 0 if the step did not happen, or was not recorded. */
typedef struct ackline_timing {
  uint32_t struct_size;
  int32_t answer; /* the type of the event that answered it, or 0 */
  ackline_str order_id;
  ackline_str chain_id;
  ackline_str feed;         /* the one that brought the answer, or empty */
  uint64_t sequence;        /* of that event */
  int64_t read_unix_ns;     /* the earliest of the request's stamp, receipt and submit */
  int64_t sent_unix_ns;     /* its RPC was started */
  int64_t returned_unix_ns; /* that RPC returned, which is often after the next three */
  int64_t transact_unix_ns; /* of the execution that answered it, by the exchange's clock */
  int64_t arrived_unix_ns;  /* that execution or a cancel reject came from the feed */
  int64_t answered_unix_ns; /* the chain made the event */
  /* From ackline_runtime_written: to the session that asked, or with no stamp to the first. */
  int64_t written_unix_ns;
  int64_t total_ns; /* the sum of its waits */
  int64_t costliest_ns;
  int32_t costliest_step; /* its longest wait, or 0 if none is known */
} ackline_timing;

/* Return 0 to go on. */
typedef int32_t (*ackline_timing_visitor)(void* context, const ackline_timing* timing);

/* Set one of the two. */
typedef struct ackline_explain_query {
  uint32_t struct_size;
  /* The slowest version of each of this many orders, by total_ns, the worst first. It looks at
   * about the latest 100,000 versions. */
  uint32_t slowest;
  /* Any version's id. Gives all the versions of its order, oldest first. */
  ackline_str order_id;
} ackline_explain_query;

/* Passes to visit what the query selects. NOT_FOUND if the journal has no such order, and
 * FAILED_PRECONDITION with no journal. It sees all that happened before the call, if the owner
 * thread polls meanwhile. Thread: any. Blocks. */
ACKLINE_EXPORT ackline_status ackline_runtime_explain(ackline_runtime* runtime,
                                                      const ackline_explain_query* query,
                                                      ackline_timing_visitor visit, void* context,
                                                      ackline_error* error);

/* The same for the journal that options->config names, whose runtime may be stopped, killed or
 * running in another process. The config needs only its "journal" section. It changes no file.
 * Thread: any. Blocks. */
ACKLINE_EXPORT ackline_status ackline_journal_explain(const ackline_runtime_options* options,
                                                      const ackline_explain_query* query,
                                                      ackline_timing_visitor visit, void* context,
                                                      ackline_error* error);

#ifdef __cplusplus
}
#endif
#endif
