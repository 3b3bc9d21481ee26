// The promises to the operator: a halt holds, a config applies whole or not at all, and a swap
// lasts.
#pragma once

#include <ackline/runtime.h>

#include "config_file.hpp"

namespace ackline::simulation {

class ControlChecks {
 public:
  using Violate = std::function<void(const std::string&)>;

  ControlChecks(Timeline& timeline, const sim::History& truth, Violate violate)
      : timeline_(timeline), truth_(truth), violate_(std::move(violate)) {}

  void on_request(std::uint64_t control_id, const std::string& json);
  void on_result(std::uint64_t control_id, std::string_view json);
  void on_read(ConfigFile& file);
  void on_reload();
  void on_start(ConfigFile& file, ackline_runtime* runtime);
  // Throws unless the config has dropped an account that no reload has set draining.
  void on_refused_start(ConfigFile& file, const sdk::Error& error);
  void on_crash(bool may_lose_orders);

  void on_answer(const ackline_request& request, ackline_status status, std::string_view message);
  void on_command(const ackline_command& command);
  void on_return(std::uint64_t command_id) { outstanding_.erase(command_id); }
  void check_chain(ackline_runtime* runtime);

  // Whether the running config is the one on the disk.
  [[nodiscard]] bool has_applied(ConfigFile& file) const;

 private:
  using Scope = std::pair<std::string, std::string>;  // An account and a symbol; empty for any.
  struct Request {
    std::string op, kind, name;
    bool cancels;
    bool is_superseded = false;  // By a later halt or resume of the same target.
    [[nodiscard]] Scope scope() const {
      return {kind == "account" ? name : "", kind == "symbol" ? name : ""};
    }
  };

  static bool covers(const Scope& halt, const Scope& order);
  static bool cover(const std::set<Scope>& halts, const Scope& order);
  void on_halt_result(const Request& request, const boost::json::object& result);
  void on_reload_result(const boost::json::object& result);
  void note_configured_chain(const boost::json::object& config);

  Timeline& timeline_;
  const sim::History& truth_;
  Violate violate_;
  std::map<std::uint64_t, Request> requests_;
  std::map<std::uint64_t, Scope> outstanding_;  // Places and replaces, by command id.
  bool may_have_lost_orders_ = false;

  std::set<Scope> in_force_;
  std::set<Scope> journaled_;  // No crash may lift these.
  std::set<Scope> possible_;   // No other may refuse a request.

  std::optional<boost::json::object> read_;  // Empty if the file was spoiled.
  boost::json::object applied_;
  std::optional<Permissions> permissions_;
  bool has_reloaded_ = false;            // In the reload that is under way.
  std::set<std::string> may_be_listed_;  // Accounts that the journal may not know as draining.
  std::string configured_chain_;
  std::string swapped_chain_;  // Empty if it is not certain which runs.
};

}  // namespace ackline::simulation
