// The Kafka feed's logic on logs that are written out by name, and on random ones.
#include <gmock/gmock.h>

#include <deque>

#include "feeds/topic.hpp"

namespace ackline::testing {
namespace {

using ::testing::HasSubstr;

class KafkaBus : public ::testing::Test {
 protected:
  Reader reader(std::string_view token = "") { return {synthesizer, options, token}; }

  // Reads the first log, then the second from that token in a new instance.
  std::string resumed(const Topic& before, const Topic& after) {
    Reader first = reader();
    first.read(before);
    const std::string token = first.token();
    Reader second = reader(token);
    std::string story = second.read(after);
    last_gap = second.last_gap;
    return story;
  }

  ep3::Synthesizer synthesizer{stand_in()};
  bus::Options options;
  std::string last_gap;
};

TEST_F(KafkaBus, EachMessageComesOnce) {
  const std::array<const char*, 3> cases[] = {
      {"redelivered", "a b a b c", "a b c"},
      {"split", "A1 A2 A3 A. b", "A b"},
      {"chunks out of order", "A3 A1 A2 A.", "A"},
      {"a repeated chunk fills nothing", "A1 A1 A2 A2 b A3 A.", "b A"},
      {"interleaved", "A1 B1 A2 B2 B3 B. A3 A.", "B A"},
      {"split and redelivered", "A1 A2 A3 A. A1 A2 A3 A.", "A"},
      {"a late chunk does not reopen", "A1 A2 A3 A. A2 b A.", "A b"},
      {"a sentinel's id stays unseen", "a. a", "a"},
      {"a sentinel alone", "A. b", "b"},
      {"offsets that hold nothing", "a - - b -", "a b"},
      {"a start inside a message", "A2 A3 A. b A3 A. c", "gap b c"},
      {"a lost chunk", "A1 A3 b A. c", "b gap c"},
  };
  for (const auto& [name, script, story] : cases) {
    SCOPED_TRACE(name);
    Reader each = reader();
    const Topic topic{log_of(script)};
    EXPECT_EQ(each.read(topic), story);
    EXPECT_EQ(each.bus.reassembly_bytes(), 0U);
    EXPECT_EQ(each.bus.position(0).fetch(), std::ssize(topic[0].records));
  }
}

TEST_F(KafkaBus, AStandbyKeepsItsWindowsOnlyWhileTheTopicIsTheOneThatItRead) {
  const auto token_after = [this](const char* script) {
    Reader active = reader();
    active.read({log_of(script)});
    return active.token();
  };
  const auto taking_over = [&](const char* at_takeover, const char* later) {
    Reader standby = reader(token_after("a b c"));
    EXPECT_EQ(standby.read({log_of("a b c")}), "");
    standby.bus.move_on_to(bus::decode_token(token_after(at_takeover)));
    const Topic topic{log_of(later)};
    standby.attach(topic);
    const std::int64_t start = standby.bus.start_offset(0);
    return sdk::cat(start, ": ", standby.read(topic));
  };
  EXPECT_EQ(taking_over("a b c d e", "a b c d e a d f"), "2: f");
  EXPECT_EQ(taking_over("a b c A1", "a b c A1 A2 A3 A. b"), "2: A");
  // The active side has moved on to a recreated topic, whose ids begin again.
  EXPECT_EQ(taking_over("v w x y", "v w x y a y"), "2: a");
  // An earlier token has them read again.
  EXPECT_EQ(taking_over("a", "a b c a"), "0: b c");
}

TEST_F(KafkaBus, ARecordWithNoIdIsNeverADuplicate) {
  const Published record{{}, message("a")};
  EXPECT_EQ(reader().read({{{record, record}}}), "a a");
}

TEST_F(KafkaBus, ADuplicateIsKnownOnAnotherPartition) {
  EXPECT_EQ(reader().read({log_of("a"), log_of("a b")}), "a b");
}

TEST_F(KafkaBus, TheWindowIsBounded) {
  options.dedup_window_records = 3;
  Reader each = reader();
  EXPECT_EQ(each.read({log_of("a b c a d e f a")}), "a b c d e f a");
  EXPECT_EQ(each.bus.remembered_ids(), 4U);
}

TEST_F(KafkaBus, AResumeFetchesFromTheFirstOpenChunkAndEmitsFromLater) {
  const Topic before{log_of("A1 A2 B1 A3 c")};
  Reader first = reader();
  EXPECT_EQ(first.read(before), "A c");
  EXPECT_EQ(first.bus.position(0).fetch(), 2);
  EXPECT_EQ(first.bus.position(0).emit, 5);
  options.dedup_window_records = 1;
  EXPECT_EQ(resumed(before, {log_of("A1 A2 B1 A3 c A. B2 B3 B.")}), "B");
}

TEST_F(KafkaBus, AFetchThatStartsEarlyDeliversNothingTwice) {
  Reader each = reader();
  each.read({log_of("a b")});
  EXPECT_FALSE(each.bus.accept({0, 0, {}, message("a")}));
  EXPECT_EQ(each.bus.position(0).emit, 2);
}

TEST_F(KafkaBus, TheSymbolFilterSparesCancelRejects) {
  options.symbols = {"WANTED"};
  const std::string reject = envelope_of({order_event("cancel_reject {}")});
  const Topic topic{{{whole(1, message("a", "WANTED")), whole(2, reject), whole(3, message("b"))}}};
  Reader each = reader();
  EXPECT_EQ(each.read(topic), "a reject");
  EXPECT_EQ(each.bus.position(0).emit, 3);
}

TEST_F(KafkaBus, AnAgedOutPositionResetsThatPartitionAlone) {
  const Topic before{log_of("a"), log_of("x")};
  const Topic after{log_of("a b c d", 2), log_of("x y", 1)};
  EXPECT_EQ(resumed(before, after), "gap y");
  EXPECT_THAT(last_gap, HasSubstr("partition 0 lost history and resumes at offset 4"));
  options.reset_to_live_edge = false;
  EXPECT_EQ(resumed(before, after), "gap c d y");
  EXPECT_EQ(resumed({log_of("A1 b")}, {log_of("A1 b A2 A3 A. c", 1)}), "gap c");
}

TEST_F(KafkaBus, RebuildingTheWindowKeepsClearOfRetention) {
  Reader each = reader(bus::encode({0, {{0, 0, 9000}}}));
  EXPECT_FALSE(each.bus.attach(0, {1000, 9500}));
  EXPECT_EQ(each.bus.start_offset(0), 3000);
}

TEST_F(KafkaBus, ARecreatedTopicIsAGapWhateverItsLength) {
  const Topic before{log_of("a b")};
  for (const char* script : {"x", "x y", "x y z", "x - z", "x -"}) {
    EXPECT_EQ(resumed(before, {log_of(script)}), "gap") << script;
    EXPECT_THAT(last_gap, HasSubstr("recreated"));
  }
  EXPECT_EQ(resumed({log_of("a"), log_of("b")}, {log_of("a c")}), "gap c");
  options.reset_to_live_edge = false;
  EXPECT_EQ(resumed(before, {log_of("x y z")}), "gap x y z");
}

TEST_F(KafkaBus, ALiveEdgeStartAlsoNoticesARecreatedTopic) {
  Reader first = reader();
  first.bus.add_partition(0, 2);
  EXPECT_EQ(first.read({log_of("a b")}), "");
  EXPECT_EQ(reader(first.token()).read({log_of("a b c")}), "c");
  EXPECT_EQ(reader(first.token()).read({log_of("x y z")}), "gap");
  EXPECT_EQ(first.read({log_of("x y z")}), "gap");
}

TEST_F(KafkaBus, ANewPartitionIsReadFromItsBeginningOrIsAGap) {
  EXPECT_EQ(resumed({log_of("a")}, {log_of("a"), log_of("x y")}), "x y");
  EXPECT_EQ(resumed({log_of("a")}, {log_of("a"), log_of("x y", 1)}), "gap");
}

TEST_F(KafkaBus, AMessageThatLagsOrDoesNotFitIsOneGap) {
  const auto story = [&](const char* script, const char* cause) {
    Reader each = reader();
    std::string text = each.read({log_of(script), log_of("z")});
    EXPECT_THAT(each.last_gap, HasSubstr(cause));
    EXPECT_EQ(each.bus.reassembly_bytes(), 0U);
    return text;
  };
  options.reassembly_lag_records = 3;
  options.reassembly_buffer_bytes = message("A").size();
  EXPECT_EQ(story("A1 b c d e A2 A3 A. f", "reassembly_lag_records"), "b c d gap z");
  EXPECT_EQ(story("A1 B1 B2 B3 B. c", "buffer is full"), "gap z");
  options.reset_to_live_edge = false;
  EXPECT_EQ(story("A1 b c d e A2 A3 A. f", "reassembly_lag_records"), "b c d gap e f z");
  EXPECT_EQ(story("A1 B1 B2 B3 B. c", "buffer is full"), "gap c z");
}

TEST_F(KafkaBus, ACorruptRecordIsDataLossAndTheTokenStandsBeforeIt) {
  const std::string bytes = message("A");
  const auto with = [&](const char* header, std::string value) {
    Published record = chunk('A', bytes, 10, 20);
    record.headers[header] = std::move(value);
    return record;
  };
  Published bare = chunk('A', bytes, 10, 20), oversized = chunk('B', bytes, 0, 5);
  bare.headers.erase("chunkedMessageIndex");
  oversized.headers["chunkedMessageTotalSize"] = big_endian(std::int64_t{1} << 60, 8);
  const std::pair<Published, const char*> cases[] = {
      {whole(9, "\xFF"), "offset 2 (record id 9)"},
      {{{{"id", "1"}}, bytes}, "header id has 1 bytes"},
      {bare, "no chunkedMessageIndex header"},
      {with("chunkedMessageIndex", big_endian(-1, 4)), "does not fit"},
      {with("chunkedMessageIndex", big_endian(INT64_MAX, 8)), "does not fit"},
      {with("chunkedMessageIndex", big_endian(std::ssize(bytes) - 19, 4)), "does not fit"},
      {with("chunkedMessageIndex", "10"), "decimal"},
      {with("chunkedMessageTotalSize", big_endian(500, 4)), "changed from"},
      {with("chunkedMessageIndex", big_endian(9, 4)), "differs from an earlier one"},
      {chunk('A', bytes.substr(0, 20) + std::string(bytes.size() - 20, '\xFF'), 20, bytes.size()),
       "google.protobuf.Any"},
      {chunk('B', "\xFF", 0, 1), "TransactionEvent"},
      {oversized, "over max_message_bytes"},
  };
  for (const auto& [record, cause] : cases) {
    SCOPED_TRACE(cause);
    Topic topic{{{whole(1, message("a")), chunk('A', bytes, 0, 20)}}};
    Reader first = reader();
    first.read(topic);
    const std::string token = first.token();
    topic[0].records.push_back(record);
    Reader second = reader(token);
    for (Reader* each : {&first, &first, &second}) {
      const sdk::Error error = error_of([&] { each->read(topic); });
      EXPECT_EQ(error.code(), ACKLINE_DATA_LOSS);
      EXPECT_THAT(error.what(), HasSubstr(cause));
      EXPECT_EQ(each->token(), token);
      EXPECT_EQ(each->bus.reassembly_bytes(), bytes.size());
      EXPECT_THAT(each->bus.failed_records(), HasSubstr(bus::to_base64(record.value)));
    }
  }
}

TEST_F(KafkaBus, AMessageThatBeganWithAnEmptyChunkFailsTheSameWayAgain) {
  const Topic topic{{{chunk(7, "12345", 0, 0), chunk(7, "123456", 0, 1)}}};
  Reader each = reader();
  for (int attempt = 0; attempt < 2; ++attempt) {
    EXPECT_THAT(error_of([&] { each.read(topic); }).what(), HasSubstr("changed from 5 to 6"));
    EXPECT_EQ(each.bus.reassembly_bytes(), 5U);
  }
}

TEST_F(KafkaBus, AllTheChunksOfAPoisonMessageAreSaved) {
  const std::string bytes = envelope_of({order_event("executions { id: 'E' }")});
  const Topic topic{{{chunk(7, bytes, 0, 30), whole(8, message("a")), chunk(7, bytes, 30, 999)}}};
  Reader each = reader();
  EXPECT_EQ(error_of([&] { each.read(topic); }).code(), ACKLINE_DATA_LOSS);
  EXPECT_THAT(each.bus.failed_records(),
              ::testing::MatchesRegex(".*\"offset\":0,.*\n.*\"offset\":2,.*\n"));
  EXPECT_THAT(each.bus.failed_records(), HasSubstr(bus::to_base64(bytes.substr(0, 30))));
}

// Messages are cut anywhere, their chunks shuffled among other messages', and stretches published
// again.
Partition random_partition(Random& random, std::int64_t first_id, std::vector<std::string>& names) {
  Partition partition;
  std::vector<Published>& log = partition.records;
  std::vector<std::deque<Published>> under_way;
  for (int left = 12; left > 0 || !under_way.empty();) {
    const std::uint64_t choice = below(random, 12);
    if (choice == 0 && !log.empty()) {
      const std::vector again(
          log.end() -
              static_cast<std::ptrdiff_t>(1 + below(random, std::min<std::size_t>(log.size(), 6))),
          log.end());
      log.insert(log.end(), again.begin(), again.end());
    } else if (choice == 1) {
      log.push_back({{}, "", true});
    } else if (left > 0 && (under_way.empty() || choice < 5)) {
      const std::int64_t id = first_id + left--;
      const std::string bytes = message(names.emplace_back(std::to_string(id)));
      std::deque<Published>& records = under_way.emplace_back();
      if (below(random, 2) == 0) {
        records.push_back(whole(id, bytes));
        continue;
      }
      for (std::size_t start = 0, size = 0; start < bytes.size(); start += size) {
        size = 1 + below(random, bytes.size());
        records.push_back(chunk(id, bytes, start, size + below(random, 4)));
      }
      std::ranges::shuffle(records, random);
      records.push_back(sentinel(id));
    } else if (!under_way.empty()) {
      const auto records =
          under_way.begin() + static_cast<std::ptrdiff_t>(below(random, under_way.size()));
      log.push_back(records->front());
      records->pop_front();
      if (records->empty()) under_way.erase(records);
    }
  }
  return partition;
}

TEST_F(KafkaBus, AnyTokenOfAnyLogResumesWithExactlyTheRest) {
  for (std::uint64_t seed = 0; seed < 60 && !HasFailure(); ++seed) {
    SCOPED_TRACE(sdk::cat("seed ", seed));
    Random random(seed);
    std::vector<std::string> names;
    const Topic topic{random_partition(random, 1000, names), random_partition(random, 2000, names)};
    // A window that is too short lets repeats through, but the same ones after a resume.
    const bool short_window = seed % 3 == 0;
    options.dedup_window_records = short_window ? 4 : 1000;
    options.reset_to_live_edge = false;

    Reader whole_run = reader();
    whole_run.attach(topic);
    std::vector<std::pair<std::string, std::size_t>> stops;
    std::vector<std::size_t> partition_of;
    for (std::array more{true, true}; more[0] || more[1];) {
      const std::size_t partition = below(random, 2);
      more[partition] = whole_run.step(topic, partition);
      partition_of.resize(whole_run.story.size(), partition);
      stops.emplace_back(whole_run.token(), whole_run.story.size());
    }
    if (!short_window) {
      EXPECT_THAT(whole_run.story, ::testing::UnorderedElementsAreArray(names));
    }
    if (std::ranges::count(whole_run.story, "gap") != 0) continue;  // A repeated tail, forgotten.

    for (const auto& [token, delivered] : stops) {
      std::vector<std::string> rest;
      for (const std::size_t partition : {0U, 1U}) {
        for (std::size_t i = delivered; i < partition_of.size(); ++i) {
          if (partition_of[i] == partition) rest.push_back(whole_run.story[i]);
        }
      }
      Reader again = reader(token);
      again.read(topic);
      ASSERT_EQ(again.story, rest);
      ASSERT_EQ(again.token(), whole_run.token());
    }
  }
}

TEST(KafkaToken, AnyChangeOrCutIsRefused) {
  const bus::Token token{bus::hash_topic("events"),
                         {{0, 5, 900, {{899, -7}}, {{10, 1}, {20, INT64_MIN}}}, {11, 0, 0}}};
  const std::string bytes = bus::encode(token);
  EXPECT_EQ(bus::decode_token(bytes), token);
  for (std::size_t i = 0; i < bytes.size(); ++i) {
    std::string changed = bytes;
    changed[i] ^= 2;
    for (const std::string& bad : {changed, bytes.substr(0, i), bytes + '\0'}) {
      EXPECT_EQ(error_of([&] { bus::decode_token(bad); }).code(), ACKLINE_FAILED_PRECONDITION);
    }
    if (i != 4) continue;
    EXPECT_THAT(error_of([&] { bus::decode_token(changed); }).what(), HasSubstr("has version 3"));
  }
}

TEST(KafkaToken, ImpossiblePositionsAreRefusedDespiteTheirChecksum) {
  const std::vector<bus::Position> cases[] = {{{0, 6, 5}},
                                              {{0, 0, -1}},
                                              {{1}, {1}},
                                              {{0, 0, 5, {{5, 1}}}},
                                              {{0, 0, 5, {}, {{3, 1}, {2, 2}}}}};
  for (const auto& positions : cases) {
    const std::string bytes = bus::encode({0, positions});
    EXPECT_THAT(error_of([&] { bus::decode_token(bytes); }).what(), HasSubstr("impossible"));
  }
}

TEST_F(KafkaBus, ATokenMadeFromOffsetsStartsThereAndGivesThemBack) {
  const std::vector<std::int64_t> offsets{2, 0};
  const std::string token = bus::encode(bus::token_at(offsets, 7));
  EXPECT_EQ(bus::emit_offsets(token, 7), offsets);
  Reader each = reader(token);
  EXPECT_EQ(each.read({log_of("a b c A1"), log_of("x")}), "c x");
  EXPECT_THAT(bus::emit_offsets(each.token(), 7), ::testing::ElementsAre(4, 1));
}

TEST(KafkaToken, OffsetsAreNeverGuessed) {
  const std::string with_a_hole = bus::encode({7, {{0, 0, 5}, {2, 0, 5}}});
  const std::string another_topics = bus::encode({8, {{0, 0, 5}}});
  for (const std::string& token : {{}, std::string(144, '\0'), with_a_hole, another_topics}) {
    EXPECT_THAT(bus::emit_offsets(token, 7), ::testing::IsEmpty());
  }
  const std::string negative = bus::encode(bus::token_at(std::array<std::int64_t, 1>{-1}, 7));
  EXPECT_EQ(error_of([&] { bus::decode_token(negative); }).code(), ACKLINE_FAILED_PRECONDITION);
}

TEST(KafkaCapture, Base64IsReadWithOrWithoutPaddingAndNothingElseIs) {
  const std::pair<std::string, std::string> rows[] = {
      {"", ""}, {"f", "Zg=="}, {"fo", "Zm8="}, {"foo", "Zm9v"}, {{"\xfb\xff\0\0", 4}, "+/8AAA=="}};
  for (const auto& [bytes, text] : rows) {
    EXPECT_EQ(bus::to_base64(bytes), text);
    EXPECT_EQ(bus::from_base64(text), bytes);
    EXPECT_EQ(bus::from_base64(text.substr(0, text.find('='))), bytes);
  }
  for (const char* junk : {"Z", "Zm9vZ", "Zg==Zg==", " Zm9", "Zm9\n", "-_8A"}) {
    EXPECT_EQ(bus::from_base64(junk), std::nullopt) << junk;
  }
}

}  // namespace
}  // namespace ackline::testing
