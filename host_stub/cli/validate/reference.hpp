// What a feed must deliver of a paired capture, and the tally of what one run of it has.
#pragma once

#include <unordered_map>

#include "../paired_capture.hpp"
#include "ep3/native_reader.hpp"
#include "feeds/parity/message_diff.hpp"

namespace ackline::validate {

class Reference {
 public:
  // What the feed's settings say of it.
  struct Scope {
    bool reads_bus = false;
    std::vector<std::string> symbols;  // Empty for all.
  };
  // The keys are those that read the capture's bus. Throws if the capture is bad or holds nothing.
  Reference(const cli::PairedCapture& capture, sdk::Config keys, const Scope& scope);

  // A live capture that began inside a chunked message makes a feed of the bus report a gap.
  [[nodiscard]] int gaps_in_margins() const noexcept { return gaps_in_margins_; }

 private:
  friend class Tally;
  static constexpr std::size_t none = SIZE_MAX;
  struct Report {
    std::string name;
    std::string symbol;  // A cancel reject has none.
    std::string native;  // Empty if only the bus has it.
    bool required = false, on_bus = false;
    std::int32_t partition = -1;
    std::size_t previous = none;  // The last required execution of its symbol before it.
  };

  Report identify(const cli::CapturedReport& captured);
  void add(Report report);
  void pair_with_bus(const cli::CapturedReport& captured);

  ep3::Schema schema_;
  ep3::Binder binder_;
  ep3::NativeReader reader_;
  std::vector<Report> reports_;  // In the drop copy's order.
  // The same request can be refused twice, so a cancel reject's name may have several.
  std::unordered_map<std::string, std::vector<std::size_t>> by_name_;
  std::vector<std::string> recorded_symbols_;  // Those that the drop copy was asked for.
  int gaps_in_margins_ = 0;
};

// Each method throws at the first thing that is wrong, and names it.
class Tally {
 public:
  // Places in the reference.
  using Places = std::vector<std::size_t>;

  explicit Tally(Reference& reference);
  // For a feed that resumes after the first `count` of what an earlier run delivered.
  Tally(Reference& reference, const Places& earlier, std::size_t count);

  void add(const ackline_execution& execution);
  void add(const ackline_cancel_reject& reject);

  [[nodiscard]] const Places& delivered() const noexcept { return delivered_; }
  [[nodiscard]] bool is_complete() const noexcept { return due_ == 0; }
  // `when` completes "... was not delivered".
  void require_complete(std::string_view when) const;

 private:
  enum class State : std::uint8_t { optional, due, delivered, before_token };

  Places candidates(const std::string& name) const;
  void take(std::size_t place);

  Reference& reference_;
  runtime::MessageDiff execution_diff_, reject_diff_;
  std::vector<State> states_;
  std::size_t due_ = 0;
  Places delivered_;
  std::unordered_map<std::string, std::size_t> last_by_symbol_;
};

}  // namespace ackline::validate
