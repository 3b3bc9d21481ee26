// Serves handlers of the stand-in's messages under a dialect's method names and encodings.
#pragma once

#include "simulator/dialect.hpp"
#include "simulator/raw_service.hpp"

namespace ackline::sim {

class DialectService {
 public:
  // False once the caller has gone.
  using Writer = std::function<bool(const Dialect::Proto&)>;

  // Borrows both.
  DialectService(const Dialect& dialect, RawService& service)
      : dialect_(dialect), service_(service) {}

  template <typename Owner, typename Request, typename Response>
  void add(const std::string& name, Owner& owner,
           grpc::Status (Owner::*handle)(const ServerCall&, const Request*, Response*)) {
    add_method<Request>(name, RawService::Responses::one,
                        [this, &owner, handle](ServerCall& call, const Request& request) {
                          Response response;
                          grpc::Status status = (owner.*handle)(call, &request, &response);
                          if (status.ok()) call.respond(dialect_.encode(response));
                          return status;
                        });
  }

  template <typename Owner, typename Request>
  void add(const std::string& name, Owner& owner,
           grpc::Status (Owner::*handle)(const ServerCall&, const Request*, const Writer&)) {
    add_method<Request>(name, RawService::Responses::stream,
                        [this, &owner, handle](ServerCall& call, const Request& request) {
                          return (owner.*handle)(call, &request, [&](const Dialect::Proto& part) {
                            return call.write(dialect_.encode(part));
                          });
                        });
  }

 private:
  template <typename Request, typename Work>
  void add_method(const std::string& name, RawService::Responses responses, Work work) {
    const std::string& path = dialect_.method_path(name);
    if (path.empty()) return;
    service_.add(path, responses,
                 [this, work](ServerCall& call, std::string_view bytes) -> grpc::Status {
                   try {
                     Request request;
                     dialect_.decode(bytes, request);
                     return work(call, request);
                   } catch (const std::invalid_argument& error) {
                     return {grpc::StatusCode::INVALID_ARGUMENT, error.what()};
                   } catch (const std::range_error& error) {
                     return {grpc::StatusCode::INTERNAL, error.what()};
                   }
                 });
  }

  const Dialect& dialect_;
  RawService& service_;
};

}  // namespace ackline::sim
