// The module's gRPC calls. The generic stub needs no generated code and no libprotobuf.
#include "entry_ep3/client.hpp"

#include "grpc_client/channel.hpp"

#include <absl/synchronization/mutex.h>
#include <grpcpp/channel.h>
#include <grpcpp/generic/generic_stub.h>
#include <grpcpp/support/channel_arguments.h>
#include <ackline/sdk/clock.hpp>

#include <cstdint>
#include <list>
#include <mutex>
#include <thread>

namespace ackline::entry_ep3 {
namespace {

using sdk::monotonic_ns;

// A proxy ends a healthy connection now and then, and the next is up in far less than this.
constexpr std::int64_t reconnect_grace_ns = 500 * sdk::millisecond_ns;

std::shared_ptr<grpc::Channel> connect(const Settings& settings) {
  grpc::ChannelArguments arguments;
  arguments.SetMaxReceiveMessageSize(64 << 20);
  arguments.SetInt(GRPC_ARG_KEEPALIVE_PERMIT_WITHOUT_CALLS, 1);
  arguments.SetInt(GRPC_ARG_MIN_RECONNECT_BACKOFF_MS, 5000);  // The time that connecting may take.
  arguments.SetInt(GRPC_ARG_INITIAL_RECONNECT_BACKOFF_MS, 100);
  arguments.SetInt(GRPC_ARG_MAX_RECONNECT_BACKOFF_MS, 1000);
  // With no retry policy, gRPC sends a call again only where HTTP/2 proves that the server never
  // took it, as after a GOAWAY. So none that the exchange's DNS may publish is read.
  arguments.SetInt(GRPC_ARG_ENABLE_RETRIES, 1);
  arguments.SetInt(GRPC_ARG_SERVICE_CONFIG_DISABLE_RESOLUTION, 1);
  std::shared_ptr<grpc::Channel> channel = grpc_client::open_channel(
      settings.target, settings.credentials.tls, static_cast<int>(settings.ping_ms), arguments);
  channel->GetState(true);
  return channel;
}

constexpr bool changes_an_order(std::int32_t kind) noexcept {
  return kind == ACKLINE_COMMAND_INSERT || kind == ACKLINE_COMMAND_REPLACE ||
         kind == ACKLINE_COMMAND_CANCEL;
}

struct Request {
  std::uint64_t command_id;
  std::int32_t kind;
  Encoded encoded;
  const std::string* participant_id;
  gpr_timespec deadline;
  bool is_retry = false;
};

struct Call {
  Request request;
  std::string token;
  std::shared_ptr<grpc::Channel> channel;
  std::int64_t sent_ns = 0;
  std::list<Call>::iterator self;
  grpc::ClientContext context;
  std::unique_ptr<grpc::GenericClientAsyncResponseReader> reader;
  grpc::ByteBuffer response;
  grpc::Status status;
};

std::unique_ptr<CallResult> result_of(std::uint64_t command_id, ackline_status status,
                                      std::string message, bool not_sent = false) {
  auto result = std::make_unique<CallResult>();
  result->message = std::move(message);
  result->completion.command_id = command_id;
  result->completion.status = status;
  result->completion.not_sent = not_sent;
  result->completion.message = sdk::str(result->message);
  return result;
}

}  // namespace

class Client::Impl {
 public:
  Impl(const Settings& settings, Codec& codec, const sdk::Host& host, OnResult on_result,
       OnFailure on_failure)
      : settings_(settings),
        codec_(codec),
        host_(host),
        grpc_log_(host),
        on_result_(std::move(on_result)),
        on_failure_(std::move(on_failure)),
        channel_(connect(settings)),
        token_(settings.credentials.token),
        thread_([this] { read_completion_queue(); }) {}

  ~Impl() {
    {
      const std::lock_guard lock(mutex_);
      closing_ = true;
      for (Call& call : calls_) call.context.TryCancel();
      queue_.Shutdown();
    }
    thread_.join();
  }

  bool connected() {
    const std::lock_guard lock(mutex_);
    const grpc_connectivity_state state = channel_->GetState(true);
    if (state == GRPC_CHANNEL_READY) {
      connecting_since_ns_.reset();
      return true;
    }
    if (!connecting_since_ns_) connecting_since_ns_ = monotonic_ns();
    return state != GRPC_CHANNEL_TRANSIENT_FAILURE &&
           monotonic_ns() - *connecting_since_ns_ < reconnect_grace_ns;
  }

  void send(const ackline_command& command) {
    Request request{command.command_id,
                    command.kind,
                    {},
                    &settings_.participant_id(sdk::view(command.account)),
                    {}};
    try {
      // Only here can we be sure that nothing left. A call that fails later may have arrived,
      // which does not matter of a search, so that may wait for the connection.
      if (changes_an_order(command.kind) && !connected()) {
        sdk::fail(ACKLINE_UNAVAILABLE, "the exchange's order entry cannot be reached");
      }
      request.encoded = codec_.encode(command);
    } catch (const sdk::Error& error) {
      return on_result_(result_of(command.command_id, error.code(), error.what(), true));
    }
    const gpr_timespec wait = gpr_time_from_millis(
        is_search(command.kind) ? settings_.search_deadline_ms : settings_.deadline_ms,
        GPR_TIMESPAN);
    request.deadline = gpr_time_add(gpr_now(GPR_CLOCK_MONOTONIC), wait);
    start_call(std::move(request));
  }

