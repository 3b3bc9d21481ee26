// Serves methods that are named at run time, with bytes for messages, on gRPC's generic service.
//
// That service is asynchronous, but handlers here may block: each runs on the thread that read its
// request, and another thread takes over the polling. gRPC's callback flavour would be shorter, but
// in release 1.51 its idle threads sleep for 100 ms at a time, which shows in the latencies.
#pragma once

#include <grpcpp/generic/async_generic_service.h>
#include <grpcpp/server_builder.h>

#include <condition_variable>
#include <functional>
#include <future>
#include <list>
#include <map>
#include <mutex>

namespace ackline::sim {

// One call, as its handler sees it.
class ServerCall {
 public:
  // Empty if the caller sent none.
  [[nodiscard]] virtual std::string metadata(const char* key) const = 0;
  [[nodiscard]] virtual bool is_cancelled() const = 0;
  // A unary call's response, which leaves together with an OK status.
  virtual void respond(const std::string& bytes) = 0;
  // One response of a stream. Blocks, and is false once the caller has gone.
  virtual bool write(const std::string& bytes) = 0;

 protected:
  ~ServerCall() = default;
};

class GenericService {
 public:
  using Handler = std::function<grpc::Status(ServerCall&, std::string_view request)>;

  GenericService() = default;
  GenericService(const GenericService&) = delete;
  GenericService& operator=(const GenericService&) = delete;
  // Cancels every call, and waits for their handlers to return.
  ~GenericService();

  // Before start. The path is /package.Service/Method.
  void add(const std::string& path, Handler handler) { handlers_[path] = std::move(handler); }
  // False if the server cannot be built.
  [[nodiscard]] bool start(grpc::ServerBuilder& builder);

 private:
  class Call;

  void accept_next();
  void forget_call();
  void poll();
  void add_poller();
  grpc::Status run_handler(const Handler& handler, Call& call, std::string_view request);

  std::map<std::string, Handler> handlers_;
  grpc::AsyncGenericService service_;
  std::unique_ptr<grpc::ServerCompletionQueue> queue_;
  std::unique_ptr<grpc::Server> server_;

  std::mutex mutex_;
  std::condition_variable call_ended_;
  int calls_ = 0;         // Those not yet accepted included.
  int free_pollers_ = 0;  // Threads that are in no handler.
  std::list<std::future<void>> pollers_;
};

}  // namespace ackline::sim
