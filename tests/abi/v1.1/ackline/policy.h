/* The policy plugin: a rule that may refuse a place or a replace before the chain sees it. Several
 * run in order, and the first refusal stands. None ever sees a cancel. Since ABI 1.1. */
#ifndef ACKLINE_POLICY_H
#define ACKLINE_POLICY_H

#include "order.h"

#ifdef __cplusplus
extern "C" {
#endif

/* A place or a replace, with all that a rule needs to judge it. */
typedef struct ackline_proposal {
  uint32_t struct_size;
  int32_t side;
  const ackline_request* request;
  /* Null for a place. For a replace: the whole chain, and its head, which is the newest version
   * that can still trade and the one whose terms the replace inherits. */
  const ackline_chain_record* record;
  const ackline_order* head;
  /* The order's terms if the request is taken. The quantity is the total, fills included. */
  ackline_str symbol;
  int64_t price_scaled;
  int64_t qty_scaled;
  /* From the config's "orders.symbols". 1 where it gives none. */
  int64_t price_scale;
  int64_t quantity_scale;
  /* Of any account, and not a block trade. Unset until a feed has shown one since the start. */
  int64_t last_trade_price_scaled;
  uint8_t has_last_trade;
  int64_t now_monotonic_ns;
} ackline_proposal;

typedef struct ackline_policy ackline_policy;

/* create and destroy may run on a worker, and may block for a few seconds. check runs on the owner
 * thread and never blocks. A new instance takes nothing over from the one that it replaces. */
typedef struct ackline_policy_api {
  uint32_t struct_size;

  /* Checks the JSON config. So that a rule can refuse a misspelt name, the runtime adds "accounts",
   * a list of {"account","id"}, and "symbols", a list of names that is empty if any is allowed. */
  ackline_status (*create)(ackline_str config, const ackline_host* host, ackline_policy** policy,
                           ackline_error* error);
  void (*destroy)(ackline_policy* policy);

  /* OK passes the request on; a later policy or the chain may yet refuse it. These refuse it:
   *   INVALID_ARGUMENT, FAILED_PRECONDITION, OUT_OF_RANGE, PERMISSION_DENIED, RESOURCE_EXHAUSTED
   * The client gets the error's message, and *reject_reason if that is set. Any other status means
   * that the policy has failed: the request is refused as UNAVAILABLE, and the message logged. */
  ackline_status (*check)(ackline_policy* policy, const ackline_proposal* proposal,
                          int32_t* reject_reason, ackline_error* error);
} ackline_policy_api;

#ifdef __cplusplus
}
#endif
#endif