  // Returns the token now in use.
  std::string renew_token() {
    std::string token;
    if (const std::string& file = settings_.credentials.token_file; !file.empty()) {
      sdk::guard(nullptr, [&] { token = sdk::Config::read_secret_file(file); });
    }
    const std::lock_guard lock(mutex_);
    // A file caught in mid-rewrite leaves the old token in use.
    if (!token.empty() && grpc_client::is_valid_metadata(token)) token_ = token;
    return token_;
  }

 private:
  void start_call(Request request) {
    // Held throughout, as a retry comes from our own thread and must not race the queue's shutdown.
    const std::lock_guard lock(mutex_);
    if (closing_) return;
    Call& call = calls_.emplace_front();
    call.self = calls_.begin();
    call.token = token_;
    call.channel = channel_;
    call.sent_ns = monotonic_ns();
    call.request = std::move(request);
    call.context.set_deadline(call.request.deadline);
    grpc_client::add_metadata(call.context, call.token, settings_.credentials.bearer,
                              *call.request.participant_id);
    const grpc::Slice bytes(call.request.encoded.request);
    call.reader = grpc::GenericStub(channel_).PrepareUnaryCall(
        &call.context, *call.request.encoded.method, grpc::ByteBuffer(&bytes, 1), &queue_);
    call.reader->StartCall();
    call.reader->Finish(&call.response, &call.status, &call);
  }

  void read_completion_queue() {
    void* tag = nullptr;
    bool ok = false;
    while (queue_.Next(&tag, &ok)) {
      std::list<Call> finished;
      {
        const std::lock_guard lock(mutex_);
        finished.splice(finished.begin(), calls_, static_cast<Call*>(tag)->self);
        if (closing_) continue;
      }
      sdk::ErrorSlot error;
      if (sdk::guard(&error, [&] { finish(finished.front()); }) != ACKLINE_OK) on_failure_(error);
    }
  }

  void finish(Call& call) {
    const auto status = static_cast<ackline_status>(call.status.error_code());
    // A call refused for its token had no effect, so it is safe to make again with a newer one.
    if (status == ACKLINE_UNAUTHENTICATED && !call.request.is_retry &&
        renew_token() != call.token) {
      call.request.is_retry = true;
      return start_call(std::move(call.request));
    }
    log_new_failure(call);
    leave_silent_link(call);
    auto result = result_of(call.request.command_id, status, call.status.error_message());
    if (status == ACKLINE_OK) {
      grpc::Slice bytes;
      if (call.response.DumpToSingleSlice(&bytes).ok()) {
        result->response.assign(bytes.begin(), bytes.end());
      }
      try {
        codec_.decode(call.request.kind, result->response, result->completion, result->orders);
      } catch (const sdk::Error& error) {
        result = result_of(call.request.command_id, error.code(), error.what());
      }
    }
    on_result_(std::move(result));
  }

  // TCP takes many minutes to give up on a link that has gone silent, and pings over a minute.
  // Calls that are under way keep the old connection, so a change does no harm to one that was only
  // slow.
  void leave_silent_link(const Call& call) {
    if (call.status.error_code() != grpc::DEADLINE_EXCEEDED) {
      answered_ns_ = monotonic_ns();
      return;
    }
    if (answered_ns_ >= call.sent_ns || call.channel != channel_) return;  // Only we change it.
    host_.log(ACKLINE_LOG_WARN,
              "order entry has answered nothing for a whole deadline; reconnecting");
    std::shared_ptr<grpc::Channel> fresh = connect(settings_);
    const std::lock_guard lock(mutex_);
    channel_.swap(fresh);
  }

  // One line when the exchange begins to fail in a new way, not one for each order.
  void log_new_failure(const Call& call) {
    const grpc::StatusCode code = call.status.error_code();
    if (std::exchange(last_code_, code) == code || code == grpc::OK) return;
    host_.log(ACKLINE_LOG_WARN, *call.request.encoded.method, " failed: ", sdk::status_name(code),
              ": ", call.status.error_message());
  }

  const Settings& settings_;
  Codec& codec_;
  const sdk::Host host_;
  const grpc_client::LogForwarder grpc_log_;
  OnResult on_result_;
  OnFailure on_failure_;
  grpc::CompletionQueue queue_;
  grpc::StatusCode last_code_ = grpc::OK;
  std::int64_t answered_ns_ = 0;  // When the exchange last answered a call.
  std::mutex mutex_;              // Guards the next five.
  // At first it is long ago, so that a channel that has never connected gets no grace.
  std::optional<std::int64_t> connecting_since_ns_ = 0;
  std::shared_ptr<grpc::Channel> channel_;
  std::string token_;
  std::list<Call> calls_;
  bool closing_ = false;
  std::thread thread_;
};

Client::Client(const Settings& settings, Codec& codec, const sdk::Host& host, OnResult on_result,
               OnFailure on_failure) {
  // Debian builds Abseil with its deadlock detector on, which taxes every lock that gRPC takes.
  absl::SetMutexDeadlockDetectionMode(absl::OnDeadlockCycle::kIgnore);
  grpc_client::initialize();
  impl_ =
      std::make_unique<Impl>(settings, codec, host, std::move(on_result), std::move(on_failure));
}

Client::~Client() = default;

void Client::send(const ackline_command& command) { impl_->send(command); }

bool Client::connected() { return impl_->connected(); }

void Client::renew_token() { impl_->renew_token(); }

}  // namespace ackline::entry_ep3
