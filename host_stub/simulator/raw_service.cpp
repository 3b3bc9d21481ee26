// A call's steps on the completion queue, and the thread that polls it.
#include "simulator/raw_service.hpp"

#include <grpcpp/support/async_stream.h>
#include <grpcpp/support/async_unary_call.h>

#include <atomic>

namespace ackline::sim {
namespace {

// For each method. More calls than this at once wait inside gRPC, in order.
constexpr int calls_awaited = 32;

// Set once a handler has taken this thread, which then ends with the handler.
thread_local bool thread_is_taken = false;

grpc::ByteBuffer buffer_of(const std::string& bytes) {
  const grpc::Slice slice(bytes);
  return {&slice, 1};
}

}  // namespace

// Deletes itself once its last operation has completed and gRPC has said that it is done.
class RawService::Call final : public ServerCall {
 public:
  // A tag of the completion queue: what to do once an operation has succeeded or failed.
  struct Step {
    Call* call;
    void (Call::*take)(bool ok);
  };

  Call(RawService& owner, const Route& route) : owner_(owner), route_(route) {
    context_.AsyncNotifyWhenDone(&done_);
    grpc::ServerCompletionQueue* queue = owner.queue_.get();
    if (route.responses == Responses::one) {
      owner.RequestAsyncUnary(route.index, &context_, &request_, &unary_, queue, queue, &accepted_);
    } else {
      owner.RequestAsyncServerStreaming(route.index, &context_, &request_, &stream_, queue, queue,
                                        &accepted_);
    }
  }

  [[nodiscard]] std::string_view metadata(const char* key) const override {
    const auto entry = context_.client_metadata().find(key);
    if (entry == context_.client_metadata().end()) return {};
    return {entry->second.data(), entry->second.size()};
  }

  void take_thread() const override {
    if (thread_is_taken) return;
    owner_.add_poller();
    thread_is_taken = true;
  }

  // While its handler runs, a call can be done for no other reason.
  [[nodiscard]] bool is_cancelled() const override { return is_done_; }

  void respond(const std::string& bytes) override { response_ = buffer_of(bytes); }

  bool write(const std::string& bytes) override {
    take_thread();
    if (!await_write()) return false;
    writing_ = Writing::under_way;
    stream_.Write(buffer_of(bytes), &written_);
    return true;
  }

 private:
  enum class Writing { idle, under_way, failed };

  void on_accepted(bool ok) {
    if (!ok) return release(2);  // The server is stopping. A call that never began is never done.
    owner_.accept_next(route_);
    const grpc::Status status = serve();
    if (route_.responses == Responses::stream) {
      await_write();
      stream_.Finish(status, &finished_);
    } else if (status.ok()) {
      unary_.Finish(response_, status, &finished_);
    } else {
      unary_.FinishWithError(status, &finished_);
    }
  }

  grpc::Status serve() {
    grpc::Slice slice;
    if (!request_.TrySingleSlice(&slice).ok() && !request_.DumpToSingleSlice(&slice).ok()) {
      return {grpc::StatusCode::INVALID_ARGUMENT, "no request came"};
    }
    try {
      return route_.handler(*this, {reinterpret_cast<const char*>(slice.begin()), slice.size()});
    } catch (const std::exception& error) {
      return {grpc::StatusCode::UNKNOWN, error.what()};
    }
  }

  bool await_write() {
    writing_.wait(Writing::under_way);
    return writing_ == Writing::idle;
  }

  void on_written(bool ok) {
    ++references_;  // The writer may finish the call before it has been notified.
    writing_ = ok ? Writing::idle : Writing::failed;
    writing_.notify_one();
    release(1);
  }

  void on_finished(bool /*ok*/) { release(1); }

  void on_done(bool /*ok*/) {
    is_done_ = true;
    release(1);
  }

  void release(int references) {
    if (references_.fetch_sub(references) != references) return;
    RawService& owner = owner_;
    delete this;
    owner.forget_call();
  }

  RawService& owner_;
  const Route& route_;
  grpc::ServerContext context_;
  grpc::ServerAsyncResponseWriter<grpc::ByteBuffer> unary_{&context_};
  grpc::ServerAsyncWriter<grpc::ByteBuffer> stream_{&context_};
  grpc::ByteBuffer request_;
  grpc::ByteBuffer response_;
  std::atomic<Writing> writing_ = Writing::idle;
  std::atomic<bool> is_done_ = false;
  std::atomic<int> references_ = 2;

  Step accepted_{this, &Call::on_accepted};
  Step written_{this, &Call::on_written};
  Step finished_{this, &Call::on_finished};
  Step done_{this, &Call::on_done};
};

// As generated code registers a raw method. gRPC then reads the request before it offers the call,
// which saves a step over its generic service.
void RawService::add(const std::string& path, Responses responses, Handler handler) {
  using grpc::internal::RpcMethod;
  const int index = static_cast<int>(routes_.size());
  routes_.push_back({index, path, responses, std::move(handler)});
  AddMethod(new grpc::internal::RpcServiceMethod(
      routes_.back().path.c_str(),
      responses == Responses::one ? RpcMethod::NORMAL_RPC : RpcMethod::SERVER_STREAMING, nullptr));
  MarkMethodRaw(index);
}

bool RawService::start(grpc::ServerBuilder& builder) {
  builder.RegisterService(this);
  queue_ = builder.AddCompletionQueue();
  running_ = builder.BuildAndStart();
  if (!running_) return false;
  for (const Route& route : routes_) {
    for (int call = 0; call < calls_awaited; ++call) accept_next(route);
  }
  add_poller();
  return true;
}

// No operation may start on a queue that has been shut down, so the calls end first.
RawService::~RawService() {
  if (!running_) return;
  running_->Shutdown(std::chrono::system_clock::now());
  std::unique_lock lock(mutex_);
  call_ended_.wait(lock, [this] { return calls_ == 0; });
  lock.unlock();
  queue_->Shutdown();
  threads_.clear();
}

void RawService::accept_next(const Route& route) {
  {
    const std::lock_guard lock(mutex_);
    ++calls_;
  }
  new Call(*this, route);
}

void RawService::forget_call() {
  const std::lock_guard lock(mutex_);
  if (--calls_ == 0) call_ended_.notify_one();
}

void RawService::add_poller() {
  const std::lock_guard lock(mutex_);
  std::erase_if(threads_, [](const std::future<void>& thread) {
    return thread.wait_for(std::chrono::seconds(0)) == std::future_status::ready;
  });
  threads_.push_back(std::async(std::launch::async, [this] {
    void* tag = nullptr;
    bool ok = false;
    while (!thread_is_taken && queue_->Next(&tag, &ok)) {
      const auto [call, take] = *static_cast<Call::Step*>(tag);
      (call->*take)(ok);
    }
  }));
}

}  // namespace ackline::sim
