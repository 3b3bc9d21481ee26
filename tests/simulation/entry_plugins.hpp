// The instances of the scripted entry plugin in one run, and their faults.
#pragma once

#include "ledger.hpp"
#include "order_entry.hpp"
#include "scripted_entry.hpp"

namespace ackline::simulation {

class EntryPlugins : public EntrySource {
 public:
  // Says whether the host's process lives on, so that a call counts.
  using Survives = std::function<bool()>;

  EntryPlugins(Timeline& timeline, OrderEntry& exchange, Ledger& ledger, Survives survives)
      : timeline_(timeline), exchange_(exchange), ledger_(ledger), survives_(std::move(survives)) {}

  // The instance that took the latest call fails, or stops giving completions.
  void break_serving();
  // Whether only a swap would get its calls answered.
  [[nodiscard]] bool is_hung() const;
  // Their calls no longer hold a place in a window.
  void on_crash() { ++crashes_; }

  int fault_percent = 0;

 private:
  std::shared_ptr<EntryLink> link_entry(const boost::json::object& config) override;

  Timeline& timeline_;
  OrderEntry& exchange_;
  Ledger& ledger_;
  Survives survives_;
  std::weak_ptr<EntryLink> serving_;
  int crashes_ = 0;
};

}  // namespace ackline::simulation
