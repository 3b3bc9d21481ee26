// The gateway's one gRPC unit.
#include "client.hpp"

#include "gateway/clock.hpp"
#include "gateway/log.hpp"

#include <absl/synchronization/mutex.h>
#include <grpcpp/create_channel.h>
#include <grpcpp/generic/generic_stub.h>
#include <grpcpp/security/credentials.h>

#include <list>
#include <mutex>
#include <thread>

namespace ackline::gateway {
namespace {

// A proxy ends a healthy connection now and then, and the next is up in far less than this.
constexpr std::int64_t reconnect_patience_ns = 500 * ns_per_ms;

std::shared_ptr<grpc::Channel> open_channel(const OrderEntrySettings& settings) {
  // Debian builds Abseil with its deadlock detector on, which taxes every lock that gRPC takes.
  absl::SetMutexDeadlockDetectionMode(absl::OnDeadlockCycle::kIgnore);
  grpc::ChannelArguments arguments;
  arguments.SetMaxReceiveMessageSize(64 << 20);
  arguments.SetInt(GRPC_ARG_KEEPALIVE_TIME_MS, static_cast<int>(settings.ping_ms));
  arguments.SetInt(GRPC_ARG_KEEPALIVE_TIMEOUT_MS, 20'000);
  arguments.SetInt(GRPC_ARG_KEEPALIVE_PERMIT_WITHOUT_CALLS, 1);
  arguments.SetInt(GRPC_ARG_HTTP2_MAX_PINGS_WITHOUT_DATA, 0);  // Or they stop after two.
  arguments.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);     // A new channel is a new connection.
  arguments.SetInt(GRPC_ARG_MIN_RECONNECT_BACKOFF_MS, 5000);   // The time that connecting may take.
  arguments.SetInt(GRPC_ARG_INITIAL_RECONNECT_BACKOFF_MS, 100);
  arguments.SetInt(GRPC_ARG_MAX_RECONNECT_BACKOFF_MS, 1000);
  // With no retry policy, gRPC sends a call again only where HTTP/2 proves that the server never
  // took it, as after a GOAWAY. So none that the exchange's DNS may publish is read.
  arguments.SetInt(GRPC_ARG_ENABLE_RETRIES, 1);
  arguments.SetInt(GRPC_ARG_SERVICE_CONFIG_DISABLE_RESOLUTION, 1);
  arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  if (!settings.tls) {
    return grpc::CreateCustomChannel(settings.target, grpc::InsecureChannelCredentials(),
                                     arguments);
  }
  const Tls& tls = *settings.tls;
  if (!tls.server_name.empty()) arguments.SetSslTargetNameOverride(tls.server_name);
  return grpc::CreateCustomChannel(
      settings.target, grpc::SslCredentials({tls.ca_pem, tls.key_pem, tls.cert_pem}), arguments);
}

struct Order {
  std::uint64_t command_id;
  std::int32_t kind;
  Encoded encoded;
  const std::string* participant_id;
  gpr_timespec deadline;
  bool is_retry = false;
};

struct Call {
  Order order;
  std::string token;
  std::shared_ptr<grpc::Channel> channel;
  std::int64_t sent_ns = 0;
  std::list<Call>::iterator self;
  grpc::ClientContext context;
  std::unique_ptr<grpc::GenericClientAsyncResponseReader> reader;
  grpc::ByteBuffer response;
  grpc::Status status;
};

std::unique_ptr<Returned> outcome(std::uint64_t command_id, ackline_status status,
                                  std::string message, bool not_sent = false) {
  auto result = std::make_unique<Returned>();
  result->message = std::move(message);
  result->completion.command_id = command_id;
  result->completion.status = status;
  result->completion.not_sent = not_sent;
  result->completion.message = sdk::str(result->message);
  return result;
}

}  // namespace

class OrderEntryClient::Channel {
 public:
  Channel(const Settings& settings, Codec& codec, Done done)
      : settings_(settings),
        entry_(settings.order_entry),
        codec_(codec),
        done_(std::move(done)),
        channel_(open_channel(entry_)),
        token_(entry_.token),
        thread_([this] { take_returns(); }) {
    if (!codec.why_no_repair().empty()) log(ACKLINE_LOG_WARN, codec.why_no_repair());
  }

  ~Channel() {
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
           monotonic_ns() - *connecting_since_ns_ < reconnect_patience_ns;
  }

  void start(const ackline_command& command) {
    try {
      const bool searches = is_search(command.kind);
      // Only here can we be sure that nothing left. A call that fails later may have arrived,
      // which does not matter of a search, so that may wait for the connection.
      if (!searches && !connected()) {
        sdk::fail(ACKLINE_UNAVAILABLE, "the exchange's order entry cannot be reached");
      }
      const gpr_timespec wait = gpr_time_from_millis(
          searches ? entry_.search_deadline_ms : entry_.deadline_ms, GPR_TIMESPAN);
      const Account* account = settings_.find_account(sdk::view(command.account));
      send({command.command_id, command.kind, codec_.encode(command),
            account != nullptr ? &account->participant_id : &entry_.participant_id,
            gpr_time_add(gpr_now(GPR_CLOCK_MONOTONIC), wait)});
    } catch (const sdk::Error& error) {
      done_(outcome(command.command_id, error.code(), error.what(), true));
    }
  }

