/* The feed plugin: a source of EP3 executions and cancel rejects. */
#ifndef ACKLINE_FEED_H
#define ACKLINE_FEED_H

#include "common.h"

#ifdef __cplusplus
extern "C" {
#endif

/* These numbers are Ackline's; a feed maps EP3's values to them by name. In each set 0 stands for
 * a value with no counterpart here, and a reader takes a number it does not know for 0. An
 * execution of such a type still counts for its quantities and its order's state. */
enum {
  ACKLINE_EXECUTION_NEW = 1,
  ACKLINE_EXECUTION_PARTIAL_FILL = 2,
  ACKLINE_EXECUTION_FILL = 3,
  ACKLINE_EXECUTION_CANCELED = 4,
  ACKLINE_EXECUTION_REPLACE = 5,
  ACKLINE_EXECUTION_REJECTED = 6,
  ACKLINE_EXECUTION_EXPIRED = 7,
  ACKLINE_EXECUTION_DONE_FOR_DAY = 8
};
enum {
  ACKLINE_STATE_PENDING = 1,  /* EP3's PENDING_NEW and PENDING_RISK */
  ACKLINE_STATE_ACCEPTED = 2, /* EP3's NEW, PENDING_REPLACE and PENDING_CANCEL */
  ACKLINE_STATE_PARTIALLY_FILLED = 3,
  ACKLINE_STATE_FILLED = 4,
  ACKLINE_STATE_CANCELED = 5,
  /* From the exchange: still open, on new terms. In an ackline_order: displaced by a replace. */
  ACKLINE_STATE_REPLACED = 6,
  ACKLINE_STATE_REJECTED = 7,
  ACKLINE_STATE_EXPIRED = 8,
  ACKLINE_STATE_DONE_FOR_DAY = 9
};
enum { ACKLINE_SIDE_BUY = 1, ACKLINE_SIDE_SELL = 2 };
enum {
  ACKLINE_TIF_GTC = 1,
  ACKLINE_TIF_IOC = 2,
  ACKLINE_TIF_DAY = 3,
  ACKLINE_TIF_GTT = 4,
  ACKLINE_TIF_FOK = 5
};
/* Why an order, a replace or a cancel was refused. */
enum {
  ACKLINE_REJECT_EXCHANGE_OPTION = 1,
  ACKLINE_REJECT_UNKNOWN_SYMBOL = 2,
  ACKLINE_REJECT_EXCHANGE_CLOSED = 3,
  ACKLINE_REJECT_INCORRECT_QUANTITY = 4,
  ACKLINE_REJECT_INVALID_PRICE_INCREMENT = 5,
  ACKLINE_REJECT_INCORRECT_ORDER_TYPE = 6,
  ACKLINE_REJECT_PRICE_OUT_OF_BOUNDS = 7,
  ACKLINE_REJECT_NO_LIQUIDITY = 8,
  ACKLINE_REJECT_UNKNOWN_ORDER = 9,
  ACKLINE_REJECT_TOO_LATE = 10,
  /* The rest are a gateway's own. */
  ACKLINE_REJECT_INSUFFICIENT_MARGIN = 11,
  ACKLINE_REJECT_MAX_OPEN_ORDERS = 12,
  ACKLINE_REJECT_DUPLICATE_CID = 13,
  ACKLINE_REJECT_ORIGINAL_TERMINATED = 14,
  /* Since 1.1. */
  ACKLINE_REJECT_HALTED = 15, /* by an operator, or the account or symbol is draining */
  ACKLINE_REJECT_POLICY = 16
};

/* The flat view of an ep3.v1beta1.Execution and the order inside it. A search result uses it too,
 * with the order's fields alone and the order's last_transact_time in transact_unix_ns. */
typedef struct ackline_execution {
  uint32_t struct_size;
  int32_t type;
  int32_t order_state;
  int32_t side;
  int32_t time_in_force;
  int32_t reject_reason; /* 0 unless the order is rejected */
  int32_t partition;     /* -1 when the feed cannot tell */
  uint8_t post_only;
  uint8_t aggressor;
  uint8_t block_trade;
  uint8_t unsolicited; /* the exchange gave a reason for cancelling of its own accord */
  ackline_str id;
  ackline_str exchange_order_id;
  ackline_str clord_id;
  ackline_str symbol;
  ackline_str account;
  ackline_str trade_id;
  ackline_str text;
  int64_t price_scaled;
  int64_t order_qty_scaled;
  int64_t cum_qty_scaled;
  int64_t leaves_qty_scaled;
  int64_t avg_price_scaled;
  int64_t last_price_scaled;
  int64_t last_qty_scaled;
  int64_t commission_scaled; /* by both scales; negative is a rebate */
  int64_t transact_unix_ns;
  int64_t create_unix_ns;
  ackline_str native; /* the whole message, in the operator's schema */
} ackline_execution;

typedef struct ackline_cancel_reject {
  uint32_t struct_size;
  int32_t reject_reason;
  uint8_t is_replace;
  ackline_str exchange_order_id;
  ackline_str clord_id;
  ackline_str text;
  ackline_str native;
} ackline_cancel_reject;

/* One or more whole events. The cancel rejects follow the executions. A batch with neither is a
 * heartbeat, or marks progress over records that deliver nothing. */
typedef struct ackline_batch {
  uint32_t struct_size;
  uint8_t present; /* 0: the feed had nothing, and will call wake when it has */
  const ackline_execution* executions;
  size_t execution_count;
  size_t execution_stride;
  const ackline_cancel_reject* cancel_rejects;
  size_t cancel_reject_count;
  size_t cancel_reject_stride;
} ackline_batch;

typedef struct ackline_feed_health {
  uint32_t struct_size;
  /* The source is answering and no partition is stuck. A locally made heartbeat proves neither. */
  uint8_t healthy;
  int64_t silence_ns;      /* since the quietest needed server last answered */
  int64_t lag_records;     /* published and not yet delivered; -1 when the feed cannot tell */
  uint64_t barrier_passed; /* see request_barrier; 0 after start */
  ackline_str detail;      /* why it is unhealthy; valid until the next call on the feed */
  /* Since 1.1. Set while it is unhealthy only for these partitions, and others are delivering.
   * Valid as long as detail. */
  const int32_t* troubled_partitions;
  size_t troubled_partition_count;
} ackline_feed_health;

/* Valid until the feed is destroyed. */
typedef struct ackline_feed_schema {
  uint32_t struct_size;
  ackline_str descriptor_set;     /* a serialized FileDescriptorSet; may be empty */
  ackline_str execution_type;     /* the full name of ackline_execution.native's message */
  ackline_str cancel_reject_type; /* the same for ackline_cancel_reject.native */
  /* Since 1.1. Paths of field numbers, each ended by a 0. The first leads from a native execution
   * to its order. The others lead from an order to each term that a replace would drop, as
   * ackline_command has no place for it: a stop price, for one. */
  const uint32_t* other_terms;
  size_t other_terms_size;
} ackline_feed_schema;

/* Readers ignore a flag they do not know. */
enum {
  /* request_barrier works. Without it the runtime drains the feed for a set time instead. */
  ACKLINE_FEED_HAS_BARRIER = 1,
  /* A token that cannot be served exactly is reported. Without it the runtime checks open orders
   * against a snapshot after each resume. */
  ACKLINE_FEED_RESUMES_EXACTLY = 2
};

typedef struct ackline_feed ackline_feed;

/* Calls on one feed never overlap, though they come from several threads. create, start, stop and
 * destroy run on a worker and may block for a few seconds. The others run on the owner thread and
 * never block. The caller owns each out struct and sets its struct_size. */
typedef struct ackline_feed_api {
  uint32_t struct_size;
  uint32_t flags;

  /* Checks the JSON config and binds the schema, with no network. The runtime adds its own
   * "schema" object to the config when it has one. */
  ackline_status (*create)(ackline_str config, const ackline_host* host, ackline_feed** feed,
                           ackline_error* error);
  /* Stops the feed first if it is started. */
  void (*destroy)(ackline_feed* feed);

  /* Subscribes from token, or from the live edge if it is empty. On success the start is fixed:
   * all that is published from now on will be delivered. May be called again after stop or a
   * failure. Returns FAILED_PRECONDITION for a foreign or unreadable token, before any network use.
   */
  ackline_status (*start)(ackline_feed* feed, ackline_str token, ackline_error* error);
  /* Does nothing to a feed that is not started. */
  void (*stop)(ackline_feed* feed);

  /* Gives the next batch, valid until the next poll or stop. Each symbol's executions come in
   * order. It is called after wake, until nothing is present, and at least every 100 ms.
   * A failure ends the stream, and every later poll repeats it until stop:
   *   OUT_OF_RANGE         history was lost. The token has moved past the gap: resume from it.
   *   DATA_LOSS            a record cannot be read exactly. The token stands before it.
   *   FAILED_PRECONDITION  retrying cannot help. Also the answer of a feed that is not started.
   *   any other            transient: resume from the token. */
  ackline_status (*poll)(ackline_feed* feed, int64_t now_monotonic_ns, ackline_batch* batch,
                         ackline_error* error);

  /* Writes the position just after the last batch given. Works from a successful start until the
   * next, so after stop too. */
  void (*token)(ackline_feed* feed, ackline_writer token);

  ackline_status (*health)(ackline_feed* feed, int64_t now_monotonic_ns,
                           ackline_feed_health* health);

  /* Sets health.barrier_passed to at least barrier, once all that was published before this call
   * has been delivered. Numbers rise, and a later request never holds back an earlier one. */
  void (*request_barrier)(ackline_feed* feed, uint64_t barrier);

  ackline_status (*schema)(ackline_feed* feed, ackline_feed_schema* schema);

  /* After DATA_LOSS and before stop, writes the records at fault as lines for
   * `ackline tail --file`. Writes nothing if it has none. */
  void (*failed_records)(ackline_feed* feed, ackline_writer lines);

  /* Since 1.1, and each may be null. They let two feeds of one bus prove that a swap loses nothing.
   * An array of offsets has one for each partition of the exchange's topic, from partition 0. */

  /* Writes where token stands on the bus: it has delivered all that ends before each offset, and
   * will deliver all that ends at or after it. Returns the number of partitions, and writes nothing
   * if that is over capacity. Returns 0 if it cannot tell. Reads only the token, so it works at any
   * time.
   */
  size_t (*bus_offsets)(ackline_feed* feed, ackline_str token, int64_t* offsets, size_t capacity);
  /* The reverse: writes a token of this feed's that starts at those offsets. */
  void (*token_at)(ackline_feed* feed, const int64_t* offsets, size_t count, ackline_writer token);

  /* Since 1.1, and may be null. A standby calls it now and then, before any start, with the active
   * side's latest token. It does ahead of time what would make a start from there or later slow,
   * and delivers nothing. It runs on a worker and may block, but a takeover waits for it. */
  void (*prepare)(ackline_feed* feed, ackline_str token);
} ackline_feed_api;

#ifdef __cplusplus
}
#endif
#endif
