/* libackline.so: what a host calls. It loads the plugins, supervises the feeds and keeps the
 * journal.
 *
 * The host calls from one thread at a time, not always the same one: the owner thread. Those calls
 * never block. A function that may be called from any thread, or that blocks, says so. */
#ifndef ACKLINE_RUNTIME_H
#define ACKLINE_RUNTIME_H

#include "chain.h"
#include "entry.h"
#include "policy.h"
#include "replica.h"
#include "telemetry.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct ackline_runtime ackline_runtime;

/* Since 1.1. Where read_config puts what it has read. Valid until that returns. */
typedef struct ackline_config_sink {
  uint32_t struct_size;
  void* context;
  /* The runtime's config, in one or more pieces. */
  void (*write)(void* context, ackline_str piece);
  /* For each of the host's own settings that differs from what is running: a few words that name
   * it, with no secret. If one needs a restart, a reload is refused. */
  void (*changed)(void* context, ackline_str what, uint8_t needs_restart);
} ackline_config_sink;

/* Since 1.1. Read an unknown role as STANDBY. docs/embedding.md says what a host does in each. */
enum {
  ACKLINE_ROLE_ACTIVE = 1,
  ACKLINE_ROLE_STANDBY = 2, /* it takes no request and sends nothing */
  /* The same, while another process has its journal. That one has its ports too. */
  ACKLINE_ROLE_LOCAL_STANDBY = 3,
  ACKLINE_ROLE_HANDED_OVER = 4 /* a standby has taken over, as was asked; destroy the runtime */
};

/* Callbacks run on the owner thread, inside a call to the runtime. Their arguments are valid until
 * they return. They must not block, and may call only ackline_metric_record,
 * ackline_record_order and ackline_runtime_written: any other call is refused. Each may be null,
 * but a host with a chain needs on_command or an entry plugin. */
typedef struct ackline_runtime_options {
  uint32_t struct_size;
  void* context;
  ackline_str config;   /* JSON; see docs/configuration.md */
  ackline_str base_dir; /* where its relative paths start; empty for the working directory */
  ackline_str cursor;   /* with no journal: where to resume; empty for the live edge */
  /* The host will call ackline_runtime_confirm. Until it does, a restart repeats what it got. */
  uint8_t confirms;

  /* Thread: any, several at once. */
  void (*log)(void* context, int32_t level, ackline_str message);
  /* The host's clocks. Null for the system's. */
  ackline_time (*now)(void* context);

  /* Executions of every account, each once and in its symbol's order, and heartbeats. */
  void (*on_batch)(void* context, const ackline_batch* batch, uint64_t sequence);
  /* Executions may have been lost. With a chain, the runtime resyncs by itself. */
  void (*on_gap)(void* context, ackline_str cause);

  void (*on_event)(void* context, const ackline_event* event);
  void (*on_reply)(void* context, const ackline_reply* reply);
  /* The host starts the RPC, with a deadline, and later calls ackline_runtime_complete once.
   * Never called when the config names an "entry" plugin: the runtime then makes the RPCs itself.
   */
  void (*on_command)(void* context, const ackline_command* command);
  /* Anything but OK refuses an exposure that may be refused. A restart reports each open chain's
   * again, during ackline_runtime_create. */
  ackline_status (*on_exposure)(void* context, const ackline_exposure* exposure);

  /* JSON about a control request: progress, and last of all the result, with done set. */
  void (*on_control)(void* context, uint64_t control_id, ackline_str json, uint8_t done);

  /* Since 1.1. Reads the config as it now stands, for a reload or a swap. It checks the host's own
   * settings and keeps them aside, unapplied. If it is null, a reload is refused and a swap uses
   * the config of the start. Thread: a worker, never two at once or during on_reload. May block. */
  ackline_status (*read_config)(void* context, const ackline_config_sink* sink,
                                ackline_error* error);
  /* The config that was last read has passed every check, and the runtime's settings have just
   * changed. The host applies its own here, so that no request meets half of each. */
  void (*on_reload)(void* context);

  /* While another side is active, stand by and take over from it. It needs a journal. */
  uint8_t standby;
  /* The role has changed since ackline_runtime_create, and no other callback follows in this poll.
   * Out of ACTIVE, the host drops its clients and cancels nothing; no request that is outstanding
   * gets its reply. on_exposure goes on in every role, so a standby's margin is warm too. */
  void (*on_role)(void* context, int32_t role);
} ackline_runtime_options;

