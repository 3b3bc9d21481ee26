/* The entry plugin: it makes the runtime's calls to the exchange, in place of the host's
 * on_command. Since ABI 1.1. */
#ifndef ACKLINE_ENTRY_H
#define ACKLINE_ENTRY_H

#include "order.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct ackline_entry_health {
  uint32_t struct_size;
  /* A command sent now can be expected to reach the exchange. 0 until the first connection is made.
   * A reconnect that takes only a moment need not clear it. */
  uint8_t connected;
} ackline_entry_health;

/* The completion is valid until this returns. */
typedef void (*ackline_completion_visitor)(void* context, const ackline_completion* completion);

typedef struct ackline_entry ackline_entry;

/* Calls on one instance never overlap, though they come from several threads. create, start and
 * destroy may run on a worker, and may block for a few seconds. The others run on the owner thread
 * and never block. */
typedef struct ackline_entry_api {
  uint32_t struct_size;

  /* Checks the JSON config, with no network. The runtime adds "accounts", the list of the host's
   * accounts at the exchange, and its own "schema" object when it has one. */
  ackline_status (*create)(ackline_str config, const ackline_host* host, ackline_entry** entry,
                           ackline_error* error);
  /* Abandons the calls that are under way. Nothing is sent after it returns. */
  void (*destroy)(ackline_entry* entry);

  /* Begins to connect, and keeps reconnecting until destroy. It does not wait for the connection:
   * health reports that. Called once, before the functions below. */
  ackline_status (*start)(ackline_entry* entry, ackline_error* error);

  /* Starts the command's call, with a deadline. The exchange must never act on it twice.
   * OK promises exactly one completion from poll, also when the call cannot be made: that one has
   * not_sent set, and UNIMPLEMENTED for a kind of command that the plugin does not know.
   * After any other status there is no completion, and the runtime treats the call as one that
   * may have reached the exchange. */
  ackline_status (*send)(ackline_entry* entry, const ackline_command* command,
                         ackline_error* error);

  /* Passes the completions that are ready to visit, at most max_completions of them. The plugin
   * calls wake when one becomes ready, and when it leaves some for the next poll. visit does not
   * call the plugin. After a failure the runtime stops using the instance. */
  ackline_status (*poll)(ackline_entry* entry, uint32_t max_completions,
                         ackline_completion_visitor visit, void* context, ackline_error* error);

  /* Called at least ten times a second, and whenever the host asks for the runtime's health. */
  ackline_status (*health)(ackline_entry* entry, ackline_entry_health* health);
} ackline_entry_api;

#ifdef __cplusplus
}
#endif
#endif
