/* Wraps the sound plugin at $WRAPPED_PLUGIN and gives it the one defect named in $PLUGIN_DEFECT. */
#include <ackline/chain.h>
#include <ackline/entry.h>
#include <ackline/replica.h>
#include <ackline/telemetry.h>
#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const ackline_feed_api* feed;
static const ackline_chain_api* chain;
static const ackline_telemetry_api* exporter;
static const ackline_entry_api* order_entry;
static const ackline_replica_api* replica;
static const ackline_str no_keys = {"{}", 2}, no_token = {"", 0};

static int has(const char* defect) {
  const char* chosen = getenv("PLUGIN_DEFECT");
  return chosen && strcmp(chosen, defect) == 0;
}

static ackline_status chain_create(ackline_str config, const ackline_host* host,
                                   const ackline_chain_sink* sink, ackline_chain** out,
                                   ackline_error* error) {
  if (has("crashes")) raise(SIGSEGV);
  if (has("prints")) puts("hello");
  if (has("ignores_config")) config = no_keys;
  if (has("wants_a_nul") && strlen(config.data) != config.size) return ACKLINE_INTERNAL;
  if (has("wants_its_own_size") && host->struct_size != sizeof *host) host = NULL;
  const ackline_status status = chain->create(config, host, sink, out, error);
  if (status == ACKLINE_OK) return status;
  if (has("exits")) exit(0);
  if (has("overruns_error") && error) error->message[sizeof error->message - 1] = '\0';
  if (has("mute") && error) error->message[0] = '\0';
  return status;
}

static ackline_status chain_submit(ackline_chain* self, const ackline_request* request, int64_t now,
                                   int32_t* reason, ackline_error* error) {
  if (!has("trusts_size")) return chain->submit(self, request, now, reason, error);
  ackline_request copy = *request;
  copy.struct_size = sizeof copy;
  return chain->submit(self, &copy, now, reason, error);
}

static ackline_status chain_apply(ackline_chain* self, const ackline_execution* execution,
                                  int64_t now, ackline_error* error) {
  if (has("drops_fills") && execution->type == ACKLINE_EXECUTION_PARTIAL_FILL) return ACKLINE_OK;
  return chain->apply_execution(self, execution, now, error);
}

static ackline_status chain_import(ackline_chain* self, const ackline_chain_record* record,
                                   ackline_error* error) {
  if (record->struct_size < sizeof *record) return chain->import_record(self, record, error);
  ackline_chain_record copy = *record;
  copy.struct_size = sizeof copy;
  if (has("loses_stamps")) copy.cancel_stamp.session = 0;
  const ackline_status status = chain->import_record(self, &copy, error);
  return has("takes_junk_state") ? ACKLINE_OK : status;
}

static ackline_status chain_restore(ackline_chain* self, const ackline_chain_record* record,
                                    int64_t now, ackline_error* error) {
  if (has("restores_unchanged")) return chain->import_record(self, record, error);
  if (has("forgets_at_restart")) return ACKLINE_OK;
  return chain->restore_record(self, record, now, error);
}

static ackline_status chain_drop(ackline_chain* self, ackline_str chain_id, ackline_error* error) {
  return has("never_drops") ? ACKLINE_OK : chain->drop_record(self, chain_id, error);
}

static ackline_status replica_write(ackline_replica* self, const ackline_replica_write* write,
                                    ackline_error* error) {
  const ackline_status status = replica->write(self, write, error);
  return has("hides_conflicts") && status == ACKLINE_ABORTED ? ACKLINE_OK : status;
}

/* Each check has a process of its own, and uses one feed at a time. */
static int feed_starts, feed_resumed, batches_since_start;
static char earlier_token[4096];
static size_t earlier_token_size;

static ackline_status feed_start(ackline_feed* self, ackline_str token, ackline_error* error) {
  ackline_status status = feed->start(self, token, error);
  if (status == ACKLINE_OK && has("ignores_token")) status = feed->start(self, no_token, error);
  feed_starts += status == ACKLINE_OK;
  feed_resumed = token.size > 0;
  batches_since_start = 0;
  return has("takes_junk_tokens") && token.size > 0 ? ACKLINE_OK : status;
}

static void keep_token(void* context, ackline_str bytes) {
  memcpy((char*)context + earlier_token_size, bytes.data, bytes.size);
  earlier_token_size += bytes.size;
}

