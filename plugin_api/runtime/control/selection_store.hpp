// Decides which plugins a start runs: the config's, or those that a swap left in the journal.
#pragma once

#include "journal/journal.hpp"

namespace ackline::runtime {

class SelectionStore {
 public:
  // journal may be null. stored is what it held at the start.
  SelectionStore(const Settings& settings, Journal* journal, const std::string& stored);

  // Ends when the journal has committed it, or has proved unable to.
  Steps save(Selection running);

  [[nodiscard]] const Selection& at_start() const noexcept { return at_start_; }
  [[nodiscard]] bool from_journal() const noexcept { return from_journal_; }
  // Which one won and why, for operators.
  [[nodiscard]] std::string_view detail() const noexcept { return detail_; }

 private:
  static constexpr std::string_view as_configured = "the config names the plugins";

  const Settings& settings_;
  Journal* journal_;
  Selection at_start_;
  bool from_journal_ = false;
  std::string_view detail_ = as_configured;
};

}  // namespace ackline::runtime