/* The release, such as "0.1.0", in static storage. Thread: any. */
ACKLINE_EXPORT const char* ackline_version_string(void);

/* Loads the plugins, opens the journal, restores its chains and starts the exporters. Feeds connect
 * in the background, once the host polls. Blocks. INVALID_ARGUMENT means a bad config. Without
 * standby, it fails if another side is active. */
ACKLINE_EXPORT ackline_status ackline_runtime_create(const ackline_runtime_options* options,
                                                     ackline_runtime** runtime,
                                                     ackline_error* error);

/* Commits the journal and stops the plugins. Blocks. No other call may be under way, and only log
 * is called back. */
ACKLINE_EXPORT void ackline_runtime_destroy(ackline_runtime* runtime);

/* Checks the config and every plugin that it names, with no network and no journal. Writes
 * {"plugins":[{"name","version","kind","schema_sha256"}]}. Thread: any. Blocks. */
ACKLINE_EXPORT ackline_status ackline_runtime_check(const ackline_runtime_options* options,
                                                    ackline_writer json, ackline_error* error);

/* Poll whenever this is readable. It signals afresh while work remains, so it suits level- and
 * edge-triggered waits alike. The runtime reads and closes it. Thread: any. */
ACKLINE_EXPORT int ackline_runtime_fd(const ackline_runtime* runtime);

/* Does the work that is due, taking at most max_batches from each feed. A feed's failure is not
 * poll's: see ackline_runtime_health. While the role is not ACTIVE it may block, to load plugins or
 * to close the journal, and it fails if a takeover does. */
ACKLINE_EXPORT ackline_status ackline_runtime_poll(ackline_runtime* runtime, uint32_t max_batches,
                                                   ackline_error* error);

typedef struct ackline_health {
  uint32_t struct_size;
  uint8_t feed_healthy; /* a feed that delivers is in contact with its source */
  /* The same with no chain. With one, places and replaces are taken, though since 1.1 perhaps not
   * for a symbol whose partition is in trouble, or an account that has just been added. */
  uint8_t ready;
  /* Not OK when no feed can deliver, or the chain or the entry plugin cannot be trusted, until an
   * operator acts. */
  ackline_status latch;
  /* Why it is not ready, for operators: it can name any firm's orders. Valid until the next call.
   */
  ackline_str detail;
  /* Since 1.1. */
  ackline_str summary; /* the same, fit for clients */
  /* Orders that a cancel-all has named and that have not ended. Keep polling until it is 0 before
   * ackline_runtime_destroy, or they may stay live until the next start. */
  uint64_t cancels_standing;
  uint64_t sequence; /* the latest that was given, in this run or an earlier one */
  int32_t role;
  /* Those that could take over now. A standby counts only itself. */
  uint32_t warm_standbys;
  int64_t standby_lag_ms; /* of the one that is least behind; 0 with none */
  /* It is active, and no other side can be: any lease is still good. Send clients here even while
   * it is not ready, so that they can cancel. */
  uint8_t sole_active;
} ackline_health;

ACKLINE_EXPORT ackline_status ackline_runtime_health(ackline_runtime* runtime,
                                                     ackline_health* health);

/* Writes the position after all that on_batch has been given. Store it with those executions, in
 * one transaction. With one feed and no recent swap it is that feed's own token. */
ACKLINE_EXPORT ackline_status ackline_runtime_cursor(ackline_runtime* runtime,
                                                     ackline_writer cursor, ackline_error* error);

/* Says that the host has safely stored every event and batch up to sequence. */
ACKLINE_EXPORT ackline_status ackline_runtime_confirm(ackline_runtime* runtime, uint64_t sequence,
                                                      ackline_error* error);

