// Pairs what the two sides of a capture hold, and compares each pair field by field. No I/O.
#pragma once

#include <boost/json/object.hpp>
#include <unordered_map>

#include "ep3/native_reader.hpp"
#include "feeds/parity/message_diff.hpp"
#include "paired_capture.hpp"

namespace ackline::cli {

class Comparison {
 public:
  // Borrows the schema. Throws InvalidArgument if it does not bind.
  explicit Comparison(const ep3::Schema& schema);

  using Report = CapturedReport;
  // All of the drop copy comes first.
  void add_native(const Report& report);
  void add_synthesized(const Report& report);
  void add_gap(std::string cause);

  // "equal" says whether nothing at all is wrong.
  [[nodiscard]] boost::json::object result() const;

 private:
  struct Findings {
    std::size_t count = 0;
    std::vector<std::string> examples;
    void add(std::string example);
    [[nodiscard]] boost::json::object json() const;
  };
  struct Native {
    std::string bytes;
    std::size_t place = 0;
    bool in_margin = false, paired = false;
  };
  struct Identity {
    std::string key, symbol;
  };
  using Occurrences = std::unordered_map<std::string, std::size_t>;

  Identity identify(const Report& report, Occurrences& rejects);

  ep3::Binder binder_;
  ep3::NativeReader reader_;
  std::array<runtime::MessageDiff, 2> diffs_;  // Executions, then cancel rejects.
  std::map<std::string, Native> natives_;
  Occurrences native_rejects_, synthesized_rejects_;
  std::unordered_map<std::string, std::size_t> last_place_by_symbol_;

  std::array<std::size_t, 2> matched_{};
  std::size_t differing_ = 0, in_margin_ = 0;
  std::map<std::string, Findings> differing_paths_;
  Findings only_bus_, repeated_, out_of_order_, gaps_;
};

std::string comparison_text(const boost::json::object& result);

}  // namespace ackline::cli
