// Any bytes as damage to the log and the ring that a killed run left. What is recovered must be the
// start of what was logged, and the rest must not go missing in silence.
#include <fuzzer/FuzzedDataProvider.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>

#include "fuzz.hpp"
#include "journal/codec.hpp"
#include "journal/log_file.hpp"
#include "journal/log_tail.hpp"
#include "journal/log_writer.hpp"

namespace {

using namespace ackline;
using namespace ackline::runtime;

constexpr std::uint64_t run_id = 7;
constexpr std::size_t head_bytes = 4096;
constexpr std::size_t capacity_bytes = 512;
constexpr std::size_t most_body_bytes = 16;

struct Run {
  LogPosition applied;
  std::vector<std::string> events;  // Those after that position.
};

// Three batches of groups: SQLite has the first, the file has the second too, and only the ring has
// the third. Together they can wrap.
Run write_run(FuzzedDataProvider& input, const std::string& log_path,
              const std::string& ring_path) {
  LogFile file = LogFile::create(log_path, run_id, capacity_bytes);
  LogRing ring = LogRing::create(ring_path, log_path, capacity_bytes);
  LogWriter writer(ring, capacity_bytes);
  LogRing::Head& head = ring.head();
  Run run;
  for (int batch = 0; batch < 3; ++batch) {
    for (int left = input.ConsumeIntegralInRange(0, 4); left > 0; --left) {
      const std::string body = input.ConsumeRandomLengthString(most_body_bytes);
      run.events.push_back(with_checksum(body));
      writer.begin(RecordKind::event) += body;
      writer.finish();
      writer.seal();
    }
    if (batch == 2) break;
    const auto [first, second] = ring.between(head.copied_offset, head.written_offset);
    file.write(head.copied_offset, sdk::cat(first, second));
    if (input.ConsumeBool()) file.sync(head.written_offset);
    head.copied_offset = head.written_offset.load();
    if (batch == 0) run = {{head.written_offset, 1 + 2 * run.events.size()}, {}};
  }
  return run;
}

void damage(FuzzedDataProvider& input, const std::string& path) {
  const std::size_t start = input.ConsumeBool() ? head_bytes : 0;
  const std::size_t at = start + input.ConsumeIntegralInRange<std::size_t>(0, capacity_bytes - 1);
  if (input.ConsumeBool()) return std::filesystem::resize_file(path, at);
  std::fstream(path).seekp(static_cast<std::streamoff>(at)) << input.ConsumeRandomLengthString(16);
}

struct Folder {
  const std::string path = sdk::cat("/dev/shm/ackline-fuzz-", getpid());

  Folder() { std::filesystem::create_directory(path); }
  ~Folder() {
    std::error_code ignored;
    std::filesystem::remove_all(path, ignored);
  }
};

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  FuzzedDataProvider input(data, size);
  const Folder folder;
  const std::string journal_path = folder.path + "/journal";
  const std::string log_path = LogFile::path_for(journal_path);
  const std::string ring_path = LogRing::path_for(folder.path, log_path, run_id);
  const Run run = write_run(input, log_path, ring_path);
  const bool damages_log = input.ConsumeBool();
  const bool damages_ring = input.ConsumeBool();
  if (damages_log) damage(input, log_path);
  if (damages_ring) damage(input, ring_path);

  LogTail tail;
  const bool opens = fuzz::accepts(ACKLINE_DATA_LOSS, [&] {
    tail = recover_log_tail(journal_path, folder.path, {run_id, run.applied});
  });
  fuzz::require((opens && tail.loss.empty()) || damages_log || damages_ring);
  const std::vector<std::string>& found = tail.changes.events;
  fuzz::require(std::ranges::mismatch(found, run.events).in1 == found.end());
  // The ring's head is memory, with no checksum, so it can agree with a shorter log.
  fuzz::require(!opens || found.size() == run.events.size() || !tail.loss.empty() || damages_ring);
  return 0;
}
