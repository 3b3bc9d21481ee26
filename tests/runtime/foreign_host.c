/* A host that has nothing but the C API: foreign_host CONFIG.json
 * It takes one command from each line of stdin, and prints what the runtime says, a line each:
 *   control JSON | place ID ACCOUNT SYMBOL PRICE QTY | cancel ID ACCOUNT | note ACCOUNT TEXT |
 *   replay ACCOUNT AFTER */
#include <ackline/runtime.h>
#include <inttypes.h>
#include <poll.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define TEXT(str) (int)(str).size, (str).size != 0 ? (str).data : ""

static ackline_runtime* runtime;
static const char* config_path;

static ackline_str str(const char* text) { return (ackline_str){text, strlen(text)}; }

static char* next_word(void) {
  char* word = strtok(NULL, " ");
  if (word == NULL) abort();
  return word;
}

static ackline_str read_file(void) {
  static char config[65536];
  FILE* file = fopen(config_path, "rbe");
  if (file == NULL) return (ackline_str){NULL, 0};
  const size_t size = fread(config, 1, sizeof config, file);
  fclose(file);
  return (ackline_str){config, size};
}

static ackline_status read_config(void* context, const ackline_config_sink* sink,
                                  ackline_error* error) {
  (void)context, (void)error;
  sink->write(sink->context, read_file());
  return ACKLINE_OK;
}

static void on_reload(void* context) {
  (void)context;
  puts("reloaded");
}

static void on_control(void* context, uint64_t control_id, ackline_str json, uint8_t done) {
  (void)context, (void)control_id;
  printf("%s %.*s\n", done ? "result" : "progress", TEXT(json));
}

static int32_t print_event(void* label, const ackline_event* event) {
  const ackline_str what = event->type == ACKLINE_EVENT_NOTE ? event->text : event->order->order_id;
  printf("%s %" PRIu64 " %.*s %d %.*s\n", (const char*)label, event->sequence,
         TEXT(event->order->account), event->type, TEXT(what));
  return 0;
}

static void on_event(void* context, const ackline_event* event) {
  (void)context;
  print_event("event", event);
}

static void submit(int32_t kind) {
  static uint64_t request_id;
  ackline_request request = {.struct_size = sizeof request, .kind = kind};
  request.request_id = ++request_id;
  *(kind == ACKLINE_REQUEST_PLACE ? &request.order_id : &request.target_id) = str(next_word());
  request.account = str(next_word());
  if (kind == ACKLINE_REQUEST_PLACE) {
    request.symbol = str(next_word());
    request.price_scaled = strtoll(next_word(), NULL, 10);
    request.qty_scaled = strtoll(next_word(), NULL, 10);
    request.side = ACKLINE_SIDE_BUY;
    request.time_in_force = ACKLINE_TIF_GTC;
  }
  ackline_error error = {.struct_size = sizeof error};
  const ackline_status status = ackline_runtime_submit(runtime, &request, &error);
  printf("submitted %s\n", status == ACKLINE_OK ? "ok" : error.message);
}

static void* replay(void* query) {
  ackline_error error = {.struct_size = sizeof error};
  const ackline_status status =
      ackline_runtime_replay(runtime, query, print_event, "missed", &error);
  printf("replayed %s\n", status == ACKLINE_OK ? "ok" : error.message);
  return NULL;
}

static void obey(char* line) {
  ackline_error error = {.struct_size = sizeof error};
  const char* const verb = strtok(line, " ");
  if (strcmp(verb, "control") == 0) {
    if (ackline_runtime_control(runtime, 1, str(strtok(NULL, "")), &error) != ACKLINE_OK) abort();
  } else if (strcmp(verb, "note") == 0) {
    const char* const account = next_word();
    const char* const text = next_word();
    uint64_t sequence = 0;
    if (ackline_runtime_note(runtime, str(account), str(text), &sequence, &error)) abort();
    printf("event %" PRIu64 " %s %d %s\n", sequence, account, ACKLINE_EVENT_NOTE, text);
  } else if (strcmp(verb, "replay") == 0) {
    ackline_replay_query query = {.struct_size = sizeof query, .account = str(next_word())};
    query.after_sequence = strtoull(next_word(), NULL, 10);
    pthread_t reader;
    if (pthread_create(&reader, NULL, replay, &query) != 0 || pthread_join(reader, NULL) != 0)
      abort();
  } else {
    submit(strcmp(verb, "place") == 0 ? ACKLINE_REQUEST_PLACE : ACKLINE_REQUEST_CANCEL);
  }
}

int main(int argc, char** argv) {
  if (argc != 2) return 2;
  config_path = argv[1];
  setvbuf(stdout, NULL, _IOLBF, 0);
  setvbuf(stdin, NULL, _IONBF, 0); /* So that poll sees every line that is unread. */
  ackline_runtime_options host = {.struct_size = sizeof host, .config = read_file()};
  host.on_event = on_event;
  host.on_control = on_control;
  host.read_config = read_config;
  host.on_reload = on_reload;
  ackline_error error = {.struct_size = sizeof error};
  if (ackline_runtime_create(&host, &runtime, &error) != ACKLINE_OK) {
    printf("failed %s\n", error.message);
    return 1;
  }
  struct pollfd due[] = {{STDIN_FILENO, POLLIN, 0}, {ackline_runtime_fd(runtime), POLLIN, 0}};
  for (char line[4096]; poll(due, 2, -1) > 0;) {
    if (ackline_runtime_poll(runtime, 64, &error) != ACKLINE_OK) abort();
    if (due[0].revents == 0) continue;
    if (fgets(line, sizeof line, stdin) == NULL) break;
    line[strcspn(line, "\n")] = '\0';
    obey(line);
  }
  ackline_runtime_destroy(runtime);
  return 0;
}
