// Between the gRPC services' messages and the exchange's own types. A request that cannot be read
// throws std::invalid_argument.
#pragma once

#include "connamara/ep3/v1beta1/api.pb.h"
#include "simulator/dropcopy_log.hpp"
#include "simulator/history.hpp"
#include "simulator/native.hpp"

namespace ackline::sim {

Order read_request(const ep3::InsertOrderRequest& request, std::string participant);
CancelRequest read_request(const ep3::CancelOrderRequest& request, std::string participant);
ReplaceRequest read_request(const ep3::CancelReplaceOrderRequest& request, std::string participant);
Query read_request(const ep3::SearchOrdersRequest& request);
Query read_request(const ep3::SearchExecutionsRequest& request);

void write_page(const Page<Execution>& page, bool with_last_execution,
                ep3::SearchOrdersResponse& response);
void write_page(const Page<Report>& page, ep3::SearchExecutionsResponse& response);

using Subscription = ep3::CreateDropCopySubscriptionRequest;
using BatchPart = ep3::CreateDropCopySubscriptionResponse;

DropCopyLog::Reader open_reader(const Subscription& subscription, const DropCopyLog& log);

// What the subscription's filters pass, framed as one batch. Always at least one part.
std::vector<BatchPart*> frame_batch(const std::vector<SharedEvents>& batch,
                                    const Subscription& subscription, const Offsets& token,
                                    int part_executions, google::protobuf::Arena& arena);

}  // namespace ackline::sim
