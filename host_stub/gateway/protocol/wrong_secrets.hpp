// Slows and reports wrong secrets. Only the wrong answers wait, so the key's owner is never held
// up.
#pragma once

#include <ackline/sdk/clock.hpp>

#include <algorithm>
#include <map>
#include <string>

namespace ackline::gateway {

class WrongSecrets {
 public:
  struct Penalty {
    std::int64_t delay_ns;
    std::uint64_t unreported;  // How many to log now, this one included. 0 if it is too soon.
  };

  // name must be a configured key's, or empty for any other, which bounds what is kept.
  Penalty count(const std::string& name, std::int64_t now_ns) {
    Record& record = by_name_[name];
    if (now_ns >= record.forgiven_ns) record.streak = 0;
    record.forgiven_ns = now_ns + 60 * sdk::second_ns;
    record.streak = std::min(record.streak + 1, free_tries + 4);
    ++record.unreported;
    Penalty penalty{
        record.streak <= free_tries ? 0 : sdk::second_ns >> (free_tries + 4 - record.streak), 0};
    if (now_ns >= record.next_report_ns) {
      record.next_report_ns = now_ns + 10 * sdk::second_ns;
      std::swap(penalty.unreported, record.unreported);
    }
    return penalty;
  }

 private:
  static constexpr int free_tries = 3;

  struct Record {
    int streak = 0;
    std::int64_t forgiven_ns = 0;
    std::int64_t next_report_ns = 0;
    std::uint64_t unreported = 0;
  };

  std::map<std::string, Record> by_name_;
};

}  // namespace ackline::gateway
