// Puts a C++ class behind ackline_entry_api. Its methods follow entry.h, and throw Error to fail:
//
//   Entry(Config&, const Host&);                    the destructor abandons its calls
//   void start();
//   void send(const ackline_command&);
//   void poll(std::uint32_t max_completions, Deliver);    calls deliver(const ackline_completion&)
//   bool connected();
#pragma once

#include <ackline/entry.h>
#include <ackline/sdk/plugin.hpp>

namespace ackline::sdk {

// Gives a completion to the runtime. It need stay valid only for the call.
struct Deliver {
  ackline_completion_visitor visit;
  void* context;
  void operator()(const ackline_completion& completion) const { visit(context, &completion); }
};

template <class Entry>
inline constexpr ackline_entry_api entry_api{
    .struct_size = sizeof(ackline_entry_api),
    .create =
        [](ackline_str config, const ackline_host* host, ackline_entry** entry,
           ackline_error* error) {
          return guard(error, [&] { detail::create<Entry>(config, host, entry); });
        },
    .destroy = detail::destroy<Entry, ackline_entry>,
    .start =
        [](ackline_entry* entry, ackline_error* error) {
          return guard(error, [&] { detail::self<Entry>(entry).start(); });
        },
    .send =
        [](ackline_entry* entry, const ackline_command* command, ackline_error* error) {
          return guard(error, [&] {
            detail::self<Entry>(entry).send(widened(whole(command, "ackline_command")));
          });
        },
    .poll =
        [](ackline_entry* entry, std::uint32_t max_completions, ackline_completion_visitor visit,
           void* context, ackline_error* error) {
          return guard(error, [&] {
            if (visit == nullptr) fail(ACKLINE_INVALID_ARGUMENT, "the visitor is null");
            detail::self<Entry>(entry).poll(max_completions, Deliver{visit, context});
          });
        },
    .health =
        [](ackline_entry* entry, ackline_entry_health* health) {
          return guard(nullptr, [&] {
            auto found = sized<ackline_entry_health>();
            found.connected = detail::self<Entry>(entry).connected();
            fill(whole(health, "ackline_entry_health"), found);
          });
        },
};

}  // namespace ackline::sdk
