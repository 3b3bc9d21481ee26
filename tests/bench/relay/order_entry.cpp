// gRPC's asynchronous client, with one thread on its completion queue.
#include "bench/relay/relay.hpp"

#include "connamara/ep3/v1beta1/api.pb.h"

#include <absl/synchronization/mutex.h>
#include <grpcpp/grpcpp.h>
#include <grpcpp/impl/rpc_method.h>
#include <grpcpp/support/async_unary_call.h>
#include <boost/asio/io_context.hpp>
#include <boost/asio/post.hpp>
#include <protozero/pbf_reader.hpp>
#include <protozero/pbf_writer.hpp>

#include <thread>

namespace ackline::relay {
namespace {

namespace api = connamara::ep3::v1beta1;
using grpc::internal::RpcMethod;

constexpr std::chrono::seconds call_deadline(5);

std::shared_ptr<grpc::Channel> connect(const std::string& target) {
  absl::SetMutexDeadlockDetectionMode(absl::OnDeadlockCycle::kIgnore);  // Debian turns it on.
  grpc::ChannelArguments arguments;
  arguments.SetInt(GRPC_ARG_ENABLE_RETRIES, 0);
  arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  arguments.SetInt(GRPC_ARG_ENABLE_CHANNELZ, 0);
  auto channel = grpc::CreateCustomChannel(target, grpc::InsecureChannelCredentials(), arguments);
  if (!channel->WaitForConnected(std::chrono::system_clock::now() + call_deadline))
    throw std::runtime_error("cannot connect to " + target);
  return channel;
}

void add_text(protozero::pbf_writer& out, protozero::pbf_tag_type number, std::string_view text) {
  out.add_string(number, text.data(), text.size());
}

struct Call {
  OrderEntry::OnReturn on_return;
  grpc::ClientContext context;
  grpc::ByteBuffer response;
  grpc::Status status;

  void report() const {
    if (!status.ok()) return on_return(false, status.error_message());
    grpc::Slice bytes;
    if (!response.TrySingleSlice(&bytes).ok()) std::ignore = response.DumpToSingleSlice(&bytes);
    protozero::pbf_reader fields(reinterpret_cast<const char*>(bytes.begin()), bytes.size());
    if (!fields.next(api::InsertOrderResponse::kOrderIdFieldNumber)) return on_return(true, {});
    const protozero::data_view id = fields.get_view();
    on_return(true, {id.data(), id.size()});
  }
};

}  // namespace

class OrderEntry::Impl {
 public:
  Impl(boost::asio::io_context& loop, const std::string& target)
      : channel_(connect(target)), thread_([this, &loop] {
          void* tag = nullptr;
          for (bool ok = false; queue_.Next(&tag, &ok);) {
            post(loop, [call = std::unique_ptr<Call>(static_cast<Call*>(tag))] { call->report(); });
          }
        }) {}

  ~Impl() { queue_.Shutdown(); }

  // Through a registered method, as a generated stub would.
  void start(const RpcMethod& method, OnReturn on_return) {
    auto* const call = new Call;  // The queue's until it returns.
    call->on_return = std::move(on_return);
    call->context.set_deadline(std::chrono::system_clock::now() + call_deadline);
    const grpc::Slice bytes(request);
    request.clear();
    auto* const reader = grpc::internal::ClientAsyncResponseReaderHelper::Create<grpc::ByteBuffer>(
        channel_.get(), &queue_, method, &call->context, grpc::ByteBuffer(&bytes, 1));
    reader->StartCall();
    reader->Finish(&call->response, &call->status, call);
  }

 private:
  std::shared_ptr<grpc::Channel> channel_;
  grpc::CompletionQueue queue_;
  std::jthread thread_;

 public:
  std::string request;
  const RpcMethod insert{"/connamara.ep3.v1beta1.OrderEntryAPI/InsertOrder", RpcMethod::NORMAL_RPC,
                         channel_};
  const RpcMethod cancel{"/connamara.ep3.v1beta1.OrderEntryAPI/CancelOrder", RpcMethod::NORMAL_RPC,
                         channel_};
};

OrderEntry::OrderEntry(boost::asio::io_context& loop, const std::string& target)
    : impl_(std::make_unique<Impl>(loop, target)) {}

OrderEntry::~OrderEntry() = default;

void OrderEntry::insert(const Terms& terms, OnReturn on_return) {
  using Request = api::InsertOrderRequest;
  protozero::pbf_writer out(impl_->request);
  out.add_enum(Request::kTypeFieldNumber, api::ORDER_TYPE_LIMIT);
  out.add_enum(Request::kSideFieldNumber, terms.sells ? api::SIDE_SELL : api::SIDE_BUY);
  out.add_int64(Request::kOrderQtyFieldNumber, terms.qty_scaled);
  add_text(out, Request::kSymbolFieldNumber, terms.symbol);
  out.add_int64(Request::kPriceFieldNumber, terms.price_scaled);
  out.add_enum(Request::kTimeInForceFieldNumber, terms.immediate
                                                     ? api::TIME_IN_FORCE_IMMEDIATE_OR_CANCEL
                                                     : api::TIME_IN_FORCE_GOOD_TILL_CANCEL);
  add_text(out, Request::kClordIdFieldNumber, terms.clord_id);
  add_text(out, Request::kAccountFieldNumber, terms.account);
  add_text(out, Request::kSelfMatchPreventionIdFieldNumber, terms.account);
  impl_->start(impl_->insert, std::move(on_return));
}

void OrderEntry::cancel(std::string_view exchange_order_id, std::string_view symbol,
                        OnReturn on_return) {
  protozero::pbf_writer out(impl_->request);
  add_text(out, api::CancelOrderRequest::kOrderIdFieldNumber, exchange_order_id);
  add_text(out, api::CancelOrderRequest::kSymbolFieldNumber, symbol);
  impl_->start(impl_->cancel, std::move(on_return));
}

}  // namespace ackline::relay
