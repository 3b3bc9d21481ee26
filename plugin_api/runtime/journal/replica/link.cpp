#include "journal/replica/link.hpp"

#include <boost/json/serialize.hpp>

#include "journal/journal_file.hpp"

namespace ackline::runtime {
namespace {

struct Collector {
  ReplicaLink::Page page;
  ackline_status status = ACKLINE_OK;

  static void add(void* context, std::uint64_t revision, ackline_str bytes) noexcept {
    Collector& self = *static_cast<Collector*>(context);
    if (self.status != ACKLINE_OK) return;
    self.status = sdk::guard(nullptr, [&] {
      self.page.entries.emplace_back(sdk::view(bytes));
      self.page.revisions.push_back(revision);
    });
  }
};

}  // namespace

void ReplicaLink::check(ackline_status status, const sdk::ErrorSlot& error) const {
  if (status == ACKLINE_OK) return;
  sdk::fail(status, module().stem, ": ",
            error.message[0] != '\0' ? error.message : sdk::status_name(status));
}

ReplicaLink::Page ReplicaLink::read(std::int32_t stream, std::uint64_t after_revision,
                                    std::uint64_t limit) {
  const ackline_replica_query query{sizeof query, stream, after_revision, limit};
  auto head = sdk::sized<ackline_replica_head>();
  Collector found;
  sdk::ErrorSlot error;
  check(instance_.api->read(instance_.get(), &query, &head, Collector::add, &found, &error), error);
  check(found.status, error);
  found.page.head = {sdk::cat(head.name), head.epoch, head.revision,
                     Manifest::decode(sdk::view(head.manifest), JournalFile::latest_format())};
  return std::move(found.page);
}

bool ReplicaLink::write(const ackline_replica_write& write) {
  sdk::ErrorSlot error;
  const ackline_status status = instance_.api->write(instance_.get(), &write, &error);
  if (status != ACKLINE_ABORTED) check(status, error);
  return status == ACKLINE_OK;
}

std::vector<StandbyReport> ReplicaLink::meet(std::string_view id, const StandbyReport* report) {
  const std::string json = report != nullptr ? boost::json::serialize(report->describe()) : "";
  Collector found;
  sdk::ErrorSlot error;
  check(instance_.api->meet(instance_.get(), sdk::str(id), sdk::str(json),
                            StandbyReport::lifetime_ms, Collector::add, &found, &error),
        error);
  std::vector<StandbyReport> reports;
  for (const std::string& each : found.page.entries) {
    if (auto decoded = StandbyReport::decode(each)) reports.push_back(std::move(*decoded));
  }
  return reports;
}

}  // namespace ackline::runtime
