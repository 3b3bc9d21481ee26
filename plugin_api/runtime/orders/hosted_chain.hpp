// A chain plugin's instance, with C++ calls in the place of its C table and its sink.
#pragma once

#include <ackline/sdk/records.hpp>
#include <ackline/sdk/visitor.hpp>

#include "support/loader.hpp"
#include "support/owned.hpp"

namespace ackline::runtime {

[[nodiscard]] inline ackline_chain_query selecting(std::int32_t select) noexcept {
  auto query = sdk::sized<ackline_chain_query>();
  query.select = select;
  return query;
}

class HostedChain {
 public:
  class Listener {
   public:
    virtual void on_event(const ackline_event& event) = 0;
    virtual void on_command(const ackline_command& command) = 0;
    virtual void on_reply(const ackline_reply& reply) = 0;
    virtual ackline_status on_exposure(const ackline_exposure& exposure) = 0;
    virtual void on_changed(const ackline_chain_record& record) = 0;
    // A call that may change a chain has returned, with all its outputs given.
    virtual void on_call_end() = 0;
    // The chain cannot be trusted: one of the calls above failed, so an output of the chain's is
    // lost, or the chain has found one of its invariants broken.
    virtual void latch(std::string_view cause) noexcept = 0;

   protected:
    ~Listener() = default;
  };

  // Blocks. Its outputs go nowhere until it serves, so a failed import leaves no trace.
  HostedChain(const Loader& loader, const std::string& name);
  HostedChain(const HostedChain&) = delete;
  HostedChain& operator=(const HostedChain&) = delete;

  // Null takes it out of service.
  void serve(Listener* listener);

  [[nodiscard]] bool is_in_call() const noexcept { return in_call_; }
  [[nodiscard]] bool lost_exposure() const noexcept { return lost_exposure_; }
  [[nodiscard]] const Module& module() const noexcept { return instance_.module; }

  // As the functions of these names in chain.h. The refusal's message is held by error.
  sdk::Refusal submit(const ackline_request& request, std::int64_t now_unix_ns,
                      sdk::ErrorSlot& error);
  // Returns the status of the client's reply.
  ackline_status complete(const ackline_command& command, const ackline_completion& completion,
                          std::int64_t now_unix_ns);
  // These throw if the chain fails.
  void apply(const ackline_execution& execution, std::int64_t now_unix_ns);
  void apply(const ackline_cancel_reject& reject, std::int64_t now_unix_ns);
  bool reconcile(const ackline_finding& finding, std::int64_t now_unix_ns);
  void tick(std::int64_t now_unix_ns);
  ackline_status import_record(const ackline_chain_record& record, sdk::ErrorSlot& error);
  ackline_status restore_record(const ackline_chain_record& stored, std::int64_t now_unix_ns,
                                sdk::ErrorSlot& error);
  [[nodiscard]] bool can_drop() const noexcept { return api_.drop_record != nullptr; }
  void drop_record(std::string_view chain_id);

  // Calls visit(const ackline_chain_record&), which may return false to stop, and passes on what
  // it throws.
  template <class Visit>
  void each(const ackline_chain_query& query, Visit visit) const {
    sdk::visit_each<ackline_chain_record>(
        [&](auto visitor, void* context, ackline_error* error) {
          return api_.visit(instance_.get(), &query, visitor, context, error);
        },
        visit);
  }

  // Visits the chain that has a version of that id, if it is held.
  template <class Visit>
  void with(std::string_view order_id, Visit visit) const {
    ackline_chain_query query = selecting(ACKLINE_SELECT_ONE);
    query.order_id = sdk::str(order_id);
    each(query, visit);
  }

  template <class Visit>
  void with_exchange_id(ackline_str exchange_order_id, Visit visit) const {
    ackline_chain_query query = selecting(ACKLINE_SELECT_ONE);
    query.exchange_order_id = exchange_order_id;
    each(query, visit);
  }

  // Visits the open chain that a replace or a cancel names.
  template <class Visit>
  void with_target(const ackline_request& request, Visit visit) const {
    ackline_chain_query target = selecting(ACKLINE_SELECT_ONE);
    target.account = request.account;
    target.order_id = request.target_id;
    target.cid = request.cid;
    target.has_cid = request.has_cid;
    each(target, [&](const ackline_chain_record& record) {
      if (!sdk::has_ended(record.state) && sdk::view(record.account) == sdk::view(request.account))
        visit(record);
    });
  }

  // The id of the chain that a report's clord id names, if that chain has no exchange id yet, or
  // else empty. Until then an order bears its own id or its cancel's.
  [[nodiscard]] std::string awaiting_exchange_id(std::string_view clord_id) const;

 private:
  template <class Value, void (Listener::*method)(const Value&)>
  static void relay(void* context, const Value* value) noexcept;
  static ackline_status relay_exposure(void* context, const ackline_exposure* exposure) noexcept;
  // Calls a function of the chain's whose last argument is error. Latches if its status is one that
  // the chain cannot be trusted after, or any failure at all if it must not fail.
  template <class Function, class... Arguments>
  ackline_status call(bool must_not_fail, sdk::ErrorSlot& error, Function function,
                      Arguments... arguments);
  [[nodiscard]] bool reports_broken_invariant(ackline_status status) const noexcept;

  bool in_call_ = false;
  bool lost_exposure_ = false;
  Listener* listener_ = nullptr;
  std::vector<Owned<ackline_exposure>> withheld_;
  ackline_chain_sink sink_;
  ChainInstance instance_;
  ackline_chain_api api_;  // With null for what an older plugin lacks.
};

}  // namespace ackline::runtime
