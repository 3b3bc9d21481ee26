// Field numbers here are a stored format: add new ones, and never reuse or change one.
#include "journal/timings.hpp"

#include <ackline/sdk/error.hpp>
#include <algorithm>
#include <protozero/pbf_reader.hpp>
#include <protozero/pbf_writer.hpp>

namespace ackline::runtime {
namespace {

constexpr protozero::pbf_tag_type timing_mark_tag = 1;

void timing_fields(auto& x, auto field) {
  field(1, x.order_id);
  field(2, x.chain_id);  // Left out for a place.
  field(3, x.feed);
  field(4, x.answer);
  field(5, x.sequence);
  field(6, x.read_unix_ns);
  field(7, x.sent_unix_ns);
  field(8, x.returned_unix_ns);
  field(9, x.transact_unix_ns);
  field(10, x.arrived_unix_ns);
  field(11, x.answered_unix_ns);
  field(12, x.written_unix_ns);
}

// Throws if it is cut short.
ackline_timing read_timing_mark(protozero::pbf_reader reader) {
  using Wire = protozero::pbf_wire_type;
  auto mark = sdk::sized<ackline_timing>();
  while (reader.next()) {
    ackline_str text{};
    std::uint64_t number = 0;
    const protozero::pbf_tag_type found = reader.tag();
    if (reader.wire_type() == Wire::length_delimited) {
      const protozero::data_view bytes = reader.get_view();
      text = {bytes.data(), bytes.size()};
    } else if (reader.wire_type() == Wire::fixed64) {
      number = reader.get_fixed64();
    } else if (reader.wire_type() == Wire::varint) {
      number = reader.get_uint64();
    } else {
      reader.skip();
    }
    timing_fields(mark, [&]<class Field>(protozero::pbf_tag_type tag, Field& field) {
      if (tag != found) return;
      if constexpr (std::is_same_v<Field, ackline_str>) {
        field = text;
      } else {
        field = static_cast<Field>(number);
      }
    });
  }
  if (mark.chain_id.size == 0) mark.chain_id = mark.order_id;
  return mark;
}

void keep_earliest(std::int64_t& kept_unix_ns, std::int64_t unix_ns) noexcept {
  if (unix_ns != 0 && (kept_unix_ns == 0 || unix_ns < kept_unix_ns)) kept_unix_ns = unix_ns;
}

}  // namespace

void append_mark(std::string& marks, const ackline_timing& mark) {
  ackline_timing stored = mark;
  if (sdk::view(mark.chain_id) == sdk::view(mark.order_id)) stored.chain_id = {};
  protozero::pbf_writer list(marks);
  protozero::pbf_writer writer(list, timing_mark_tag);
  timing_fields(stored, [&writer]<class Field>(protozero::pbf_tag_type tag, const Field& field) {
    if constexpr (std::is_same_v<Field, ackline_str>) {
      if (field.size != 0) writer.add_bytes(tag, field.data, field.size);
    } else if constexpr (std::is_same_v<Field, std::int64_t>) {
      if (field != 0) writer.add_sfixed64(tag, field);
    } else if (field != 0) {
      writer.add_uint64(tag, static_cast<std::uint64_t>(field));
    }
  });
}

void MergedTimings::add(const ackline_timing& mark) {
  if (mark.order_id.size == 0) return keep_earliest(writes_[mark.sequence], mark.written_unix_ns);
  const auto [entry, fresh] = by_id_.try_emplace(sdk::view(mark.order_id), versions_.size());
  if (fresh) return versions_.push_back(mark);
  ackline_timing& version = versions_[entry->second];
  // A presumed rejection can be disproved, and then only the later answer counts.
  if (mark.sequence > version.sequence) {
    version.answer = mark.answer;
    version.feed = mark.feed;
    version.sequence = mark.sequence;
    version.transact_unix_ns = mark.transact_unix_ns;
    version.arrived_unix_ns = mark.arrived_unix_ns;
    version.answered_unix_ns = mark.answered_unix_ns;
    version.written_unix_ns = 0;
  }
  if (mark.sequence == version.sequence)
    keep_earliest(version.written_unix_ns, mark.written_unix_ns);
  keep_earliest(version.read_unix_ns, mark.read_unix_ns);
  keep_earliest(version.sent_unix_ns, mark.sent_unix_ns);
  keep_earliest(version.returned_unix_ns, mark.returned_unix_ns);
}

void MergedTimings::add_all(const std::vector<std::string>& stored) {
  for (const std::string& marks : stored) {
    try {
      for (protozero::pbf_reader list(marks);
           list.next(timing_mark_tag, protozero::pbf_wire_type::length_delimited);) {
        add(read_timing_mark(list.get_message()));
      }
    } catch (const protozero::exception&) {
      continue;
    }
  }
}

MergedTimings::Writes MergedTimings::join_writes() {
  for (ackline_timing& version : versions_) {
    const auto write = writes_.find(version.sequence);
    if (write == writes_.end()) continue;
    keep_earliest(version.written_unix_ns, write->second);
    writes_.erase(write);
  }
  return std::exchange(writes_, {});
}

const ackline_timing* MergedTimings::find(std::string_view order_id) const {
  const auto entry = by_id_.find(order_id);
  return entry != by_id_.end() ? &versions_[entry->second] : nullptr;
}

std::int64_t last_step_unix_ns(const ackline_timing& timing) noexcept {
  return std::max({timing.read_unix_ns, timing.sent_unix_ns, timing.returned_unix_ns,
                   timing.arrived_unix_ns, timing.answered_unix_ns, timing.written_unix_ns});
}

void add_up_waits(ackline_timing& timing, std::int64_t until_unix_ns) noexcept {
  std::int64_t at_unix_ns = timing.read_unix_ns;
  const auto wait = [&](std::int32_t step, std::int64_t end_unix_ns) {
    if (end_unix_ns <= std::max<std::int64_t>(at_unix_ns, 0)) return;
    const std::int64_t span_ns = at_unix_ns > 0 ? end_unix_ns - at_unix_ns : 0;
    at_unix_ns = end_unix_ns;
    timing.total_ns += span_ns;
    if (span_ns <= timing.costliest_ns) return;
    timing.costliest_ns = span_ns;
    timing.costliest_step = step;
  };
  const bool left = timing.sent_unix_ns != 0;
  const bool answered = timing.answer != 0;
  wait(ACKLINE_STEP_DISPATCH, left ? timing.sent_unix_ns : timing.answered_unix_ns);
  if (timing.arrived_unix_ns == 0) {
    wait(ACKLINE_STEP_CALL, answered ? std::min(timing.returned_unix_ns, timing.answered_unix_ns)
                                     : timing.returned_unix_ns);
  } else if (timing.sent_unix_ns <= timing.transact_unix_ns &&
             timing.transact_unix_ns <= timing.arrived_unix_ns) {
    wait(ACKLINE_STEP_EXCHANGE, timing.transact_unix_ns);
    wait(ACKLINE_STEP_FEED, timing.arrived_unix_ns);
  } else {
    wait(ACKLINE_STEP_EXCHANGE_AND_FEED, timing.arrived_unix_ns);
  }
  wait(ACKLINE_STEP_RECOVERY, timing.answered_unix_ns);
  wait(ACKLINE_STEP_WRITE, timing.written_unix_ns);
  wait(ACKLINE_STEP_CALL, timing.returned_unix_ns);
  if (left && !answered) wait(ACKLINE_STEP_UNANSWERED, until_unix_ns);
}

}  // namespace ackline::runtime