static void feed_token(ackline_feed* self, ackline_writer token) {
  if (has("resumes_early") && batches_since_start > 0) {
    token.write(token.context, (ackline_str){earlier_token, earlier_token_size});
  } else {
    feed->token(self, token);
  }
}

static void damage_executions(ackline_batch* batch) {
  static ackline_execution copies[16];
  const size_t count = batch->execution_count;
  if (count == 0 || count >= sizeof copies / sizeof *copies) return;
  memcpy(copies, batch->executions, count * sizeof *copies);
  batch->executions = copies;
  if (has("drops_first") && batches_since_start == 1) batch->execution_count = 0;
  if (has("resumes_late") && batches_since_start == 1 && feed_resumed) batch->execution_count = 0;
  ackline_execution* last = &copies[count - 1];
  if (last->type != ACKLINE_EXECUTION_FILL) return;
  if (has("drops_last")) --batch->execution_count;
  if (has("repeats")) copies[batch->execution_count++] = *last;
  if (has("invents")) last->id = no_keys;
  if (has("wrong_price")) ++last->last_price_scaled;
  if (has("wrong_account")) last->account = no_keys;
  if (has("wrong_partition")) last->partition = 99;
  if (has("wrong_native")) last->native = copies[0].native;
  if (has("no_native")) last->native = no_token;
  if (has("reorders")) {
    const ackline_execution first = copies[0];
    copies[0] = *last;
    *last = first;
  }
}

static void damage_rejects(ackline_batch* batch) {
  static ackline_cancel_reject copies[2];
  if (batch->cancel_reject_count != 1) return;
  copies[0] = copies[1] = batch->cancel_rejects[0];
  batch->cancel_rejects = copies;
  if (has("drops_rejects")) batch->cancel_reject_count = 0;
  if (has("restarts_late") && feed_starts > 1) batch->cancel_reject_count = 0;
  if (has("repeats_rejects")) batch->cancel_reject_count = 2;
  if (has("wrong_reject")) copies[0].is_replace ^= 1;
}

static ackline_status feed_poll(ackline_feed* self, int64_t now, ackline_batch* batch,
                                ackline_error* error) {
  static char token[sizeof earlier_token];
  const size_t kept_size = earlier_token_size;
  earlier_token_size = 0;
  feed->token(self, (ackline_writer){token, keep_token});
  const ackline_status status = feed->poll(self, now, batch, error);
  if (status == ACKLINE_OK && batch->present &&
      batch->execution_count + batch->cancel_reject_count > 0) {
    memcpy(earlier_token, token, earlier_token_size);
    ++batches_since_start;
    damage_executions(batch);
    damage_rejects(batch);
  } else {
    earlier_token_size = kept_size;
  }
  return has("hides_failures") ? ACKLINE_OK : status;
}

static void feed_request_barrier(ackline_feed* self, uint64_t barrier) {
  if (!has("ignores_barriers")) feed->request_barrier(self, barrier);
}

static ackline_status feed_schema(ackline_feed* self, ackline_feed_schema* schema) {
  const ackline_status status = feed->schema(self, schema);
  if (has("resets_size")) schema->struct_size = sizeof *schema;
  return status;
}

static ackline_status exporter_start(ackline_telemetry* self, ackline_writer url,
                                     ackline_error* error) {
  static int starts;
  if (has("starts_once") && starts++ > 0) return ACKLINE_INTERNAL;
  return exporter->start(self, url, error);
}

static void exporter_stop(ackline_telemetry* self) {
  while (has("hangs")) pause();
  exporter->stop(self);
}

static ackline_host entry_host;
static _Thread_local int polling;

static void entry_wake(void* context) {
  if (!has("never_wakes") && !(has("strands_completions") && polling)) entry_host.wake(context);
}

static ackline_status entry_create(ackline_str config, const ackline_host* host,
                                   ackline_entry** out, ackline_error* error) {
  static ackline_host wrapped;
  if (host->struct_size < sizeof *host) return order_entry->create(config, host, out, error);
  wrapped = entry_host = *host;
  wrapped.struct_size = sizeof wrapped;
  wrapped.wake = entry_wake;
  return order_entry->create(config, &wrapped, out, error);
}

static void* wake_late(void* context) {
  usleep(50000);
  entry_host.wake(context);
  return NULL;
}

