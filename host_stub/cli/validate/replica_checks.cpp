// What holds for a replica. With a store to reach, it writes under a name that must be unused.
#include "harness.hpp"

namespace ackline::validate {
namespace {

using Entries = std::vector<std::pair<std::uint64_t, std::string>>;

void collect(void* context, std::uint64_t revision, ackline_str bytes) {
  static_cast<Entries*>(context)->emplace_back(revision, sdk::view(bytes));
}

struct RunningReplica {
  explicit RunningReplica(const Subject& subject)
      : api(*static_cast<const ackline_replica_api*>(subject.plugin.api)), host(host_for(subject)) {
    require_ok("create", [&](ackline_error* error) {
      return api.create(page_guarded(subject.config), &host, &handle, error);
    });
  }
  ~RunningReplica() { api.destroy(handle); }
  RunningReplica(const RunningReplica&) = delete;
  RunningReplica& operator=(const RunningReplica&) = delete;

  Call read(const ackline_replica_query* query) {
    return [this, query](ackline_error* error) {
      entries.clear();
      return api.read(handle, query, &head, collect, &entries, error);
    };
  }
  const Entries& read(std::int32_t stream, std::uint64_t after_revision, std::uint64_t limit) {
    const ackline_replica_query query{sizeof query, stream, after_revision, limit};
    require_ok("read", read(&query));
    return entries;
  }
  [[nodiscard]] Call write(const ackline_replica_write* write) const {
    return [this, write](ackline_error* error) { return api.write(handle, write, error); };
  }
  Call meet(std::string_view id, std::string_view report) {
    return [=, this](ackline_error* error) {
      entries.clear();
      return api.meet(handle, page_guarded(id), page_guarded(report), 60'000, collect, &entries,
                      error);
    };
  }

  const ackline_replica_api& api;
  const ackline_host host;
  ackline_replica* handle = nullptr;
  ackline_replica_head head = sdk::sized<ackline_replica_head>();
  Entries entries;
};

void replica_struct_sizes(const Subject& subject) {
  RunningReplica replica(subject);
  require_status(ACKLINE_INVALID_ARGUMENT, "a short ackline_replica_query",
                 replica.read(shortened(sdk::sized<ackline_replica_query>())));
  require_status(ACKLINE_INVALID_ARGUMENT, "a short ackline_replica_write",
                 replica.write(shortened(sdk::sized<ackline_replica_write>())));
}

// An empty head would be taken for a free lease, and ABORTED for another side's write.
void check_unreachable(RunningReplica& replica) {
  const auto query = sdk::sized<ackline_replica_query>();
  const auto write = sdk::sized<ackline_replica_write>();
  require_refused("a read with no store", replica.read(&query));
  require_refused("a meeting with no store", replica.meet("validate", "{}"));
  require(require_refused("a write with no store", replica.write(&write)).code() != ACKLINE_ABORTED,
          "a write with no store gave ABORTED");
}

void check_writes(RunningReplica& replica, RunningReplica& rival) {
  const std::string bytes("\0'\"\\\xFF", 5);
  const ackline_str manifest = page_guarded(R"({"holder":"o'validate"})");
  ackline_replica_write write{sizeof write, 0, 0, 7, manifest, page_guarded(bytes), {}, 0, 0};
  require_ok("the first write", replica.write(&write));
  require_status(ACKLINE_ABORTED, "the same write again", rival.write(&write));
  write = {sizeof write, 6, 1, 6, {}, page_guarded("old"), {}, 0, 9};
  require_status(ACKLINE_ABORTED, "a write from an old epoch", rival.write(&write));
  write = {sizeof write, 7, 1, 7, {}, page_guarded("log"), page_guarded("part"), 0, 0};
  require_ok("the next write", replica.write(&write));

  require(rival.read(ACKLINE_STREAM_LOG, 0, 9) == Entries{{1, bytes}, {2, "log"}},
          "the log is not what was written");
  require(rival.head.epoch == 7 && rival.head.revision == 2 &&
              sdk::view(rival.head.manifest) == sdk::view(manifest),
          "the head is not what was written");
  require(rival.read(ACKLINE_STREAM_LOG, 0, 1).size() == 1, "a read passed its limit");
  require(rival.read(ACKLINE_STREAM_SNAPSHOT, 1, 9) == Entries{{2, "part"}},
          "the snapshot is not what was written");
  write = {sizeof write, 7, 2, 8, {}, {}, {}, 1, 2};
  require_ok("a write that drops", rival.write(&write));
  require(replica.read(ACKLINE_STREAM_LOG, 0, 9) == Entries{{2, "log"}},
          "a write did not drop just what it named");
}

void replica_store(const Subject& subject) {
  RunningReplica replica(subject);
  if (subject.has_closed_port) return check_unreachable(replica);
  replica.read(ACKLINE_STREAM_LOG, 0, 0);
  require(replica.head.revision == 0, "\"", replica.head.name,
          "\" is in use, and was left alone; give a config with a name that is not");
  RunningReplica rival(subject);
  check_writes(replica, rival);
  require_ok("meet", rival.meet("standby", R"({"warm":true})"));
  require_ok("meet", replica.meet("active", ""));
  require(replica.entries == Entries{{0, R"({"warm":true})"}}, "a standby's report was not given");
  require_ok("meet", rival.meet("standby", ""));
  require(rival.entries.empty(), "a report that was withdrawn was given");
}

}  // namespace

std::vector<Check> replica_checks() {
  return {{"struct sizes", replica_struct_sizes}, {"store", replica_store}};
}

}  // namespace ackline::validate
