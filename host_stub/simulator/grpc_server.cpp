// The three services. A search, a stream, or a call that a fault holds takes a thread of its own.
#include "simulator/grpc_server.hpp"

#include <ackline/sdk/clock.hpp>

#include <absl/synchronization/mutex.h>
#include <grpcpp/security/server_credentials.h>
#include <grpcpp/server_builder.h>

#include "simulator/api_messages.hpp"
#include "simulator/dialect_service.hpp"

namespace ackline::sim {
namespace {

using grpc::Status;
using grpc::StatusCode;
using Action = Fault::Action;
using StreamState = DropCopyFaults::State;

constexpr int largest_message_bytes = 64 * 1024 * 1024;
constexpr std::int64_t heartbeat_ns = 250 * sdk::millisecond_ns;
constexpr std::chrono::milliseconds recheck{20};

Status injected(int code) {
  return {static_cast<StatusCode>(code), "a fault set in the simulator"};
}

// What the services share: authentication and faults around each call's own work.
class Calls {
 public:
  explicit Calls(const Backend& backend) : backend(backend) {}

  // `work` takes the call's fault and returns its status.
  template <typename Work>
  Status serve(Method method, const ServerCall& call, const Work& work) const {
    if (!backend.gate.admits(call.metadata("authorization"))) {
      return {StatusCode::UNAUTHENTICATED, "the token is missing or wrong"};
    }
    const Fault fault = backend.gate.begin_call(method);
    const Action action = fault.action;
    if (action == Action::delay || action == Action::hang) hold(fault, call);
    if (action == Action::fail || action == Action::hang) return injected(fault.code);
    try {
      Status status = work(fault);
      if (action == Action::apply_then_delay || action == Action::apply_then_hang) {
        hold(fault, call);
      }
      return action == Action::apply_then_fail ? injected(fault.code) : status;
    } catch (const std::invalid_argument& error) {
      return {StatusCode::INVALID_ARGUMENT, error.what()};
    }
  }

  Backend backend;
  std::atomic<bool> stopping = false;

 private:
  void hold(const Fault& fault, const ServerCall& call) const {
    const bool hangs = fault.action == Action::hang || fault.action == Action::apply_then_hang;
    const std::int64_t until_ns = sdk::unix_ns() + fault.ms * sdk::millisecond_ns;
    call.take_thread();
    ++backend.gate.held_calls;
    while (!stopping && !backend.gate.is_cleared(fault) &&
           (hangs ? !call.is_cancelled() : sdk::unix_ns() < until_ns)) {
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
    }
    --backend.gate.held_calls;
  }
};

class OrderEntry {
 public:
  explicit OrderEntry(const Calls& calls) : calls_(calls), venue_(calls.backend.venue) {}

  Status InsertOrder(const ServerCall& call, const ep3::InsertOrderRequest* request,
                     ep3::InsertOrderResponse* response) {
    return calls_.serve(Method::insert, call, [&](const Fault& fault) {
      Order order = read_request(*request, participant(call));
      order.id = venue_.with_exchange([](Exchange& engine) { return engine.reserve_order_id(); });
      response->set_order_id(order.id);
      return submit(fault, &Exchange::insert, std::move(order));
    });
  }

  Status CancelOrder(const ServerCall& call, const ep3::CancelOrderRequest* request,
                     ep3::CancelOrderResponse*) {
    return calls_.serve(Method::cancel, call, [&](const Fault& fault) {
      return submit(fault, &Exchange::cancel, read_request(*request, participant(call)));
    });
  }

  Status CancelReplaceOrder(const ServerCall& call, const ep3::CancelReplaceOrderRequest* request,
                            ep3::CancelReplaceOrderResponse*) {
    return calls_.serve(Method::replace, call, [&](const Fault& fault) {
      return submit(fault, &Exchange::replace, read_request(*request, participant(call)));
    });
  }

 private:
  static std::string participant(const ServerCall& call) {
    return std::string(call.metadata("x-participant-id"));
  }

