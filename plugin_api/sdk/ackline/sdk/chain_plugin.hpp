// Puts a C++ class behind ackline_chain_api. Its methods follow chain.h, and throw Error to fail:
//
//   Chains(Config&, const Host&, const ackline_chain_sink&);
//   Refusal submit(const ackline_request&, std::int64_t now_unix_ns);
//   ackline_status complete(const ackline_command&, const ackline_completion&, now_unix_ns);
//   void apply(const ackline_execution&, now_unix_ns);
//   void apply(const ackline_cancel_reject&, now_unix_ns);
//   bool reconcile(const ackline_finding&, now_unix_ns);
//   void tick(now_unix_ns);
//   void visit(const ackline_chain_query&, ackline_record_visitor, void* context);
//   void import_record(const ackline_chain_record&);     also serves restore_record
//   void drop_record(std::string_view chain_id);         optional
#pragma once

#include <ackline/chain.h>
#include <ackline/sdk/plugin.hpp>
#include <ackline/sdk/records.hpp>
#include <ackline/sdk/restart.hpp>

namespace ackline::sdk {
namespace detail {

template <class Chains>
constexpr decltype(ackline_chain_api::drop_record) drop_record_of() {
  if constexpr (requires(Chains chains) { chains.drop_record(std::string_view()); }) {
    return [](ackline_chain* chain, ackline_str chain_id, ackline_error* error) {
      return guard(error, [&] { self<Chains>(chain).drop_record(view(chain_id)); });
    };
  } else {
    return nullptr;
  }
}

}  // namespace detail

template <class Chains>
inline constexpr ackline_chain_api chain_api{
    .struct_size = sizeof(ackline_chain_api),
    .create =
        [](ackline_str config, const ackline_host* host, const ackline_chain_sink* sink,
           ackline_chain** chain, ackline_error* error) {
          return guard(error, [&] {
            detail::create<Chains>(config, host, chain, whole(sink, "ackline_chain_sink"));
          });
        },
    .destroy = detail::destroy<Chains, ackline_chain>,
    .submit =
        [](ackline_chain* chain, const ackline_request* request, std::int64_t now_ns,
           std::int32_t* reject_reason, ackline_error* error) {
          return guard(error, [&] {
            const Refusal refusal =
                detail::self<Chains>(chain).submit(whole(request, "ackline_request"), now_ns);
            if (!refusal) return refusal.status;
            if (reject_reason != nullptr) *reject_reason = refusal.reject_reason;
            return report(error, refusal.status, refusal.message);
          });
        },
    .complete =
        [](ackline_chain* chain, const ackline_command* command,
           const ackline_completion* completion, std::int64_t now_ns, ackline_status* reply,
           ackline_error* error) {
          return guard(error, [&] {
            const ackline_status status = detail::self<Chains>(chain).complete(
                whole(command, "ackline_command"), whole(completion, "ackline_completion"), now_ns);
            if (reply != nullptr) *reply = status;
          });
        },
    .apply_execution =
        [](ackline_chain* chain, const ackline_execution* execution, std::int64_t now_ns,
           ackline_error* error) {
          return guard(error, [&] {
            detail::self<Chains>(chain).apply(whole(execution, "ackline_execution"), now_ns);
          });
        },
    .apply_cancel_reject =
        [](ackline_chain* chain, const ackline_cancel_reject* reject, std::int64_t now_ns,
           ackline_error* error) {
          return guard(error, [&] {
            detail::self<Chains>(chain).apply(whole(reject, "ackline_cancel_reject"), now_ns);
          });
        },
    .reconcile =
        [](ackline_chain* chain, const ackline_finding* finding, std::int64_t now_ns,
           std::uint8_t* differs, ackline_error* error) {
          return guard(error, [&] {
            const bool changes =
                detail::self<Chains>(chain).reconcile(whole(finding, "ackline_finding"), now_ns);
            if (differs != nullptr) *differs = changes;
          });
        },
    .tick =
        [](ackline_chain* chain, std::int64_t now_ns, ackline_error* error) {
          return guard(error, [&] { detail::self<Chains>(chain).tick(now_ns); });
        },
    .visit =
        [](ackline_chain* chain, const ackline_chain_query* query, ackline_record_visitor visit,
           void* context, ackline_error* error) {
          return guard(error, [&] {
            if (visit == nullptr) fail(ACKLINE_INVALID_ARGUMENT, "the visitor is null");
            detail::self<Chains>(chain).visit(whole(query, "ackline_chain_query"), visit, context);
          });
        },
    .import_record =
        [](ackline_chain* chain, const ackline_chain_record* record, ackline_error* error) {
          return guard(error, [&] {
            detail::self<Chains>(chain).import_record(whole(record, "ackline_chain_record"));
          });
        },
    .restore_record =
        [](ackline_chain* chain, const ackline_chain_record* record, std::int64_t now_ns,
           ackline_error* error) {
          return guard(error, [&] {
            const RestartedRecord restarted(whole(record, "ackline_chain_record"), now_ns);
            detail::self<Chains>(chain).import_record(restarted.get());
          });
        },
    .drop_record = detail::drop_record_of<Chains>(),
};

}  // namespace ackline::sdk
