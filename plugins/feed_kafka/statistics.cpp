// The few fields that are read. Any that is missing throws, and the feed then shows as silent.
#include "feed_kafka/statistics.hpp"

#include <boost/json/parse.hpp>

namespace ackline::kafka {

std::vector<bus::PartitionStats> read_partition_stats(
    std::string_view statistics, std::string_view topic,
    const std::map<std::int32_t, std::int64_t>& answered_ns) {
  const boost::json::value all = boost::json::parse(statistics);
  std::set<std::int32_t> idle;
  for (const auto& entry : all.at("brokers").as_object()) {
    const boost::json::value& broker = entry.value();
    if (broker.at("state") == "UP" && broker.at("waitresp_cnt") == 0) {
      idle.insert(broker.at("nodeid").to_number<std::int32_t>());
    }
  }
  std::vector<bus::PartitionStats> all_stats;
  for (const auto& entry : all.at("topics").at(topic).at("partitions").as_object()) {
    const boost::json::value& partition = entry.value();
    const auto number = partition.at("partition").to_number<std::int32_t>();
    if (number < 0) continue;  // The library's own placeholder.
    all_stats.resize(std::max(all_stats.size(), static_cast<std::size_t>(number) + 1));
    bus::PartitionStats& stats = all_stats[static_cast<std::size_t>(number)];
    stats.leader = partition.at("leader").to_number<std::int32_t>();
    // The last stable offset, since an open transaction's records cannot be read yet. A fetch that
    // fails for this partition alone leaves it negative.
    const auto edge = partition.at("ls_offset").to_number<std::int64_t>();
    const auto broker = answered_ns.find(partition.at("broker").to_number<std::int32_t>());
    if (edge < 0 || partition.at("fetch_state") != "active" || broker == answered_ns.end()) {
      continue;
    }
    stats.answered_ns = broker->second;
    stats.extent = {std::max<std::int64_t>(0, partition.at("lo_offset").to_number<std::int64_t>()),
                    edge};
    stats.idle = idle.contains(broker->first);
  }
  return all_stats;
}

}  // namespace ackline::kafka
