// The module's one gRPC unit. The generic stub needs no generated code and no libprotobuf.
#include "feed_dropcopy/call.hpp"

#include "grpc_client/channel.hpp"

#include <grpcpp/channel.h>
#include <grpcpp/generic/generic_stub.h>
#include <grpcpp/support/channel_arguments.h>

namespace ackline::dropcopy {
namespace {

// Faster pings earn too_many_pings. A dead link is found by the idle deadline.
constexpr int ping_ms = 60'000;

}  // namespace

struct Call::State {
  std::string target;
  std::shared_ptr<grpc::Channel> channel;
  grpc::CompletionQueue queue;
  grpc::ClientContext context;
  std::unique_ptr<grpc::GenericClientAsyncReaderWriter> stream;
  std::optional<std::string> unsent_request;
  bool timed_out = false;

  // Waits for the one operation in flight. At the deadline it cancels the call.
  bool await(std::chrono::milliseconds timeout) {
    void* tag = nullptr;
    bool ok = false;
    const gpr_timespec deadline = gpr_time_add(gpr_now(GPR_CLOCK_MONOTONIC),
                                               gpr_time_from_millis(timeout.count(), GPR_TIMESPAN));
    if (queue.AsyncNext(&tag, &ok, deadline) == grpc::CompletionQueue::GOT_EVENT) return ok;
    timed_out = true;
    context.TryCancel();
    queue.Next(&tag, &ok);
    return false;
  }

  [[noreturn]] void finish(std::chrono::milliseconds timeout) {
    grpc::Status status;
    stream->Finish(&status, this);
    await(timeout);
    if (timed_out) {
      sdk::fail(ACKLINE_DEADLINE_EXCEEDED, "the drop copy at ", target, " sent nothing for ",
                timeout.count(), " ms");
    }
    if (status.ok())
      sdk::fail(ACKLINE_UNAVAILABLE, "the drop copy at ", target, " ended the stream");
    sdk::fail(status.error_code(), "the drop copy at ", target, ": ", status.error_message());
  }
};

Call::Call(const Settings& settings, const std::string& method_path, std::string request) {
  grpc_client::initialize();
  const grpc_client::Credentials credentials = settings.credentials();
  state_ = std::make_unique<State>();
  state_->target = settings.target;
  grpc::ChannelArguments arguments;
  arguments.SetMaxReceiveMessageSize(settings.max_message_bytes);
  arguments.SetInt(GRPC_ARG_ENABLE_RETRIES, 0);
  state_->channel = grpc_client::open_channel(settings.target, credentials.tls, ping_ms, arguments);
  grpc_client::add_metadata(state_->context, credentials.token, credentials.bearer,
                            credentials.participant_id);
  state_->stream =
      grpc::GenericStub(state_->channel).PrepareCall(&state_->context, method_path, &state_->queue);
  state_->unsent_request = std::move(request);
}

Call::~Call() {
  cancel();
  state_->queue.Shutdown();
  void* tag = nullptr;
  for (bool ok = false; state_->queue.Next(&tag, &ok);) {
  }
}

void Call::cancel() { state_->context.TryCancel(); }

std::string Call::read(std::chrono::milliseconds timeout) {
  State& call = *state_;
  if (call.unsent_request) {
    const grpc::Slice slice(*std::exchange(call.unsent_request, std::nullopt));
    const grpc::ByteBuffer request(&slice, 1);
    call.stream->StartCall(&call);
    if (!call.await(timeout)) call.finish(timeout);
    call.stream->WriteLast(request, {}, &call);
    if (!call.await(timeout)) call.finish(timeout);
  }
  grpc::ByteBuffer buffer;
  call.stream->Read(&buffer, &call);
  if (!call.await(timeout)) call.finish(timeout);

  std::vector<grpc::Slice> slices;
  if (!buffer.Dump(&slices).ok()) {
    sdk::fail(ACKLINE_DATA_LOSS, "a response of the drop copy cannot be read");
  }
  std::string response;
  response.reserve(buffer.Length());
  for (const grpc::Slice& slice : slices) {
    response.append(reinterpret_cast<const char*>(slice.begin()), slice.size());
  }
  return response;
}

}  // namespace ackline::dropcopy
