// Offsets, and single records.
#include "feed_kafka/queries.hpp"

#include <librdkafka/rdkafka.h>

#include "feed_kafka/bus.hpp"
#include "feed_kafka/client.hpp"

namespace ackline::kafka {

// rd_kafka_query_watermark_offsets ignores its timeout on a silent broker; this call does not.
std::map<std::int32_t, std::int64_t> query_offsets(Handle& handle,
                                                   const std::set<std::int32_t>& partitions,
                                                   Side side, Clock::time_point deadline) {
  if (partitions.empty()) return {};
  const Owned<rd_kafka_topic_partition_list_t, rd_kafka_topic_partition_list_destroy> list(
      rd_kafka_topic_partition_list_new(static_cast<int>(partitions.size())));
  for (const std::int32_t partition : partitions) {
    rd_kafka_topic_partition_list_add(list.get(), rd_kafka_topic_name(handle.topic()), partition)
        ->offset = side == Side::oldest ? RD_KAFKA_OFFSET_BEGINNING : RD_KAFKA_OFFSET_END;
  }
  if (const auto error = rd_kafka_offsets_for_times(handle.get(), list.get(), ms_until(deadline))) {
    handle.fail_query(error);
  }
  std::map<std::int32_t, std::int64_t> offsets;
  for (const rd_kafka_topic_partition_t& each : std::span(list->elems, partitions.size())) {
    if (each.err != 0) handle.fail_query(each.err);
    if (each.offset < 0) handle.fail_query(RD_KAFKA_RESP_ERR_OFFSET_NOT_AVAILABLE);
    offsets[each.partition] = each.offset;
  }
  return offsets;
}

bus::Position::Mark query_record(Handle& handle, std::int32_t partition, std::int64_t offset,
                                 Clock::time_point deadline) {
  Client client(handle, nullptr);
  client.start_reading(partition, offset);
  const auto [kind, record] = client.next(ms_until(deadline));
  if (kind == Client::Event::Kind::record) return bus::mark_of(record);
  if (kind == Client::Event::Kind::end_of_partition && record.offset > offset) {
    return {record.offset};
  }
  sdk::fail(ACKLINE_UNAVAILABLE, "cannot read offset ", offset, " of partition ", partition,
            " again");
}

}  // namespace ackline::kafka