/* OK promises exactly one on_reply, perhaps before this returns. Otherwise there is none:
 *   INVALID_ARGUMENT, ALREADY_EXISTS, FAILED_PRECONDITION   refused; a policy has more codes
 *   NOT_FOUND           the account has no such open order
 *   ABORTED             too early; try again
 *   RESOURCE_EXHAUSTED  too many replaces stacked, or commands waiting
 *   UNAVAILABLE         not ready; cancels get this only from a standby, or as a handover ends
 * A place refused for its terms, cid, margin, the limit on open orders, a policy or a halt also
 * gives a REJECTED event, before this returns. A place or replace that misses its deadline, or that
 * a cancel or a halt overtakes, is never sent: its reply and its event say so. */
ACKLINE_EXPORT ackline_status ackline_runtime_submit(ackline_runtime* runtime,
                                                     const ackline_request* request,
                                                     ackline_error* error);

/* Reports how an RPC from on_command returned. FAILED_PRECONDITION with an entry plugin. */
ACKLINE_EXPORT ackline_status ackline_runtime_complete(ackline_runtime* runtime,
                                                       const ackline_completion* completion,
                                                       ackline_error* error);

/* Since 1.1. Says that the last byte of an event was written to a client's session, or with a time
 * of 0 that it never will be. Call it for each session that the event is for, and for the one in
 * the event's stamp even if that has closed. A host with no sessions passes 0. It records the
 * latencies that end at the write. Takes no lock and allocates nothing. Thread: any. */
ACKLINE_EXPORT void ackline_runtime_written(ackline_runtime* runtime, const ackline_trace* trace,
                                            uint64_t session, int64_t written_monotonic_ns);

/* Passes the chains that the query selects to visit. Finding none is OK. */
ACKLINE_EXPORT ackline_status ackline_runtime_visit_chains(ackline_runtime* runtime,
                                                           const ackline_chain_query* query,
                                                           ackline_record_visitor visit,
                                                           void* context, ackline_error* error);

/* Since 1.1. */
typedef struct ackline_open_orders_query {
  uint32_t struct_size;
  uint8_t newest_first; /* by the received_unix_ns of the version that stands */
  ackline_str account;
  ackline_str symbol; /* empty for all */
  uint64_t offset;
  uint64_t limit; /* 0 for all */
} ackline_open_orders_query;

/* Since 1.1. Passes to visit one page of an account's open chains, at a cost that follows the page
 * and not the account. *total, if not null, gets the count before offset and limit. */
ACKLINE_EXPORT ackline_status ackline_runtime_open_orders(ackline_runtime* runtime,
                                                          const ackline_open_orders_query* query,
                                                          ackline_record_visitor visit,
                                                          void* context, uint64_t* total,
                                                          ackline_error* error);

/* Adds an open order that the host had before Ackline. */
ACKLINE_EXPORT ackline_status ackline_runtime_seed(ackline_runtime* runtime,
                                                   const ackline_chain_record* record,
                                                   ackline_error* error);

/* Fills *order with the version named order_id, or if that is empty with the one that stands: the
 * live one, else the place. Its strings are the record's. Thread: any. */
ACKLINE_EXPORT ackline_status ackline_record_order(const ackline_chain_record* record,
                                                   ackline_str order_id, ackline_order* order);

/* An unknown selection is refused with UNIMPLEMENTED. */
enum {
  ACKLINE_HISTORY_ORDERS = 1, /* each answered version's latest state, by received_unix_ns */
  ACKLINE_HISTORY_FILLS = 2,  /* FILL events, by sequence */
  /* Since 1.1. FILL events by event_unix_ns, which since_unix_ns and until_unix_ns then bound. */
  ACKLINE_HISTORY_FILLS_BY_TIME = 3
};

/* Every filter but account may be left unset. */
typedef struct ackline_history_query {
  uint32_t struct_size;
  int32_t select;
  ackline_str account;
  ackline_str symbol;
  const ackline_str* order_ids; /* at most 1000 */
  size_t order_id_count;
  uint64_t cid;
  uint8_t has_cid;
  uint8_t newest_first;
  uint32_t states;       /* bit N selects state N */
  int64_t since_unix_ns; /* of the order's receipt, inclusive */
  int64_t until_unix_ns; /* exclusive */
  uint64_t offset;
  uint64_t limit;
} ackline_history_query;