  // Returns the token now in use.
  std::string renew_token() {
    std::string token;
    if (!entry_.token_file.empty()) {
      sdk::guard(nullptr, [&] { token = sdk::Config::read_secret_file(entry_.token_file); });
    }
    const std::lock_guard lock(mutex_);
    // A file caught in mid-rewrite leaves the old token in use.
    if (!token.empty() && is_header_text(token)) token_ = token;
    return token_;
  }

 private:
  void send(Order order) {
    // Held throughout, as a retry comes from our own thread and must not race the queue's shutdown.
    const std::lock_guard lock(mutex_);
    if (closing_) return;
    Call& call = calls_.emplace_front();
    call.self = calls_.begin();
    call.token = token_;
    call.channel = channel_;
    call.sent_ns = monotonic_ns();
    call.order = std::move(order);
    call.context.set_deadline(call.order.deadline);
    if (!call.token.empty()) {
      call.context.AddMetadata("authorization", (entry_.bearer ? "Bearer " : "") + call.token);
    }
    if (!call.order.participant_id->empty()) {
      call.context.AddMetadata("x-participant-id", *call.order.participant_id);
    }
    const grpc::Slice request(call.order.encoded.request);
    call.reader = grpc::GenericStub(channel_).PrepareUnaryCall(
        &call.context, *call.order.encoded.method, grpc::ByteBuffer(&request, 1), &queue_);
    call.reader->StartCall();
    call.reader->Finish(&call.response, &call.status, &call);
  }

  void take_returns() {
    void* tag = nullptr;
    bool ok = false;
    while (queue_.Next(&tag, &ok)) {
      std::list<Call> finished;
      {
        const std::lock_guard lock(mutex_);
        finished.splice(finished.begin(), calls_, static_cast<Call*>(tag)->self);
        if (closing_) continue;
      }
      finish(finished.front());
    }
  }

  void finish(Call& call) {
    const auto status = static_cast<ackline_status>(call.status.error_code());
    // A call refused for its token had no effect, so it is safe to make again with a newer one.
    if (status == ACKLINE_UNAUTHENTICATED && !call.order.is_retry && renew_token() != call.token) {
      call.order.is_retry = true;
      return send(std::move(call.order));
    }
    note_health(call);
    leave_silent_link(call);
    auto result = outcome(call.order.command_id, status, call.status.error_message());
    if (status == ACKLINE_OK) {
      grpc::Slice bytes;
      if (call.response.DumpToSingleSlice(&bytes).ok()) {
        result->response.assign(bytes.begin(), bytes.end());
      }
      try {
        codec_.decode(call.order.kind, result->response, result->completion, result->orders);
      } catch (const sdk::Error& error) {
        result = outcome(call.order.command_id, error.code(), error.what());
      }
    }
    done_(std::move(result));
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
    log(ACKLINE_LOG_WARN, "order entry has answered nothing for a whole deadline; reconnecting");
    std::shared_ptr<grpc::Channel> fresh = open_channel(entry_);
    fresh->GetState(true);
    const std::lock_guard lock(mutex_);
    channel_.swap(fresh);
  }

  // One line when the exchange begins to fail in a new way, not one for each order.
  void note_health(const Call& call) {
    const grpc::StatusCode code = call.status.error_code();
    if (std::exchange(last_code_, code) == code || code == grpc::OK) return;
    log(ACKLINE_LOG_WARN, *call.order.encoded.method, " failed: ", sdk::status_name(code), ": ",
        call.status.error_message());
  }

  const Settings& settings_;
  const OrderEntrySettings& entry_;
  Codec& codec_;
  Done done_;
  grpc::CompletionQueue queue_;
  grpc::StatusCode last_code_ = grpc::OK;
  std::int64_t answered_ns_ = 0;  // When the exchange last answered a call.
  std::optional<std::int64_t> connecting_since_ns_ = 0;
  std::mutex mutex_;  // Guards the next four.
  std::shared_ptr<grpc::Channel> channel_;
  std::string token_;
  std::list<Call> calls_;
  bool closing_ = false;
  std::thread thread_;
};

OrderEntryClient::OrderEntryClient(const Settings& settings, Codec& codec, Done done)
    : channel_(std::make_unique<Channel>(settings, codec, std::move(done))) {}

OrderEntryClient::~OrderEntryClient() = default;

void OrderEntryClient::start(const ackline_command& command) { channel_->start(command); }

bool OrderEntryClient::connected() { return channel_->connected(); }

void OrderEntryClient::renew_token() { channel_->renew_token(); }

}  // namespace ackline::gateway
