// An events topic in memory, and a reader that drives a Bus over it as the feed does.
#pragma once

#include <ackline/sdk/records.hpp>

#include <sstream>

#include "feed_kafka/bus.hpp"
#include "feeds/events.hpp"

namespace ackline::testing {

inline std::string big_endian(std::int64_t value, std::size_t width) {
  std::string bytes(width, '\0');
  for (; width > 0; value >>= 8) bytes[--width] = static_cast<char>(value);
  return bytes;
}

// One execution, which has that id.
inline std::string message(const std::string& id, const std::string& symbol = "S") {
  return envelope_of(
      {order_event(sdk::cat("orders { id: 'O' attributes { symbol: '", symbol,
                            "' } } executions { id: '", id, "' order_id: 'O' order_status {} }"))});
}

struct Published {
  std::map<std::string, std::string> headers;
  std::string value;
  bool is_marker = false;  // It takes an offset, and is never delivered.

  [[nodiscard]] std::vector<bus::Header> header_views() const {
    std::vector<bus::Header> views;
    views.reserve(headers.size());
    for (const auto& [name, bytes] : headers) views.push_back({name, bytes});
    return views;
  }
};

inline Published whole(std::int64_t id, std::string value) {
  return {{{"id", big_endian(id, 8)}}, std::move(value)};
}

inline Published sentinel(std::int64_t id) { return whole(id, envelope_of({})); }

inline Published chunk(std::int64_t id, const std::string& bytes, std::size_t start,
                       std::size_t size) {
  Published record = whole(id, bytes.substr(start, size));
  record.headers["chunkedMessageId"] = big_endian(id, 8);
  record.headers["chunkedMessageIndex"] = big_endian(static_cast<std::int64_t>(start), 4);
  record.headers["chunkedMessageTotalSize"] = big_endian(std::ssize(bytes), 4);
  return record;
}

struct Partition {
  std::vector<Published> records;
  std::int64_t oldest = 0;
};
using Topic = std::vector<Partition>;

// "a" is a whole message, "A1" to "A3" are the thirds of a split one, "A." is its sentinel, and "-"
// is a transaction marker.
inline Partition log_of(const std::string& script, std::int64_t oldest = 0) {
  Partition partition{{}, oldest};
  std::istringstream words(script);
  for (std::string word; words >> word;) {
    const std::string bytes = message(word.substr(0, 1));
    const std::size_t third = (bytes.size() + 2) / 3;
    if (word.size() == 1) {
      partition.records.push_back(word == "-" ? Published{{}, "", true} : whole(word[0], bytes));
    } else if (word[1] == '.') {
      partition.records.push_back(sentinel(word[0]));
    } else {
      const auto place = static_cast<std::size_t>(word[1] - '1');
      partition.records.push_back(chunk(word[0], bytes, place * third, third));
    }
  }
  return partition;
}

class Reader {
 public:
  // An empty token reads from offset 0.
  Reader(ep3::Synthesizer& synthesizer, const bus::Options& options, std::string_view token = "")
      : bus(options, synthesizer) {
    if (!token.empty()) bus.resume(bus::decode_token(token));
  }

  [[nodiscard]] std::string token() const { return bus::encode(bus.token()); }

  // As a start does. A gap is noted in story.
  void attach(const Topic& topic) {
    bus.resume(bus.token());
    if (const auto gap = bus.fit_to(topic.size())) note_gap(*gap);
    next_.clear();
    for (const Partition& each : topic) {
      const auto number = static_cast<std::int32_t>(next_.size());
      if (const auto gap = bus.attach(number, {each.oldest, std::ssize(each.records)})) {
        note_gap(*gap);
      }
      next_.push_back(bus.start_offset(number));
    }
  }

  // Reads one record of a partition; false at its end. After a gap it starts again.
  bool step(const Topic& topic, std::size_t partition) {
    const auto number = static_cast<std::int32_t>(partition);
    const std::vector<Published>& records = topic[partition].records;
    try {
      if (next_[partition] == std::ssize(records)) {
        bus.reach(number, next_[partition]);
        return false;
      }
      const std::int64_t offset = next_[partition]++;
      const Published& record = records[static_cast<std::size_t>(offset)];
      const std::vector<bus::Header> headers = record.header_views();
      if (record.is_marker || !bus.accept({number, offset, headers, record.value})) return true;
      for (const ackline_execution& each : sdk::executions(bus.batch())) {
        story.push_back(sdk::cat(each.id));
      }
      story.insert(story.end(), bus.batch().cancel_reject_count, "reject");
    } catch (const sdk::Error& error) {
      if (error.code() != ACKLINE_OUT_OF_RANGE) throw;
      note_gap(error.what());
      attach(topic);
    }
    return true;
  }

  // Gives all that has been delivered so far, with spaces between.
  std::string read(const Topic& topic) {
    attach(topic);
    for (std::size_t partition = 0; partition < topic.size(); ++partition) {
      while (step(topic, partition)) {
      }
    }
    std::string text;
    for (const std::string& word : story) text += (text.empty() ? "" : " ") + word;
    return text;
  }

  bus::Bus bus;
  std::vector<std::string> story;
  std::string last_gap;

 private:
  void note_gap(std::string cause) {
    story.emplace_back("gap");
    last_gap = std::move(cause);
  }

  std::vector<std::int64_t> next_;
};

}  // namespace ackline::testing
