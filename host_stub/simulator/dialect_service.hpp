// Serves handlers of the stand-in's messages under a dialect's method names and encodings. It
// registers them as gRPC's generated code would, but with bytes for requests and responses.
#pragma once

#include <grpcpp/impl/service_type.h>
#include <grpcpp/server_context.h>
#include <grpcpp/support/byte_buffer.h>
#include <grpcpp/support/method_handler.h>
#include <grpcpp/support/sync_stream.h>

#include "simulator/dialect.hpp"

namespace ackline::sim {

class DialectService final : public grpc::Service {
 public:
  // False once the caller has gone.
  using Writer = std::function<bool(const Dialect::Proto&)>;

  explicit DialectService(const Dialect& dialect) : dialect_(dialect) {}

  template <typename Owner, typename Request, typename Response>
  void add(const std::string& name, Owner& owner,
           grpc::Status (Owner::*handle)(grpc::ServerContext*, const Request*, Response*)) {
    const auto call = [this, &owner, handle](auto*, auto* context, const Bytes* in, Bytes* out) {
      return with_request<Request>(*in, [&](const Request& request) {
        Response response;
        grpc::Status status = (owner.*handle)(context, &request, &response);
        if (status.ok()) *out = encoded(response);
        return status;
      });
    };
    add_method<grpc::internal::RpcMethodHandler<DialectService, Bytes, Bytes>>(
        name, grpc::internal::RpcMethod::NORMAL_RPC, call);
  }

  template <typename Owner, typename Request>
  void add(const std::string& name, Owner& owner,
           grpc::Status (Owner::*handle)(grpc::ServerContext*, const Request*, const Writer&)) {
    const auto call = [this, &owner, handle](auto*, auto* context, const Bytes* in, auto* stream) {
      const Writer write = [&](const Dialect::Proto& part) { return stream->Write(encoded(part)); };
      return with_request<Request>(
          *in, [&](const Request& request) { return (owner.*handle)(context, &request, write); });
    };
    add_method<grpc::internal::ServerStreamingHandler<DialectService, Bytes, Bytes>>(
        name, grpc::internal::RpcMethod::SERVER_STREAMING, call);
  }

 private:
  using Bytes = grpc::ByteBuffer;

  template <typename Handler, typename Call>
  void add_method(const std::string& name, grpc::internal::RpcMethod::RpcType type, Call call) {
    const std::string& path = dialect_.method_path(name);
    if (path.empty()) return;
    AddMethod(new grpc::internal::RpcServiceMethod(path.c_str(), type, new Handler(call, this)));
  }

  template <typename Request, typename Work>
  grpc::Status with_request(const Bytes& bytes, const Work& work) const try {
    grpc::Slice slice;
    if (!bytes.DumpToSingleSlice(&slice).ok()) throw std::invalid_argument("no request came");
    Request request;
    dialect_.decode({reinterpret_cast<const char*>(slice.begin()), slice.size()}, request);
    return work(request);
  } catch (const std::invalid_argument& error) {
    return {grpc::StatusCode::INVALID_ARGUMENT, error.what()};
  } catch (const std::range_error& error) {
    return {grpc::StatusCode::INTERNAL, error.what()};
  }

  [[nodiscard]] Bytes encoded(const Dialect::Proto& message) const {
    const grpc::Slice slice(dialect_.encode(message));
    return {&slice, 1};
  }

  const Dialect& dialect_;
};

}  // namespace ackline::sim