  template <typename Operation, typename Request>
  Status submit(const Fault& fault, Operation operation, Request request) {
    if (!venue_.has_room()) return {StatusCode::RESOURCE_EXHAUSTED, "the bus is too far behind"};
    auto match = [operation, request = std::move(request)](Exchange& engine, std::int64_t now_ns) {
      return (engine.*operation)(request, now_ns);
    };
    if (fault.action == Action::reply_then_apply) {
      venue_.apply_later(std::move(match), fault.ms);
    } else {
      venue_.apply(std::ref(match));
    }
    return Status::OK;
  }

  const Calls& calls_;
  Venue& venue_;
};

class Reports {
 public:
  explicit Reports(const Calls& calls) : calls_(calls) {}

  Status SearchOrders(const ServerCall& call, const ep3::SearchOrdersRequest* request,
                      ep3::SearchOrdersResponse* response) {
    return search(Method::search_orders, call, [&](const History& history) {
      write_page(history.search_orders(read_request(*request)), request->with_last_execution(),
                 *response);
    });
  }

  Status SearchExecutions(const ServerCall& call, const ep3::SearchExecutionsRequest* request,
                          ep3::SearchExecutionsResponse* response) {
    return search(Method::search_executions, call, [&](const History& history) {
      write_page(history.search_reports(read_request(*request)), *response);
    });
  }

 private:
  template <typename Answer>
  Status search(Method method, const ServerCall& call, const Answer& answer) {
    return calls_.serve(method, call, [&](const Fault&) -> Status {
      if (!calls_.backend.gate.admit_search(sdk::unix_ns())) {
        return {StatusCode::RESOURCE_EXHAUSTED, "too many searches in the last minute"};
      }
      call.take_thread();
      calls_.backend.venue.with_exchange([&](Exchange& engine) { answer(engine.history()); });
      return Status::OK;
    });
  }

  const Calls& calls_;
};

class DropCopy {
 public:
  explicit DropCopy(const Calls& calls) : calls_(calls), faults_(calls.backend.dropcopy) {}

  Status CreateDropCopySubscription(const ServerCall& call, const Subscription* subscription,
                                    const DialectService::Writer& writer) {
    return calls_.serve(Method::subscribe, call, [&](const Fault&) {
      call.take_thread();
      Stream stream{call, *subscription, writer, faults_.cuts,
                    open_reader(*subscription, calls_.backend.log)};
      ++faults_.open_streams;
      Status status = follow(stream);
      --faults_.open_streams;
      return status;
    });
  }

 private:
  struct Stream {
    const ServerCall& call;
    const Subscription& subscription;
    const DialectService::Writer& writer;
    std::uint64_t cuts;
    DropCopyLog::Reader reader;
    std::optional<BusReader> bus{};
    std::int64_t written_ns = 0;
  };

  Status follow(Stream& stream) {
    while (!calls_.stopping && !stream.call.is_cancelled()) {
      const StreamState state = faults_.state;
      if (state == StreamState::down) return injected(grpc_unavailable);
      if (faults_.cuts != stream.cuts) return injected(faults_.cut_code);
      std::vector<SharedEvents> batch;
      if (state != StreamState::up) {
        std::this_thread::sleep_for(recheck);
      } else if (stream.written_ns != 0) {
        const DropCopyLog::Reader before = stream.reader;
        batch = read(stream);
        // A fault set during the wait must hold back whatever ended the wait.
        if (faults_.state != state || faults_.cuts != stream.cuts) {
          stream.reader = before;
          continue;
        }
      }
      if (state != StreamState::black_hole && !write(stream, batch)) {
        return injected(faults_.cut_code);
      }
    }
    return {StatusCode::UNAVAILABLE, "the exchange is stopping"};
  }

  // Empty if nothing is both fetched and due in a short while.
  std::vector<SharedEvents> read(Stream& stream) const {
    DropCopyLog& log = calls_.backend.log;
    // A new consumer knows of a partition that was added.
    if (!stream.bus || stream.bus->fetched().size() < stream.reader.offsets.size()) {
      stream.bus.emplace(calls_.backend.bus, log.first_unread(stream.reader));
    }
    stream.bus->fetch({});
    if (!log.awaits_fetch(stream.reader, stream.bus->fetched())) {
      return log.read(stream.reader, stream.bus->fetched(), recheck);
    }
    stream.bus->fetch(recheck);
    return log.read(stream.reader, stream.bus->fetched(), {});
  }

