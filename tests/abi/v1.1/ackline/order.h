/* Requests, commands, events and the chain record: what hosts and chain plugins say of orders.
 *
 * A chain is one order at the exchange. The place and each replace is a version of it, with an
 * order id that the host mints and the exchange echoes as clord_id. The first is the chain's id. */
#ifndef ACKLINE_ORDER_H
#define ACKLINE_ORDER_H

#include "feed.h"

#ifdef __cplusplus
extern "C" {
#endif

/* The longest order id, account, user or tag in a request, in bytes. */
#define ACKLINE_MAX_NAME_SIZE 128

/* Carried from request to command untouched. 0 is the exchange's default. */
enum { ACKLINE_STP_CANCEL_INCOMING = 1, ACKLINE_STP_CANCEL_RESTING, ACKLINE_STP_CANCEL_BOTH };
enum { ACKLINE_REPRICE_REJECT = 1, ACKLINE_REPRICE_BACK_OFF, ACKLINE_REPRICE_JOIN_BEST };

/* When and by which session a request was read. Session 0 means no stamp. */
typedef struct ackline_stamp {
  uint64_t session;
  int64_t read_monotonic_ns;
} ackline_stamp;

/* An unknown kind is refused with UNIMPLEMENTED. */
enum {
  ACKLINE_REQUEST_PLACE = 1,
  ACKLINE_REQUEST_REPLACE = 2,
  ACKLINE_REQUEST_CANCEL = 3,
  /* Every open chain of the account, narrowed by symbol and owner where they are set. The request
   * is remembered, and retried, until the chain ends. */
  ACKLINE_REQUEST_CANCEL_ALL = 4,
  /* Since 1.1, and only from the runtime to a chain: one attempt at one order of a cancel-all. It
   * is a cancel that no replace holds back. A chain that does not know it gets a plain cancel. */
  ACKLINE_REQUEST_STANDING_CANCEL = 5
};

/* The terms that a replace changes; it takes the others from the head. Unknown bits are refused. */
enum {
  ACKLINE_SET_PRICE = 1,
  ACKLINE_SET_QTY = 2,
  ACKLINE_SET_TIME_IN_FORCE = 4,
  ACKLINE_SET_POST_ONLY = 8,
  ACKLINE_SET_REPRICE = 16
};

typedef struct ackline_request {
  uint32_t struct_size;
  int32_t kind;
  uint64_t request_id;   /* the host's, and not 0; the reply repeats it */
  ackline_str account;   /* the exchange's name for it. No other account's chain is found */
  ackline_str user;      /* who placed it */
  ackline_str order_id;  /* place and replace: the new version's id, never used before */
  ackline_str target_id; /* replace and cancel: any version's id. If empty, cid names the chain */
  ackline_str symbol;
  ackline_str tag;
  uint64_t cid;
  /* Place: the connection whose loss cancels the order, or 0. A restart loses every connection. */
  uint64_t owner;
  int64_t price_scaled;
  int64_t qty_scaled; /* the total, fills included */
  int32_t side;
  int32_t time_in_force;
  int32_t self_trade_prevention;
  int32_t reprice;
  uint32_t set;
  uint8_t has_cid;
  uint8_t post_only;
  int64_t received_unix_ns;
  ackline_stamp stamp;
} ackline_request;

/* OK means forwarded; an event gives the outcome. DEADLINE_EXCEEDED means that nobody knows yet
 * whether the exchange has it; an event settles it. Any other status means it had no effect. */
typedef struct ackline_reply {
  uint32_t struct_size;
  ackline_status status;
  uint64_t request_id;
  ackline_str order_id; /* place and replace */
  ackline_str message;
} ackline_reply;

/* A host completes a kind it does not know with UNIMPLEMENTED. */
enum {
  ACKLINE_COMMAND_INSERT = 1,
  ACKLINE_COMMAND_REPLACE = 2,
  ACKLINE_COMMAND_CANCEL = 3,
  /* One page of the open orders of all the host's accounts. Since 1.1 it is narrowed by account
   * where that is set; a host that ignores it only reads more. */
  ACKLINE_COMMAND_SNAPSHOT = 4,
  /* One page of the host's orders in any state, narrowed by exchange_order_id, clord_id,
   * since_unix_ns and until_unix_ns where they are set. */
  ACKLINE_COMMAND_LOOKUP = 5,
  /* Since 1.1. One page of the executions of all the host's accounts, as a feed would give them,
   * whose transact_time is from since_unix_ns to until_unix_ns. Narrowed by exchange_order_id where
   * it is set. Without it a gap's fills are lost, and only their totals are restated. */
  ACKLINE_COMMAND_EXECUTIONS = 6
};

/* One RPC for the host to make, once. A replace restates every term. */
typedef struct ackline_command {
  uint32_t struct_size;
  int32_t kind;
  uint64_t command_id; /* set by the runtime */
  uint64_t request_id; /* whose reply waits for it, or 0 */
  ackline_str chain_id;
  ackline_str clord_id;
  ackline_str exchange_order_id;
  ackline_str account;
  ackline_str user;
  ackline_str symbol;
  int64_t price_scaled;
  int64_t qty_scaled;
  int32_t side;
  int32_t time_in_force;
  int32_t self_trade_prevention;
  int32_t reprice;
  uint8_t post_only;
  int32_t request_kind; /* what it serves; of a cancel-all's commands only the first is stamped */
  ackline_stamp stamp;
  int64_t since_unix_ns; /* orders created at or after */
  ackline_str page_token;
  /* Since 1.1. Inclusive, or 0 for no bound. A host that ignores it only reads more. */
  int64_t until_unix_ns;
} ackline_command;

/* How an RPC returned. CANCELLED, UNKNOWN, DEADLINE_EXCEEDED, INTERNAL, UNAVAILABLE and DATA_LOSS
 * leave its effect unknown, unless not_sent is set; the other failures are refusals. */
typedef struct ackline_completion {
  uint32_t struct_size;
  ackline_status status;
  uint64_t command_id;
  uint8_t not_sent; /* the host is sure that no byte of it left */
  ackline_str message;
  ackline_str exchange_order_id;   /* insert */
  const ackline_execution* orders; /* snapshot and lookup; or the executions */
  size_t order_count;
  size_t order_stride;
  ackline_str next_page_token; /* empty on the last page */
} ackline_completion;

/* One version of a chain, as its client sees it. */
typedef struct ackline_order {
  uint32_t struct_size;
  int32_t state;
  ackline_str order_id;
  ackline_str chain_id;
  ackline_str exchange_order_id;
  ackline_str account;
  ackline_str user; /* empty for an order adopted from the exchange */
  ackline_str symbol;
  ackline_str tag;
  ackline_str text; /* why it was rejected */
  uint64_t cid;
  int64_t price_scaled;
  int64_t qty_scaled;
  int64_t cum_qty_scaled;
  int64_t leaves_qty_scaled; /* 0 in a terminal state */
  int64_t received_unix_ns;
  int32_t side;
  int32_t time_in_force;
  int32_t reprice;
  int32_t reject_reason;
  uint8_t has_cid;
  uint8_t post_only;
} ackline_order;

/* Each version gets one answer: ACCEPTED, REJECTED, REPLACED or REPLACE_REFUSED. A host that does
 * not know a type still takes the order's state and quantities from it. */
enum {
  ACKLINE_EVENT_ACCEPTED = 1,
  ACKLINE_EVENT_FILL = 2, /* the last one leaves the order FILLED */
  ACKLINE_EVENT_CANCELED = 3,
  ACKLINE_EVENT_REPLACED = 4, /* order is the new version, related the one it displaced */
  ACKLINE_EVENT_REJECTED = 5,
  ACKLINE_EVENT_EXPIRED = 6,
  ACKLINE_EVENT_DONE_FOR_DAY = 7,
  ACKLINE_EVENT_CANCEL_REFUSED = 8,  /* order is the version that stands */
  ACKLINE_EVENT_REPLACE_REFUSED = 9, /* order is the version that stands, related the refused */
  /* The order's filled total is not what the fills so far add up to: some were lost in a gap, or
   * the exchange took a trade back. Only the totals are known. */
  ACKLINE_EVENT_RESTATED = 10,
  /* Since 1.1, and only in a replay: what the host gave to ackline_runtime_note, in text. Its order
   * has only the account set. */
  ACKLINE_EVENT_NOTE = 11
};

/* Since 1.1. All that ackline_runtime_written needs of an event. It holds no pointer, so a host
 * can queue a copy beside the event's bytes. For a refusal of its own, a host may make one with
 * only type and stamp set. */
typedef struct ackline_trace {
  int32_t type;
  int32_t state; /* of the event's order */
  ackline_stamp stamp;
  int64_t arrival_monotonic_ns;
  uint64_t sequence;
} ackline_trace;

typedef struct ackline_event {
  uint32_t struct_size;
  int32_t type;
  /* The execution's id, or one derived from the order's. An event repeated after a crash has the
   * same id. */
  ackline_str id;
  const ackline_order* order;
  const ackline_order* related;
  ackline_str trade_id;
  ackline_str text;
  int64_t last_price_scaled;
  int64_t last_qty_scaled;
  int64_t commission_scaled;
  int64_t event_unix_ns;
  int32_t reject_reason;
  uint8_t aggressor;
  uint8_t unsolicited;
  /* The request that this answers: a cancel on CANCELED, otherwise a place or replace. */
  ackline_stamp stamp;
  /* Set by the runtime. The arrival is the feed batch's, or 0 if none caused the event. */
  int64_t arrival_monotonic_ns;
  uint64_t sequence;
  /* Since 1.1. Set by the runtime. */
  ackline_trace trace;
  uint8_t follows_end; /* it rejects a replace, and an event has just told of the order's end */
} ackline_event;

/* What a chain can still trade. It takes the place of the chain's last exposure; a quantity of 0
 * releases it. */
typedef struct ackline_exposure {
  uint32_t struct_size;
  int32_t side;
  /* A request wants to raise it, and the host may refuse. Otherwise it is a fact. */
  uint8_t may_refuse;
  ackline_str chain_id;
  ackline_str account;
  ackline_str symbol;
  int64_t price_scaled;
  int64_t qty_scaled;
} ackline_exposure;

/* An import refuses a status or a send state that it does not know. */
enum {
  ACKLINE_VERSION_IN_FLIGHT = 1,
  ACKLINE_VERSION_LIVE = 2,
  ACKLINE_VERSION_SUPERSEDED = 3,
  ACKLINE_VERSION_REJECTED = 4,
  ACKLINE_VERSION_TERMINAL = 5 /* it was live when the chain ended */
};
enum {
  ACKLINE_SEND_DONE = 0, /* its RPC is over, whatever came of it */
  ACKLINE_SEND_QUEUED = 1,
  ACKLINE_SEND_OUTSTANDING = 2
};

typedef struct ackline_version {
  uint32_t struct_size;
  int32_t status;
  ackline_str order_id;
  int64_t price_scaled;
  int64_t qty_scaled;
  int64_t received_unix_ns;
  int64_t sent_unix_ns; /* when its RPC left, then when it returned */
  uint64_t request_id;
  ackline_stamp stamp;
  int32_t send_state;
  int32_t time_in_force;
  int32_t reprice;
  int32_t reject_reason;
  uint8_t post_only;
  uint8_t presumed; /* its status is inferred, so an execution may yet change it */
} ackline_version;

/* A whole chain: the journal, export, import and queries all use it. */
typedef struct ackline_chain_record {
  uint32_t struct_size;
  int32_t state; /* PENDING, ACCEPTED and PARTIALLY_FILLED are open */
  ackline_str chain_id;
  ackline_str exchange_order_id;
  ackline_str account;
  ackline_str user;
  ackline_str symbol;
  ackline_str tag;
  ackline_str text; /* why the place was rejected */
  /* Oldest first. Only the latest few that are settled are kept. */
  const ackline_version* versions;
  size_t version_count;
  size_t version_stride;
  uint64_t cid;
  uint64_t owner;
  int64_t cum_qty_scaled;
  int64_t announced_qty_scaled;  /* cum_qty as of the last FILL event */
  int64_t transact_unix_ns;      /* of the exchange's latest report on it */
  int64_t exposure_price_scaled; /* as last reported to the host */
  int64_t exposure_qty_scaled;
  int64_t cancel_sent_unix_ns; /* 0 unless a cancel awaits its answer */
  ackline_stamp cancel_stamp;
  uint32_t cancel_count; /* numbers the cancels' clord ids */
  int32_t side;
  int32_t self_trade_prevention;
  uint8_t has_cid;
  uint8_t cancel_wanted; /* by a cancel-all */
  uint8_t missing;       /* once accepted, yet no search finds it */
} ackline_chain_record;

/* Return 0 to go on. */
typedef int32_t (*ackline_record_visitor)(void* context, const ackline_chain_record* record);

#ifdef __cplusplus
}
#endif
#endif
