// Renders the exchange's own executions as the native messages of its gRPC services. It never
// reads a bus record, so agreement with a feed's synthesis means something.
#pragma once

#include "simulator/orders.hpp"

namespace connamara::ep3::v1beta1 {
class CancelReject;
class Execution;
class Order;
}  // namespace connamara::ep3::v1beta1

namespace ackline::sim {

namespace ep3 = connamara::ep3::v1beta1;

// The order as that execution left it.
void render_native(const Execution& execution, ep3::Order& out);
void render_native(const Execution& execution, ep3::Execution& out);
void render_native(const CancelReject& reject, ep3::CancelReject& out);

}  // namespace ackline::sim