  // False if the stream must end.
  bool write(Stream& stream, const std::vector<SharedEvents>& batch) {
    google::protobuf::Arena arena;
    const std::vector<BatchPart*> parts = frame_batch(
        batch, stream.subscription, stream.reader.offsets, faults_.part_executions, arena);
    const bool is_heartbeat = parts[0]->executions().empty() && parts[0]->cancel_rejects().empty();
    if (is_heartbeat && sdk::unix_ns() < stream.written_ns + heartbeat_ns) return true;
    stream.written_ns = sdk::unix_ns();
    for (const BatchPart* part : parts) {
      if (part->batch_index() == 1 && faults_.cut_mid_batch.exchange(false)) return false;
      if (!stream.writer(*part)) return false;
    }
    return true;
  }

  const Calls& calls_;
  DropCopyFaults& faults_;
};

std::shared_ptr<grpc::ServerCredentials> credentials(const TlsIdentity& tls) {
  if (tls.certificate.empty()) return grpc::InsecureServerCredentials();
  grpc::SslServerCredentialsOptions options;
  options.pem_key_cert_pairs.push_back({tls.key, tls.certificate});
  return grpc::SslServerCredentials(options);
}

}  // namespace

struct GrpcServer::Running {
  Running(const Backend& backend, const std::string& address, const TlsIdentity& tls)
      : calls(backend) {
    // Debian builds Abseil with its deadlock detector on, which taxes every lock that gRPC takes.
    absl::SetMutexDeadlockDetectionMode(absl::OnDeadlockCycle::kIgnore);
    grpc::ServerBuilder builder;
    builder.AddListeningPort(address, credentials(tls), &port);
    builder.AddChannelArgument(GRPC_ARG_ALLOW_REUSEPORT, 0);
    // EP3 asks for a ping a minute, which gRPC's defaults would answer with too_many_pings.
    builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_PERMIT_WITHOUT_CALLS, 1);
    builder.AddChannelArgument(GRPC_ARG_HTTP2_MIN_RECV_PING_INTERVAL_WITHOUT_DATA_MS, 30'000);
    // Nothing reads the first's counters, and loopback needs no probe of its bandwidth.
    builder.AddChannelArgument(GRPC_ARG_ENABLE_CHANNELZ, 0);
    builder.AddChannelArgument(GRPC_ARG_HTTP2_BDP_PROBE, 0);
    builder.SetMaxSendMessageSize(largest_message_bytes);
    service.add("InsertOrder", order_entry, &OrderEntry::InsertOrder);
    service.add("CancelOrder", order_entry, &OrderEntry::CancelOrder);
    service.add("CancelReplaceOrder", order_entry, &OrderEntry::CancelReplaceOrder);
    service.add("SearchOrders", reports, &Reports::SearchOrders);
    service.add("SearchExecutions", reports, &Reports::SearchExecutions);
    service.add("CreateDropCopySubscription", dropcopy, &DropCopy::CreateDropCopySubscription);
    if (!server.start(builder)) {
      throw std::runtime_error("cannot serve gRPC on " + address +
                               (tls.key.empty() ? "" : " with that certificate and key"));
    }
  }
  Running(const Running&) = delete;
  Running& operator=(const Running&) = delete;
  ~Running() { calls.stopping = true; }

  Calls calls;
  OrderEntry order_entry{calls};
  Reports reports{calls};
  DropCopy dropcopy{calls};
  DialectService service{calls.backend.dialect, server};
  int port = 0;
  RawService server;  // Last, so that its handlers return before the rest is destroyed.
};

GrpcServer::GrpcServer(const Backend& backend, TlsIdentity tls)
    : backend_(backend),
      tls_(std::move(tls)),
      running_(std::make_unique<Running>(backend_, "127.0.0.1:0", tls_)) {
  address_ = "127.0.0.1:" + std::to_string(running_->port);
}

GrpcServer::~GrpcServer() = default;

void GrpcServer::set_up(bool up) {
  const std::lock_guard lock(mutex_);
  if (!up) running_.reset();
  if (up && !running_) running_ = std::make_unique<Running>(backend_, address_, tls_);
}

}  // namespace ackline::sim
