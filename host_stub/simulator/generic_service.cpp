// A call's steps on the completion queue, and the threads that poll it.
#include "simulator/generic_service.hpp"

#include <atomic>
#include <optional>

namespace ackline::sim {
namespace {

// Enough that a burst of calls neither waits to be accepted nor starts a thread for each.
constexpr int calls_awaited = 16;
constexpr int max_free_pollers = 16;

// A tag of the completion queue: what to do once an operation has succeeded or failed.
using Continuation = std::function<void(bool ok)>;

grpc::ByteBuffer buffer_of(const std::string& bytes) {
  const grpc::Slice slice(bytes);
  return {&slice, 1};
}

}  // namespace

// Deletes itself once its last operation has completed and gRPC has said that it is done.
class GenericService::Call final : public ServerCall {
 public:
  explicit Call(GenericService& owner) : owner_(owner) {
    context_.AsyncNotifyWhenDone(&done_);
    owner.service_.RequestCall(&context_, &stream_, owner.queue_.get(), owner.queue_.get(),
                               &accepted_);
  }

  [[nodiscard]] std::string metadata(const char* key) const override {
    const auto entry = context_.client_metadata().find(key);
    if (entry == context_.client_metadata().end()) return {};
    return {entry->second.data(), entry->second.size()};
  }

  // While its handler runs, a call can be done for no other reason.
  [[nodiscard]] bool is_cancelled() const override { return is_done_; }

  void respond(const std::string& bytes) override { response_ = buffer_of(bytes); }

  bool write(const std::string& bytes) override {
    write_result_ = {};
    std::future<bool> result = write_result_.get_future();
    stream_.Write(buffer_of(bytes), &written_);
    return result.get();
  }

 private:
  void on_accepted(bool ok) {
    if (!ok) return release(2);  // The server is stopping. A call that never began is never done.
    owner_.accept_next();
    stream_.Read(&request_, &read_);
  }

  void on_read(bool ok) {
    const grpc::Status status = serve(ok);
    if (status.ok() && response_) {
      stream_.WriteAndFinish(*response_, {}, status, &finished_);
    } else {
      stream_.Finish(status, &finished_);
    }
  }

  grpc::Status serve(bool has_request) {
    const auto handler = owner_.handlers_.find(context_.method());
    if (handler == owner_.handlers_.end()) return {grpc::StatusCode::UNIMPLEMENTED, ""};
    grpc::Slice slice;
    if (!has_request || !request_.DumpToSingleSlice(&slice).ok()) {
      return {grpc::StatusCode::INVALID_ARGUMENT, "no request came"};
    }
    return owner_.run_handler(handler->second, *this,
                              {reinterpret_cast<const char*>(slice.begin()), slice.size()});
  }

  void release(int references) {
    if (references_.fetch_sub(references) != references) return;
    GenericService& owner = owner_;
    delete this;
    owner.forget_call();
  }

  GenericService& owner_;
  grpc::GenericServerContext context_;
  grpc::GenericServerAsyncReaderWriter stream_{&context_};
  grpc::ByteBuffer request_;
  std::optional<grpc::ByteBuffer> response_;
  std::promise<bool> write_result_;
  std::atomic<bool> is_done_ = false;
  std::atomic<int> references_ = 2;

  Continuation accepted_ = [this](bool ok) { on_accepted(ok); };
  Continuation read_ = [this](bool ok) { on_read(ok); };
  // The promise is moved out first, as the writer may start its next write at once.
  Continuation written_ = [this](bool ok) {
    std::promise<bool>(std::move(write_result_)).set_value(ok);
  };
  Continuation finished_ = [this](bool) { release(1); };
  Continuation done_ = [this](bool) {
    is_done_ = true;
    release(1);
  };
};

bool GenericService::start(grpc::ServerBuilder& builder) {
  builder.RegisterAsyncGenericService(&service_);
  queue_ = builder.AddCompletionQueue();
  server_ = builder.BuildAndStart();
  if (!server_) return false;
  for (int call = 0; call < calls_awaited; ++call) accept_next();
  const std::lock_guard lock(mutex_);
  add_poller();
  return true;
}

// No operation may start on a queue that has been shut down, so the calls end first.
GenericService::~GenericService() {
  if (!server_) return;
  server_->Shutdown(std::chrono::system_clock::now());
  std::unique_lock lock(mutex_);
  call_ended_.wait(lock, [this] { return calls_ == 0; });
  lock.unlock();
  queue_->Shutdown();
  pollers_.clear();
}

void GenericService::accept_next() {
  {
    const std::lock_guard lock(mutex_);
    ++calls_;
  }
  new Call(*this);
}

void GenericService::forget_call() {
  const std::lock_guard lock(mutex_);
  if (--calls_ == 0) call_ended_.notify_one();
}

// With the mutex held.
void GenericService::add_poller() {
  std::erase_if(pollers_, [](const std::future<void>& poller) {
    return poller.wait_for(std::chrono::seconds(0)) == std::future_status::ready;
  });
  pollers_.push_back(std::async(std::launch::async, [this] { poll(); }));
  ++free_pollers_;
}

void GenericService::poll() {
  void* tag = nullptr;
  bool ok = false;
  while (queue_->Next(&tag, &ok)) {
    // A copy, because the call that owns it may be deleted while it runs.
    const Continuation next = *static_cast<Continuation*>(tag);
    next(ok);
    const std::lock_guard lock(mutex_);
    if (free_pollers_ <= max_free_pollers) continue;
    --free_pollers_;
    return;
  }
}

grpc::Status GenericService::run_handler(const Handler& handler, Call& call,
                                         std::string_view request) {
  std::unique_lock lock(mutex_);
  if (--free_pollers_ == 0) add_poller();
  lock.unlock();
  grpc::Status status;
  try {
    status = handler(call, request);
  } catch (const std::exception& error) {
    status = {grpc::StatusCode::UNKNOWN, error.what()};
  }
  lock.lock();
  ++free_pollers_;
  return status;
}

}  // namespace ackline::sim
