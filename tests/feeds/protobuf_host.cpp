// A host with EP3 types of its own: it registers the same .proto files with libprotobuf, uses the
// shared gRPC, and exports all of that to whatever it loads.
//
//   protobuf_host CONFIG_JSON COUNT    prints "ready", then the id of each of COUNT executions
#include <ackline/runtime.h>
#include <grpc/grpc.h>
#include <poll.h>

#include <ackline/sdk/error.hpp>
#include <ackline/sdk/records.hpp>
#include <cstdio>
#include <utility>

#include "connamara/ep3/books/v1beta1/books.pb.h"
#include "connamara/ep3/wire/v1beta1/wire.pb.h"

namespace {

using namespace ackline;

void print_ids(void* context, const ackline_batch* batch, std::uint64_t /*sequence*/) {
  for (const ackline_execution& view : sdk::executions(*batch)) {
    connamara::ep3::v1beta1::Execution own;
    const bool same =
        own.ParseFromString(sdk::cat(view.native)) && own.order().cum_qty() == view.cum_qty_scaled;
    std::puts(same ? own.id().c_str() : "unreadable");
    --*static_cast<long*>(context);
  }
}

int run(const char* config, long wanted) {
  // Registers the bus's files as well as the native ones.
  std::ignore = connamara::ep3::books::v1beta1::BookEvent::descriptor();
  std::ignore = connamara::ep3::wire::v1beta1::TransactionEvent::descriptor();
  grpc_init();

  auto options = sdk::sized<ackline_runtime_options>();
  options.context = &wanted;
  options.config = sdk::str(config);
  options.on_batch = print_ids;
  ackline_runtime* runtime = nullptr;
  sdk::ErrorSlot error;
  error.check(ackline_runtime_create(&options, &runtime, &error));
  bool ready = false;
  while (wanted > 0) {  // print_ids counts it down.
    pollfd work{ackline_runtime_fd(runtime), POLLIN, 0};
    poll(&work, 1, -1);
    error.check(ackline_runtime_poll(runtime, 64, &error));
    auto health = sdk::sized<ackline_health>();
    ackline_runtime_health(runtime, &health);
    if (health.feed_healthy != 0 && !std::exchange(ready, true)) std::puts("ready");
    std::fflush(stdout);
  }
  ackline_runtime_destroy(runtime);
  grpc_shutdown_blocking();
  return 0;
}

}  // namespace

int main(int argc, char** argv) {
  sdk::ErrorSlot error;
  const ackline_status status =
      argc != 3 ? ACKLINE_INVALID_ARGUMENT
                : sdk::guard(&error, [argv] { return run(argv[1], std::stol(argv[2])); });
  std::fputs(error.message, stderr);
  return status;
}
