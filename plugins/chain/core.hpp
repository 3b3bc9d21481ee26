// The order chain's logic, shared by both chain plugins. No I/O and no clock.
//   transitions.hpp  how a version's status may change
//   requests.cpp     clients' requests, and the returns of their RPCs
//   reports.cpp      the exchange's reports, from a feed or a search
//   fills.cpp        the filled total
//   records.cpp      queries, export and import
//   invariants.cpp   what is checked after every change
//   core.cpp         the steps they share
#pragma once

#include <ackline/chain.h>
#include <ackline/sdk/host.hpp>

#include <optional>

#include "store.hpp"

namespace ackline::sdk {
class Config;
}

namespace ackline::chain {

enum class Gates : std::uint8_t { pipelined, depth1 };
enum class Margin : std::uint8_t { head, worst_case };

struct Policy {
  Gates gates = Gates::pipelined;
  Margin margin = Margin::head;
  std::size_t max_depth = 16;
  std::size_t max_open_orders = 100'000;
  std::size_t kept_versions = 8;
  std::size_t kept_closed = 4096;
};

Policy read_policy(sdk::Config& config, Gates gates);

class Core {
 public:
  Core(const Policy& policy, const sdk::Host& host, const ackline_chain_sink& sink);

  sdk::Refusal submit(const ackline_request& request, std::int64_t now_unix_ns);
  ackline_status complete(const ackline_command& command, const ackline_completion& completion,
                          std::int64_t now_unix_ns);
  void tick(std::int64_t now_unix_ns);

  void apply(const ackline_execution& execution, std::int64_t now_unix_ns);
  void apply(const ackline_cancel_reject& reject, std::int64_t now_unix_ns);
  bool reconcile(const ackline_finding& finding, std::int64_t now_unix_ns);

  void visit(const ackline_chain_query& query, ackline_record_visitor visit, void* context) const;
  void import_record(const ackline_chain_record& record);
  void drop_record(std::string_view chain_id);

 private:
  struct Exposure {
    std::int64_t price_scaled = 0;
    std::int64_t qty_scaled = 0;
    [[nodiscard]] bool exceeds(const Exposure& other) const noexcept;
  };

  // requests.cpp
  sdk::Refusal place(const ackline_request& request);
  sdk::Refusal replace(const ackline_request& request);
  sdk::Refusal cancel(const ackline_request& request);
  void cancel_all(const ackline_request& request);
  [[nodiscard]] Chain* target_of(const ackline_request& request) const;
  [[nodiscard]] sdk::Refusal replace_gate(const Chain& chain) const;
  void send_next(Chain& chain);
  void send_cancel(Chain& chain, std::int32_t request_kind, std::uint64_t request_id,
                   ackline_stamp stamp);
  ackline_status version_returned(Chain& chain, Version& version,
                                  const ackline_completion& completion);
  ackline_status cancel_returned(Chain& chain, std::string_view clord_id,
                                 const ackline_completion& completion);
  bool send_wanted_cancel(Chain& chain);

  // reports.cpp
  [[nodiscard]] Chain* chain_of(const ackline_execution& report) const;
  static void check_report(const ackline_execution& report);
  Chain& adopt(const ackline_execution& report, Chain* presumed_rejected);
  Chain& apply_report(Chain* known, const ackline_execution& report);
  void apply_to_open(Chain& chain, const ackline_execution& report);
  ackline_event answer_to(Version& version, std::int32_t type, std::string_view execution_id,
                          std::string_view suffix);
  void accept(Chain& chain, const ackline_execution& report);
  void promote(Chain& chain, const ackline_execution& report);
  void end(Chain& chain, std::int32_t state, const ackline_execution& report);
  void end_missing(Chain& chain);
  bool reconcile_absent(const ackline_finding& finding);
  void settle_overdue(Chain& chain, std::int64_t conclusive_unix_ns);

  // fills.cpp
  Chain& apply_bust(Chain& chain, const ackline_execution& report);
  void book_quantities(Chain& chain, const ackline_execution& report);

  // records.cpp
  [[nodiscard]] Chain* select_one(const ackline_chain_query& query) const;

  // core.cpp
  [[nodiscard]] ackline_event event_of(std::int32_t type, std::string_view id) const;
  void emit(ackline_event event, const Chain& chain, const Version& version,
            const Version* related = nullptr) const;
  std::string_view derived_id(std::string_view base, std::string_view suffix);
  std::string_view cancel_clord_id(const Chain& chain);
  void reply(std::uint64_t request_id, ackline_status status, std::string_view order_id,
             std::string_view message) const;
  void drop_stamp(ackline_stamp& stamp) const noexcept;
  void reject_place(Chain& chain, std::string_view event_id, std::int32_t reason,
                    std::string_view text);
  void refuse_replace(Chain& chain, Version& version, std::int32_t reason, std::string_view text);
  void reject_orphan(Chain& chain, Version& version, Trigger trigger);
  void drop_if_queued(Version& version) const;
  void refuse_cancel(Chain& chain, std::int32_t reason, std::string_view text);
  void close(Chain& chain);
  [[nodiscard]] static Exposure exposure_of(const ackline_version& version,
                                            std::int64_t cum_qty_scaled) noexcept;
  bool report_exposure(ackline_chain_record& record, Exposure exposure, bool may_refuse) const;
  void update_exposure(Chain& chain) const;
  void finish(Chain& chain);
  void finish_cancel(Chain& chain);

  Policy policy_;
  sdk::Host host_;
  ackline_chain_sink sink_;
  Store store_;
  std::int64_t now_unix_ns_ = 0;
  std::int64_t retried_unix_ns_ = 0;
  std::int64_t depth_reset_unix_ns_ = 0;
  std::size_t deepest_ = 0;
  bool cancels_wanted_ = false;                 // If not, a tick need read no chain.
  std::optional<sdk::Error> deferred_failure_;  // For the next tick to throw.
  std::string derived_id_;
  std::string cancel_clord_id_;
  sdk::Metric open_chains_;
  sdk::Metric depth_;
  sdk::Metric unanswered_stamps_;
  sdk::Metric missed_fills_;
  sdk::Metric missing_orders_;
};

}  // namespace ackline::chain
