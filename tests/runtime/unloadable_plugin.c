/* An exporter with the one defect that its build defines. */
#include <ackline/telemetry.h>
#include <stdio.h>

static ackline_status create(ackline_str config, const ackline_host* host, ackline_telemetry** out,
                             ackline_error* error) {
  static char instance;
  (void)config, (void)host, (void)error;
  *out = (ackline_telemetry*)&instance;
  return ACKLINE_OK;
}

static void do_nothing(ackline_telemetry* self) { (void)self; }

static ackline_status refuse(ackline_telemetry* self, ackline_writer writer, ackline_error* error) {
  (void)self, (void)writer;
  snprintf(error->message, sizeof error->message, "the port is taken");
  return ACKLINE_UNAVAILABLE;
}

#ifdef NO_ENTRY
#define ackline_plugin_entry some_other_entry
#endif

const ackline_plugin* ackline_plugin_entry(void) {
  static ackline_telemetry_api api = {sizeof api, create, do_nothing, refuse, do_nothing, refuse};
  static ackline_plugin plugin = {
      sizeof plugin, ACKLINE_ABI_MAJOR, 0, ACKLINE_KIND_TELEMETRY, "unloadable", "0", NULL, &api};
#if defined(WRONG_MAJOR)
  plugin.abi_major = ACKLINE_ABI_MAJOR + 1;
#elif defined(UNKNOWN_KIND)
  plugin.kind = 99;
#elif defined(SHORT_TABLE)
  api.struct_size = 16;
#elif defined(NULL_FUNCTION)
  api.render = NULL;
#endif
  return &plugin;
}
