// Serves methods that are named at run time, with bytes for messages.
//
// One thread polls gRPC's queue and runs the handlers, so a call wakes no other thread. A handler
// that has to wait keeps that thread, and a new one takes over the polling. gRPC's callback flavour
// would be shorter, but in release 1.51 its idle threads sleep for 100 ms at a time.
#pragma once

#include <grpcpp/impl/service_type.h>
#include <grpcpp/server_builder.h>

#include <condition_variable>
#include <deque>
#include <functional>
#include <future>
#include <list>
#include <mutex>

namespace ackline::sim {

// One call, as its handler sees it.
class ServerCall {
 public:
  // Empty if the caller sent none.
  [[nodiscard]] virtual std::string_view metadata(const char* key) const = 0;
  // Call it before any wait or long work, or every other call waits too.
  virtual void take_thread() const = 0;
  [[nodiscard]] virtual bool is_cancelled() const = 0;
  // A unary call's response, which leaves together with an OK status.
  virtual void respond(const std::string& bytes) = 0;
  // One response of a stream. Waits for the one before, and is false once the caller has gone.
  virtual bool write(const std::string& bytes) = 0;

 protected:
  ~ServerCall() = default;
};

class RawService final : private grpc::Service {
 public:
  using Handler = std::function<grpc::Status(ServerCall&, std::string_view request)>;
  enum class Responses { one, stream };

  RawService() = default;
  RawService(const RawService&) = delete;
  RawService& operator=(const RawService&) = delete;
  // Cancels every call, and waits for their handlers to return.
  ~RawService() override;

  // Before start. The path is /package.Service/Method.
  void add(const std::string& path, Responses responses, Handler handler);
  // False if the server cannot be built.
  [[nodiscard]] bool start(grpc::ServerBuilder& builder);

 private:
  class Call;
  struct Route {
    int index;
    std::string path;
    Responses responses;
    Handler handler;
  };

  void accept_next(const Route& route);
  void forget_call();
  void add_poller();

  std::deque<Route> routes_;
  std::unique_ptr<grpc::ServerCompletionQueue> queue_;
  std::unique_ptr<grpc::Server> running_;

  std::mutex mutex_;
  std::condition_variable call_ended_;
  int calls_ = 0;  // Those not yet accepted included.
  std::list<std::future<void>> threads_;
};

}  // namespace ackline::sim
