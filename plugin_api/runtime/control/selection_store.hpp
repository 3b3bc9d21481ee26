// Decides which plugins should run. For each kind, that is what an operator last chose, unless the
// config has since changed its own choice for that kind.
#pragma once

#include "journal/journal.hpp"

namespace ackline::runtime {

class SelectionStore {
 public:
  // journal may be null. stored is what it held at the start.
  SelectionStore(const Settings& settings, const sdk::Host& host, Journal* journal,
                 const std::string& stored);

  [[nodiscard]] Selection chosen_under(const Selection& configured) const;
  // Returns whether the journal has something new to keep.
  bool configure(const Selection& configured);
  // After an operation on that kind of plugin, with the config's choice as it then stood.
  void choose(std::string_view kind, const Selection& running, const Selection& configured);

  [[nodiscard]] const Selection& chosen() const noexcept { return chosen_; }
  [[nodiscard]] bool from_journal() const noexcept {
    return journal_ != nullptr && chosen_ != configured_;
  }
  // Which one won and why, for operators.
  [[nodiscard]] std::string detail() const;

 private:
  void restore_first_format(const Settings& settings, const std::string& stored);
  void save();

  sdk::Host host_;
  Journal* journal_;
  Selection configured_;
  Selection chosen_;
  std::string overruled_;  // The kinds whose swaps the config has last undone.
};

}  // namespace ackline::runtime
