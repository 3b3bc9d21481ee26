// Puts a C++ class behind ackline_replica_api. Its methods follow replica.h, and throw Error to
// fail:
//
//   Replica(Config&, const Host&);
//   ackline_replica_head read(const ackline_replica_query&, GiveBytes);
//   void write(const ackline_replica_write&);
//   void meet(std::string_view id, std::string_view report, std::uint32_t within_ms, GiveBytes);
#pragma once

#include <ackline/replica.h>
#include <ackline/sdk/plugin.hpp>

namespace ackline::sdk {

// Gives an entry or a report to the runtime. It need stay valid only for the call.
struct GiveBytes {
  ackline_bytes_visitor visit;
  void* context;
  void operator()(std::uint64_t revision, std::string_view bytes) const {
    if (visit != nullptr) visit(context, revision, str(bytes));
  }
};

template <class Replica>
inline constexpr ackline_replica_api replica_api{
    .struct_size = sizeof(ackline_replica_api),
    .create =
        [](ackline_str config, const ackline_host* host, ackline_replica** replica,
           ackline_error* error) {
          return guard(error, [&] { detail::create<Replica>(config, host, replica); });
        },
    .destroy = detail::destroy<Replica, ackline_replica>,
    .read =
        [](ackline_replica* replica, const ackline_replica_query* query, ackline_replica_head* head,
           ackline_bytes_visitor visit, void* context, ackline_error* error) {
          return guard(error, [&] {
            ackline_replica_head& out = whole(head, "ackline_replica_head");
            fill(out, detail::self<Replica>(replica).read(whole(query, "ackline_replica_query"),
                                                          GiveBytes{visit, context}));
          });
        },
    .write =
        [](ackline_replica* replica, const ackline_replica_write* write, ackline_error* error) {
          return guard(error, [&] {
            detail::self<Replica>(replica).write(whole(write, "ackline_replica_write"));
          });
        },
    .meet =
        [](ackline_replica* replica, ackline_str id, ackline_str report, std::uint32_t within_ms,
           ackline_bytes_visitor visit, void* context, ackline_error* error) {
          return guard(error, [&] {
            detail::self<Replica>(replica).meet(view(id), view(report), within_ms,
                                                GiveBytes{visit, context});
          });
        },
};

}  // namespace ackline::sdk
