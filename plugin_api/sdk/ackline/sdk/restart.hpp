// What a restart does to a chain's stored record.
#pragma once

#include <ackline/sdk/error.hpp>
#include <ackline/sdk/records.hpp>

#include <cstdint>
#include <vector>

namespace ackline::sdk {

// The record that restore_record in chain.h imports. Its strings are still the stored record's.
class RestartedRecord {
 public:
  RestartedRecord(const ackline_chain_record& stored, std::int64_t now_unix_ns)
      : record_(widened(stored)) {
    if (!versions(stored).well_formed())
      fail(ACKLINE_INVALID_ARGUMENT, "the record's versions have a bad pointer or stride");
    // Any RPC may have left just before the stop, so the wait for its answer starts again.
    for (const ackline_version& each : versions(stored)) {
      ackline_version& version = versions_.emplace_back(widened(each));
      version.sent_unix_ns = now_unix_ns;
      if (version.status == ACKLINE_VERSION_IN_FLIGHT) version.presumed = 1;
    }
    if (record_.cancel_sent_unix_ns != 0) record_.cancel_sent_unix_ns = now_unix_ns;
    record_.versions = versions_.data();
    record_.version_stride = sizeof(ackline_version);
    // Every connection is gone. The runtime cancels the orders that had either of these set.
    record_.owner = 0;
    record_.cancel_wanted = 0;
  }
  RestartedRecord(const RestartedRecord&) = delete;
  RestartedRecord& operator=(const RestartedRecord&) = delete;

  [[nodiscard]] const ackline_chain_record& get() const noexcept { return record_; }

 private:
  ackline_chain_record record_;
  std::vector<ackline_version> versions_;
};

}  // namespace ackline::sdk