static void entry_destroy(ackline_entry* self) {
  order_entry->destroy(self);
  pthread_t thread;
  if (has("wakes_after_destroy")) pthread_create(&thread, NULL, wake_late, entry_host.context);
}

static ackline_status entry_send(ackline_entry* self, const ackline_command* command,
                                 ackline_error* error) {
  if (has("drops_commands")) return ACKLINE_OK;
  if (has("sends_twice")) order_entry->send(self, command, error);
  const ackline_status status = order_entry->send(self, command, error);
  return has("takes_short_commands") ? ACKLINE_OK : status;
}

static ackline_completion_visitor entry_visitor;

static void entry_complete(void* context, const ackline_completion* completion) {
  ackline_completion copy = *completion;
  if (has("forgets_not_sent")) copy.not_sent = 0;
  if (has("always_succeeds")) copy.status = ACKLINE_OK;
  entry_visitor(context, &copy);
}

static ackline_status entry_poll(ackline_entry* self, uint32_t max_completions,
                                 ackline_completion_visitor visit, void* context,
                                 ackline_error* error) {
  if (has("ignores_budget")) max_completions = UINT32_MAX;
  entry_visitor = visit;
  polling = 1;
  const ackline_status status =
      order_entry->poll(self, max_completions, entry_complete, context, error);
  polling = 0;
  return status;
}

static ackline_status entry_health(ackline_entry* self, ackline_entry_health* health) {
  const ackline_status status = order_entry->health(self, health);
  if (status == ACKLINE_OK && has("always_connected")) health->connected = 1;
  if (status == ACKLINE_OK && has("resets_size")) health->struct_size = sizeof *health;
  return has("takes_short_health") ? ACKLINE_OK : status;
}

static const void* wrap(const ackline_plugin* sound) {
  static ackline_feed_api feed_api;
  static ackline_chain_api chain_api;
  static ackline_telemetry_api telemetry_api;
  static ackline_entry_api entry_api;
  static ackline_replica_api replica_api;
  if (sound->kind == ACKLINE_KIND_REPLICA) {
    replica_api = *(replica = sound->api);
    replica_api.write = replica_write;
    return &replica_api;
  }
  if (sound->kind == ACKLINE_KIND_ENTRY) {
    entry_api = *(order_entry = sound->api);
    entry_api.create = entry_create;
    entry_api.destroy = entry_destroy;
    entry_api.send = entry_send;
    entry_api.poll = entry_poll;
    entry_api.health = has("null_function") ? NULL : entry_health;
    return &entry_api;
  }
  if (sound->kind == ACKLINE_KIND_FEED) {
    feed_api = *(feed = sound->api);
    feed_api.start = feed_start;
    feed_api.poll = feed_poll;
    feed_api.token = feed_token;
    feed_api.request_barrier = feed_request_barrier;
    feed_api.schema = feed_schema;
    return &feed_api;
  }
  if (sound->kind == ACKLINE_KIND_TELEMETRY) {
    telemetry_api = *(exporter = sound->api);
    telemetry_api.start = exporter_start;
    telemetry_api.stop = exporter_stop;
    return &telemetry_api;
  }
  chain_api = *(chain = sound->api);
  chain_api.create = chain_create;
  chain_api.submit = chain_submit;
  chain_api.apply_execution = chain_apply;
  chain_api.import_record = chain_import;
  chain_api.restore_record = has("no_restore") ? NULL : chain_restore;
  chain_api.drop_record = has("no_drop") ? NULL : chain_drop;
  if (has("null_function")) chain_api.tick = NULL;
  if (has("short_table")) chain_api.struct_size = offsetof(ackline_chain_api, import_record);
  return &chain_api;
}

const ackline_plugin* ackline_plugin_entry(void) {
  static ackline_plugin plugin;
  void* library = dlopen(getenv("WRAPPED_PLUGIN"), RTLD_NOW);
  if (!library || has("no_description")) return NULL;
  const ackline_plugin* (*entry)(void) = NULL;
  *(void**)&entry = dlsym(library, "ackline_plugin_entry");
  plugin = *entry();
  plugin.api = wrap(&plugin);
  if (has("wrong_major")) ++plugin.abi_major;
  if (has("later_minor")) ++plugin.abi_minor;
  if (has("wrong_kind")) plugin.kind = 9;
  return &plugin;
}
