/* The chain plugin: the policy that turns requests and executions into commands and events.
 * It does no I/O and reads no clock. The now_unix_ns that it is given never steps: it is the time
 * of day at the runtime's start, plus the monotonic time since. */
#ifndef ACKLINE_CHAIN_H
#define ACKLINE_CHAIN_H

#include "order.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Where a chain's results go, during the call that causes them. Valid until the chain is
 * destroyed. None of these calls back into the chain. */
typedef struct ackline_chain_sink {
  uint32_t struct_size;
  void* context;
  void (*event)(void* context, const ackline_event* event);
  /* The runtime replies to the command's request once the command completes. */
  void (*command)(void* context, const ackline_command* command);
  /* For a request that no command will answer. */
  void (*reply)(void* context, const ackline_reply* reply);
  /* Anything but OK refuses an exposure that may be refused. */
  ackline_status (*exposure)(void* context, const ackline_exposure* exposure);
  /* The chain's new state, for the journal. */
  void (*changed)(void* context, const ackline_chain_record* record);
} ackline_chain_sink;

/* An unknown selection is refused with UNIMPLEMENTED. */
enum {
  ACKLINE_SELECT_OPEN = 1,    /* open chains, of one account if it is set */
  ACKLINE_SELECT_ONE = 2,     /* by order_id, exchange_order_id or cid, open or lately closed */
  ACKLINE_SELECT_OVERDUE = 3, /* open, with a request unanswered since before_unix_ns */
  ACKLINE_SELECT_ALL = 4      /* the export: the lately closed, oldest first, then the open */
};

typedef struct ackline_chain_query {
  uint32_t struct_size;
  int32_t select;
  ackline_str account; /* needed with cid, which finds open chains only */
  ackline_str order_id;
  ackline_str exchange_order_id;
  uint64_t cid;
  uint8_t has_cid;
  int64_t before_unix_ns;
} ackline_chain_query;

/* What a search said of one order. */
typedef struct ackline_finding {
  uint32_t struct_size;
  uint8_t dry_run;                /* only say whether it would change anything */
  const ackline_execution* order; /* null: a search of every state did not find chain_id */
  ackline_str chain_id;
  /* A request unanswered since before this had no effect, unless the order shows it. */
  int64_t conclusive_unix_ns;
} ackline_finding;

typedef struct ackline_chain ackline_chain;

/* create and destroy may run on a worker. The others run on the owner thread and never block.
 *
 * Since 1.1, INTERNAL from submit, complete, apply_execution, apply_cancel_reject, reconcile or
 * tick means that the chain's state cannot be trusted. The runtime then latches: it refuses places
 * and replaces until a restart, and still passes cancels on. */
typedef struct ackline_chain_api {
  uint32_t struct_size;

  ackline_status (*create)(ackline_str config, const ackline_host* host,
                           const ackline_chain_sink* sink, ackline_chain** chain,
                           ackline_error* error);
  void (*destroy)(ackline_chain* chain);

  /* On failure nothing has changed, and *reject_reason is set if clients have a name for it. */
  ackline_status (*submit)(ackline_chain* chain, const ackline_request* request,
                           int64_t now_unix_ns, int32_t* reject_reason, ackline_error* error);

  /* The return of a command from this chain or one it took over from. command holds kind,
   * chain_id and clord_id. Writes the status of the client's reply to *reply_status. */
  ackline_status (*complete)(ackline_chain* chain, const ackline_command* command,
                             const ackline_completion* completion, int64_t now_unix_ns,
                             ackline_status* reply_status, ackline_error* error);

  /* Both are idempotent. The runtime passes only executions of the host's accounts. */
  ackline_status (*apply_execution)(ackline_chain* chain, const ackline_execution* execution,
                                    int64_t now_unix_ns, ackline_error* error);
  ackline_status (*apply_cancel_reject)(ackline_chain* chain, const ackline_cancel_reject* reject,
                                        int64_t now_unix_ns, ackline_error* error);

  /* Brings a chain up to a finding, never back. Sets *differs if the finding changes the chain. */
  ackline_status (*reconcile)(ackline_chain* chain, const ackline_finding* finding,
                              int64_t now_unix_ns, uint8_t* differs, ackline_error* error);

  /* Called about ten times a second, to retry remembered cancels. */
  ackline_status (*tick)(ackline_chain* chain, int64_t now_unix_ns, ackline_error* error);

  ackline_status (*visit)(ackline_chain* chain, const ackline_chain_query* query,
                          ackline_record_visitor visit, void* context, ackline_error* error);

  /* Takes a record from any chain plugin, so that visit gives it back unchanged. It gives the sink
   * only an exposure that differs from the record's. Refuses one that contradicts itself or a
   * chain already held, and changes nothing then. */
  ackline_status (*import_record)(ackline_chain* chain, const ackline_chain_record* record,
                                  ackline_error* error);

  /* Since 1.1, and may be null. Imports a record that was stored before a restart. Any of its RPCs
   * may have left, so each wait for an answer starts again at now_unix_ns and each version in
   * flight becomes presumed. owner and cancel_wanted are cleared: the runtime cancels those orders.
   * A chain without this function gets the record through import_record, with that done. */
  ackline_status (*restore_record)(ackline_chain* chain, const ackline_chain_record* record,
                                   int64_t now_unix_ns, ackline_error* error);

  /* Since 1.1, and may be null. Forgets the chain of that id, if it is held, and gives the sink
   * nothing. A standby follows the active side by dropping each chain that has changed and
   * restoring it. Without this function it loads every chain as it takes over, which is slower. */
  ackline_status (*drop_record)(ackline_chain* chain, ackline_str chain_id, ackline_error* error);
} ackline_chain_api;

#ifdef __cplusplus
}
#endif
#endif