/* For ACKLINE_HISTORY_ORDERS only event->order is set. Return 0 to go on. */
typedef int32_t (*ackline_event_visitor)(void* context, const ackline_event* event);

/* Reads the journal, once all that was given to on_event is in it. *total, if not null, gets the
 * count before offset and limit, which stops at two million. FAILED_PRECONDITION with no journal;
 * RESOURCE_EXHAUSTED if it would have to pass over millions of rows, as with a huge offset.
 * Thread: any but the owner. Blocks. */
ACKLINE_EXPORT ackline_status ackline_runtime_history(ackline_runtime* runtime,
                                                      const ackline_history_query* query,
                                                      ackline_event_visitor visit, void* context,
                                                      uint64_t* total, ackline_error* error);

/* Since 1.1. Gives a sequence to a message of the host's own for the account's clients, such as a
 * refusal, and journals it so that a replay has it in its place. At most 8,192 bytes. UNAVAILABLE
 * while the journal is behind or cannot write, as orders' changes come first. */
ACKLINE_EXPORT ackline_status ackline_runtime_note(ackline_runtime* runtime, ackline_str account,
                                                   ackline_str bytes, uint64_t* sequence,
                                                   ackline_error* error);

/* Since 1.1. */
typedef struct ackline_replay_query {
  uint32_t struct_size;
  ackline_str account;
  uint64_t after_sequence;
  uint64_t limit; /* 0 for all */
} ackline_replay_query;

/* Since 1.1. Passes the account's events and notes after that sequence to visit, in order. Short of
 * the limit, that is all that the host had been given when it called. OUT_OF_RANGE if retention has
 * dropped one of them, or this journal never reached that sequence. FAILED_PRECONDITION with no
 * journal. Thread: any but the owner. Blocks. */
ACKLINE_EXPORT ackline_status ackline_runtime_replay(ackline_runtime* runtime,
                                                     const ackline_replay_query* query,
                                                     ackline_event_visitor visit, void* context,
                                                     ackline_error* error);

/* Starts a swap, a reload, a halt or another operation; on_control reports how it goes. A halt is
 * in force when this returns. The request is the JSON that the control socket takes: see
 * docs/control.md. */
ACKLINE_EXPORT ackline_status ackline_runtime_control(ackline_runtime* runtime, uint64_t control_id,
                                                      ackline_str json, ackline_error* error);

/* Writes plugins, roles, lag, latches, parity and open chains as JSON. */
ACKLINE_EXPORT ackline_status ackline_runtime_status(ackline_runtime* runtime, ackline_writer json,
                                                     ackline_error* error);

/* Takes a lock and allocates: open a series once and keep the handle. Thread: any. */
ACKLINE_EXPORT ackline_status ackline_metric_open(ackline_runtime* runtime,
                                                  const ackline_metric_desc* desc,
                                                  ackline_metric** metric, ackline_error* error);

/* Takes no lock and allocates nothing. Thread: any. */
ACKLINE_EXPORT void ackline_metric_record(ackline_metric* metric, double value);

/* Turns every series of that name off or on, those opened later too. Thread: any. */
ACKLINE_EXPORT ackline_status ackline_metric_enable(ackline_runtime* runtime, ackline_str name,
                                                    uint8_t enabled);

/* Passes every enabled series to visit. Thread: any. */
ACKLINE_EXPORT ackline_status ackline_metrics_snapshot(ackline_runtime* runtime,
                                                       ackline_snapshot_visitor visit,
                                                       void* context);

/* Writes the text of the first running exporter that has one. Thread: any. Blocks. */
ACKLINE_EXPORT ackline_status ackline_metrics_render(ackline_runtime* runtime, ackline_writer text,
                                                     ackline_error* error);

#ifdef __cplusplus
}
#endif
#endif
