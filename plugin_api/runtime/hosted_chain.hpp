// A chain plugin's instance, with its sink and C++ calls in the place of the C ones.
#pragma once

#include <ackline/sdk/host.hpp>
#include <ackline/sdk/records.hpp>

#include "loader.hpp"
#include "owned.hpp"

namespace ackline::runtime {

class HostedChain {
 public:
  class Listener {
   public:
    virtual void on_event(const ackline_event& event) = 0;
    virtual void on_command(const ackline_command& command) = 0;
    virtual void on_reply(const ackline_reply& reply) = 0;
    virtual ackline_status on_exposure(const ackline_exposure& exposure) = 0;
    virtual void on_changed(const ackline_chain_record& record) = 0;
    // One of the others failed, so the chain has said something that nobody heard.
    virtual void on_lost(const ackline_error& cause) noexcept = 0;

   protected:
    ~Listener() = default;
  };

  // Blocks. Until it serves, it reaches nobody, so a failed import leaves no trace.
  HostedChain(const Loader& loader, const std::string& name) {
    sink_ = {sizeof sink_,
             this,
             relay<ackline_event, &Listener::on_event>,
             relay<ackline_command, &Listener::on_command>,
             relay<ackline_reply, &Listener::on_reply>,
             relay_exposure,
             relay<ackline_chain_record, &Listener::on_changed>};
    instance_ = loader.chain(name, sink_);
  }
  HostedChain(const HostedChain&) = delete;
  HostedChain& operator=(const HostedChain&) = delete;

  // Null takes it out of service.
  void serve(Listener* listener) {
    listener_ = listener;
    for (const Owned<ackline_exposure>& exposure : std::exchange(withheld_, {}))
      listener->on_exposure(*exposure);
  }

  [[nodiscard]] bool lost_exposure() const noexcept { return lost_exposure_; }
  [[nodiscard]] const Module& module() const noexcept { return instance_.module; }
  [[nodiscard]] const ackline_chain_api& api() const noexcept { return *instance_.api; }
  [[nodiscard]] ackline_chain* get() const noexcept { return instance_.get(); }

  // Calls a function of the table that ends in an ackline_error, and throws if it fails.
  template <class Function, class... Arguments>
  void call(Function ackline_chain_api::*function, Arguments... arguments) const {
    sdk::ErrorSlot error;
    error.check((api().*function)(get(), arguments..., &error));
  }

  // Visits the chain that has a version of that id, if it is held.
  template <class Visit>
  void with(std::string_view order_id, Visit visit) const {
    auto query = sdk::sized<ackline_chain_query>();
    query.select = ACKLINE_SELECT_ONE;
    query.order_id = sdk::str(order_id);
    each(query, visit);
  }

  // The id of the chain that a report's clord id names, if that chain has no exchange id yet, or
  // else empty. Until then an order bears its own id or its cancel's.
  [[nodiscard]] std::string awaiting_exchange_id(std::string_view clord_id) const {
    std::string chain_id;
    for (const std::string_view id :
         {clord_id, clord_id.substr(0, clord_id.rfind(sdk::cancel_infix))}) {
      with(id, [&chain_id](const ackline_chain_record& record) {
        if (record.exchange_order_id.size == 0) chain_id = sdk::view(record.chain_id);
      });
      if (!chain_id.empty()) break;
    }
    return chain_id;
  }

  // Calls visit(const ackline_chain_record&), which may return false to stop, and passes on what
  // it throws.
  template <class Visit>
  void each(const ackline_chain_query& query, Visit visit) const {
    struct Visitor {
      Visit& visit;
      sdk::ErrorSlot error;
    } visitor{visit, {}};
    const ackline_record_visitor step = [](void* context, const ackline_chain_record* lent) {
      Visitor& self = *static_cast<Visitor*>(context);
      return sdk::guard(&self.error, [&]() -> std::int32_t {
        const ackline_chain_record& record = sdk::whole(lent, "ackline_chain_record");
        if constexpr (std::is_void_v<decltype(self.visit(record))>) {
          self.visit(record);
          return 0;
        } else {
          return self.visit(record) ? 0 : 1;
        }
      });
    };
    call(&ackline_chain_api::visit, &query, step, static_cast<void*>(&visitor));
    visitor.error.check(visitor.error.code);
  }

 private:
  template <class Value, void (Listener::*method)(const Value&)>
  static void relay(void* context, const Value* value) noexcept {
    const HostedChain& self = *static_cast<HostedChain*>(context);
    sdk::ErrorSlot error;
    if (self.listener_ == nullptr) return;
    if (sdk::guard(&error, [&] {
          (self.listener_->*method)(sdk::whole(value, "the chain's output"));
        }) != ACKLINE_OK) {
      self.listener_->on_lost(error);
    }
  }

  static ackline_status relay_exposure(void* context, const ackline_exposure* lent) noexcept {
    HostedChain& self = *static_cast<HostedChain*>(context);
    ackline_status answer = ACKLINE_OK;
    sdk::ErrorSlot error;
    const ackline_status status = sdk::guard(&error, [&] {
      const ackline_exposure& exposure = sdk::whole(lent, "ackline_exposure");
      if (self.listener_ != nullptr) {
        answer = self.listener_->on_exposure(exposure);
      } else {
        self.withheld_.emplace_back(exposure);
      }
    });
    if (status == ACKLINE_OK) return answer;
    if (self.listener_ != nullptr) self.listener_->on_lost(error);
    self.lost_exposure_ = true;
    return status;
  }

  bool lost_exposure_ = false;
  Listener* listener_ = nullptr;
  std::vector<Owned<ackline_exposure>> withheld_;
  ackline_chain_sink sink_{};
  ChainInstance instance_;
};

[[nodiscard]] inline ackline_chain_query selecting(std::int32_t select) noexcept {
  auto query = sdk::sized<ackline_chain_query>();
  query.select = select;
  return query;
}

}  // namespace ackline::runtime
