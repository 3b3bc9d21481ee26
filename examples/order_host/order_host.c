/* Places an order, stacks three replaces on it and cancels it: order_host CONFIG.json
 * The config's "entry" plugin makes the calls to the exchange, so there is no EP3 code here. */
#include <ackline/runtime.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

static ackline_runtime* runtime;
static ackline_error error = {.struct_size = sizeof error};
static int ready, replies, events;

static ackline_str str(const char* text) { return (ackline_str){text, strlen(text)}; }

static void die(const char* what, ackline_str why) {
  fprintf(stderr, "order_host: %s: %.*s\n", what, (int)why.size, why.data);
  if (ready) fputs("order_host: the order may still be live\n", stderr);
  _Exit(1);
}

/* A reply says that the exchange has the request. An event says what became of it. */
static void on_reply(void* context, const ackline_reply* reply) {
  (void)context;
  if (reply->status != ACKLINE_OK) die("a request failed", reply->message);
  ++replies;
}

static void on_event(void* context, const ackline_event* event) {
  (void)context;
  const char* name = event->type == ACKLINE_EVENT_ACCEPTED   ? "accepted"
                     : event->type == ACKLINE_EVENT_REPLACED ? "replaced"
                     : event->type == ACKLINE_EVENT_CANCELED ? "canceled"
                                                             : NULL;
  if (!name) die("the order was refused or has traded", event->text);
  printf("%s at %lld\n", name, (long long)event->order->price_scaled);
  ++events;
}

/* Runs the runtime, which calls the two functions above, until *count reaches wanted. */
static void wait_for(const int* count, int wanted) {
  struct pollfd due = {.fd = ackline_runtime_fd(runtime), .events = POLLIN};
  ackline_health health = {.struct_size = sizeof health};
  for (const time_t deadline = time(NULL) + 30; *count < wanted;) {
    if (time(NULL) > deadline) die("gave up after 30 s", health.detail);
    poll(&due, 1, 1000);
    if (ackline_runtime_poll(runtime, 64, &error) != ACKLINE_OK) die("poll", str(error.message));
    ackline_runtime_health(runtime, &health);
    ready |= health.ready;
  }
}

/* The client's order id, cid, names the order in every request. Each version needs a new id. */
static void submit(int32_t kind, int64_t price_scaled) {
  static uint64_t request_id, cid;
  struct timespec now;
  timespec_get(&now, TIME_UTC);
  if (!cid) cid = (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
  char id[48];
  snprintf(id, sizeof id, "%llu-%d", (unsigned long long)cid, (int)++request_id);
  ackline_request request = {.struct_size = sizeof request, .kind = kind, .request_id = request_id};
  request.account = str("firms/sim/accounts/A1");
  request.symbol = str("XAU-PERP");
  request.order_id = str(id);
  request.cid = cid;
  request.has_cid = 1;
  request.side = ACKLINE_SIDE_BUY;
  request.time_in_force = ACKLINE_TIF_GTC;
  request.qty_scaled = 5;
  request.price_scaled = price_scaled;
  request.set = ACKLINE_SET_PRICE; /* A replace changes only the terms that it names here. */
  if (ackline_runtime_submit(runtime, &request, &error) != ACKLINE_OK) die(id, str(error.message));
}

int main(int argc, char** argv) {
  static char config[65536];
  FILE* file = argc == 2 ? fopen(argv[1], "rb") : NULL;
  if (!file) die("usage", str("order_host CONFIG.json"));
  ackline_runtime_options host = {.struct_size = sizeof host};
  host.config = (ackline_str){config, fread(config, 1, sizeof config, file)};
  host.on_reply = on_reply;
  host.on_event = on_event;
  fclose(file);
  if (ackline_runtime_create(&host, &runtime, &error)) die(argv[1], str(error.message));
  wait_for(&ready, 1);

  submit(ACKLINE_REQUEST_PLACE, 265000); /* 2650.00, as the symbol's price scale is 100. */
  wait_for(&replies, 1);                 /* The replaces need only this reply, and no ack. */
  for (int step = 1; step <= 3; ++step) submit(ACKLINE_REQUEST_REPLACE, 265000 - 10 * step);
  wait_for(&events, 4);
  submit(ACKLINE_REQUEST_CANCEL, 0);
  wait_for(&events, 5);
  ackline_runtime_destroy(runtime);
  return 0;
}
