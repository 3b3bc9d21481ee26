/* A policy that fails at every check, with the one status that says an order may be live. */
#include <ackline/policy.h>

static ackline_status create(ackline_str config, const ackline_host* host, ackline_policy** policy,
                             ackline_error* error) {
  static char instance;
  (void)config, (void)host, (void)error;
  *policy = (ackline_policy*)&instance;
  return ACKLINE_OK;
}

static void destroy(ackline_policy* policy) { (void)policy; }

static ackline_status check(ackline_policy* policy, const ackline_proposal* proposal,
                            int32_t* reject_reason, ackline_error* error) {
  (void)policy, (void)proposal, (void)error;
  *reject_reason = 0;
  return ACKLINE_DEADLINE_EXCEEDED;
}

const ackline_plugin* ackline_plugin_entry(void) {
  static const ackline_policy_api api = {sizeof api, create, destroy, check};
  static const ackline_plugin plugin = {
      sizeof plugin, ACKLINE_ABI_MAJOR, ACKLINE_ABI_MINOR, ACKLINE_KIND_POLICY, "broken", "0", NULL,
      &api};
  return &plugin;
}
