// A chain's order flow, and the state that a swap or a restart carries through it.
#include <ackline/sdk/records.hpp>
#include <ackline/sdk/restart.hpp>
#include <ackline/sdk/visitor.hpp>

#include <limits>
#include <map>
#include <random>

#include "harness.hpp"

namespace ackline::validate {
namespace {

using sdk::cat;
using sdk::str;
using Fields = std::map<std::string, std::string>;

constexpr std::int64_t now_ns = 1'800'000'000'000'000'000;
constexpr ackline_str account = str("firms/F/accounts/A");

void add_fields(Fields& fields, const ackline_chain_record& record) {
  std::string prefix = cat("chain ", record.chain_id, "'s ");
#define FIELD(of, name) fields[prefix + #name] = cat((of).name)
  FIELD(record, state), FIELD(record, exchange_order_id), FIELD(record, account);
  FIELD(record, user), FIELD(record, symbol), FIELD(record, tag), FIELD(record, text);
  FIELD(record, version_count), FIELD(record, cid), FIELD(record, owner);
  FIELD(record, cum_qty_scaled), FIELD(record, announced_qty_scaled);
  FIELD(record, transact_unix_ns), FIELD(record, exposure_price_scaled);
  FIELD(record, exposure_qty_scaled), FIELD(record, cancel_sent_unix_ns);
  FIELD(record, cancel_stamp.session), FIELD(record, cancel_stamp.read_monotonic_ns);
  FIELD(record, cancel_count), FIELD(record, side), FIELD(record, self_trade_prevention);
  FIELD(record, has_cid), FIELD(record, cancel_wanted), FIELD(record, missing);
  for (const ackline_version& version : sdk::versions(record)) {
    prefix = cat("version ", version.order_id, "'s ");
    FIELD(version, status), FIELD(version, price_scaled), FIELD(version, qty_scaled);
    FIELD(version, received_unix_ns), FIELD(version, sent_unix_ns), FIELD(version, request_id);
    FIELD(version, stamp.session), FIELD(version, stamp.read_monotonic_ns);
    FIELD(version, send_state), FIELD(version, time_in_force), FIELD(version, reprice);
    FIELD(version, reject_reason), FIELD(version, post_only), FIELD(version, presumed);
  }
#undef FIELD
}

void require_same(const Fields& before, const Fields& after, std::string_view what) {
  for (const auto& [name, value] : before) {
    const auto found = after.find(name);
    require(found != after.end(), what, " lost ", name);
    require(found->second == value, what, " changed ", name, " from \"", value, "\" to \"",
            found->second, '"');
  }
  require(after.size() == before.size(), what, " added a chain or a version");
}

ackline_request request_of(std::int32_t kind, std::string_view id, std::string_view target = "") {
  static std::uint64_t last_id = 0;
  auto request = sdk::sized<ackline_request>();
  request.kind = kind;
  request.request_id = ++last_id;
  request.account = account;
  request.user = str("user");
  request.order_id = str(id);
  request.target_id = str(target);
  request.symbol = str("SYMBOL");
  request.tag = str("tag");
  request.price_scaled = kind == ACKLINE_REQUEST_PLACE ? 100 : 101;
  request.qty_scaled = 10;
  request.side = ACKLINE_SIDE_BUY;
  request.time_in_force = ACKLINE_TIF_GTC;
  request.set = kind == ACKLINE_REQUEST_REPLACE ? ACKLINE_SET_PRICE : 0;
  request.received_unix_ns = now_ns;
  request.stamp = {7, 1000 + static_cast<std::int64_t>(last_id)};
  return request;
}

// One instance, and all that it has delivered to its sink.
struct Chains {
  explicit Chains(const Subject& subject)
      : api(*static_cast<const ackline_chain_api*>(subject.plugin.api)),
        host(host_for(subject)),
        sink(null_sink()) {
    sink.value.context = this;
    sink.value.event = [](void* self, const ackline_event* event) {
      static_cast<Chains*>(self)->events.push_back(event->type);
    };
    sink.value.command = [](void* self, const ackline_command* command) {
      static_cast<Chains*>(self)->commands.push_back(command->kind);
    };
    sink.value.exposure = [](void* self, const ackline_exposure* exposure) -> ackline_status {
      static_cast<Chains*>(self)->exposure_qty_scaled = exposure->qty_scaled;
      return ACKLINE_OK;
    };
    require_ok("create", [&](ackline_error* error) {
      return api.create(page_guarded(subject.config), &host, &sink.value, &handle, error);
    });
  }
  ~Chains() { api.destroy(handle); }
  Chains(const Chains&) = delete;
  Chains& operator=(const Chains&) = delete;

  [[nodiscard]] Call submitting(const ackline_request* request) const {
    return [this, request](ackline_error* error) {
      std::int32_t reason = 0;
      return api.submit(handle, request, now_ns, &reason, error);
    };
  }
  [[nodiscard]] Call importing(const ackline_chain_record* record) const {
    return
        [this, record](ackline_error* error) { return api.import_record(handle, record, error); };
  }

  void submit(const ackline_request& request) const {
    const Longer longer(request);
    require_ok("submit", submitting(&longer.value));
  }

  // A chain's exchange id is its own with an E in front.
  void complete(std::int32_t kind, std::string_view chain_id, std::string_view clord_id) const {
    const std::string exchange_id = cat('E', chain_id);
    Longer<ackline_command> command;
    command.value.kind = kind;
    command.value.chain_id = str(chain_id);
    command.value.clord_id = str(clord_id);
    Longer<ackline_completion> completion;
    if (kind == ACKLINE_COMMAND_INSERT) completion.value.exchange_order_id = str(exchange_id);
    ackline_status reply = ACKLINE_OK;
    require_ok("complete", [&](ackline_error* error) {
      return api.complete(handle, &command.value, &completion.value, now_ns, &reply, error);
    });
    require(reply == ACKLINE_OK, "an RPC that succeeded drew the reply ", sdk::status_name(reply));
  }

  // Twice over, as a feed may repeat itself.
  void execute(std::int32_t type, std::int32_t state, std::string_view chain_id,
               std::string_view clord_id, std::int64_t cum_qty_scaled) const {
    const std::string exchange_id = cat('E', chain_id);
    const std::string id = cat(clord_id, '-', type);
    Longer<ackline_execution> longer;
    ackline_execution& execution = longer.value;
    execution.type = type;
    execution.order_state = state;
    execution.side = ACKLINE_SIDE_BUY;
    execution.time_in_force = ACKLINE_TIF_GTC;
    execution.id = str(id);
    execution.exchange_order_id = str(exchange_id);
    execution.clord_id = str(clord_id);
    execution.symbol = str("SYMBOL");
    execution.account = account;
    execution.price_scaled = chain_id == clord_id ? 100 : 101;
    execution.order_qty_scaled = 10;
    execution.cum_qty_scaled = cum_qty_scaled;
    execution.leaves_qty_scaled = sdk::has_ended(state) ? 0 : 10 - cum_qty_scaled;
    if (type == ACKLINE_EXECUTION_PARTIAL_FILL) {
      execution.trade_id = str("T1");
      execution.last_price_scaled = execution.price_scaled;
      execution.last_qty_scaled = cum_qty_scaled;
    }
    execution.transact_unix_ns = now_ns + type;
    for (int round = 0; round < 2; ++round) {
      require_ok("apply_execution", [&](ackline_error* error) {
        return api.apply_execution(handle, &execution, now_ns, error);
      });
    }
  }

  void open(std::string_view id) const {
    submit(request_of(ACKLINE_REQUEST_PLACE, id));
    complete(ACKLINE_COMMAND_INSERT, id, id);
    execute(ACKLINE_EXECUTION_NEW, ACKLINE_STATE_ACCEPTED, id, id, 0);
  }

  void each(std::function<void(const ackline_chain_record&)> visit) const {
    Longer<ackline_chain_query> query;
    query.value.select = ACKLINE_SELECT_ALL;
    sdk::visit_each<ackline_chain_record>(
        [&](auto visitor, void* context, ackline_error*) {
          require_ok("visit", [&](ackline_error* error) {
            return api.visit(handle, &query.value, visitor, context, error);
          });
          return ACKLINE_OK;
        },
        std::move(visit));
  }

  [[nodiscard]] Fields state() const {
    Fields fields;
    each([&fields](const ackline_chain_record& record) { add_fields(fields, record); });
    return fields;
  }

  const ackline_chain_api& api;
  const ackline_host host;
  Longer<ackline_chain_sink> sink;
  ackline_chain* handle = nullptr;
  std::vector<std::int32_t> events, commands;
  std::int64_t exposure_qty_scaled = 0;
};

// An open, partly filled order that has been replaced once, as a later release would export it.
struct Foreign {
  explicit Foreign(std::string_view id) : ids{cat(id), cat(id, "-1"), cat('E', id)} {
    for (std::size_t at = 0; at < versions.size(); ++at) {
      ackline_version& version = versions[at].value;
      version.status = at == 0 ? ACKLINE_VERSION_SUPERSEDED : ACKLINE_VERSION_LIVE;
      version.order_id = str(ids[at]);
      version.price_scaled = 100;
      version.qty_scaled = 10;
      version.received_unix_ns = version.sent_unix_ns = now_ns;
      version.time_in_force = ACKLINE_TIF_GTC;
    }
    record.state = ACKLINE_STATE_PARTIALLY_FILLED;
    record.chain_id = str(ids[0]);
    record.exchange_order_id = str(ids[2]);
    record.account = account;
    record.symbol = str("SYMBOL");
    record.versions = &versions[0].value;
    record.version_count = versions.size();
    record.version_stride = sizeof versions[0];
    record.owner = 9;
    record.cum_qty_scaled = record.announced_qty_scaled = 4;
    record.exposure_price_scaled = 100;
    record.exposure_qty_scaled = 6;
    record.side = ACKLINE_SIDE_SELL;
  }
  Foreign(const Foreign&) = delete;
  Foreign& operator=(const Foreign&) = delete;

  std::array<std::string, 3> ids;
  std::array<Longer<ackline_version>, 2> versions{Longer<ackline_version>(),
                                                  Longer<ackline_version>()};
  Longer<ackline_chain_record> longer;
  ackline_chain_record& record = longer.value;
  ackline_version& live = versions[1].value;
};

void chain_lifecycle(const Subject& subject) {
  Chains chains(subject);
  chains.open("A");
  require(chains.exposure_qty_scaled == 10, "a place of 10 did not give an exposure of 10");
  chains.execute(ACKLINE_EXECUTION_PARTIAL_FILL, ACKLINE_STATE_PARTIALLY_FILLED, "A", "A", 4);
  chains.submit(request_of(ACKLINE_REQUEST_REPLACE, "A1", "A"));
  chains.complete(ACKLINE_COMMAND_REPLACE, "A", "A1");
  chains.execute(ACKLINE_EXECUTION_REPLACE, ACKLINE_STATE_REPLACED, "A", "A1", 4);
  chains.submit(request_of(ACKLINE_REQUEST_CANCEL, "", "A1"));
  chains.execute(ACKLINE_EXECUTION_CANCELED, ACKLINE_STATE_CANCELED, "A", "A1", 4);
  require_ok("tick", [&](auto* error) { return chains.api.tick(chains.handle, now_ns, error); });
  require(
      chains.commands == std::vector<std::int32_t>{ACKLINE_COMMAND_INSERT, ACKLINE_COMMAND_REPLACE,
                                                   ACKLINE_COMMAND_CANCEL},
      "a place, a replace and a cancel did not give one command each");
  require(
      chains.events == std::vector<std::int32_t>{ACKLINE_EVENT_ACCEPTED, ACKLINE_EVENT_FILL,
                                                 ACKLINE_EVENT_REPLACED, ACKLINE_EVENT_CANCELED},
      "an ack, a fill, a replace and a cancel, each delivered twice, did not give one event "
      "each");
  require(chains.exposure_qty_scaled == 0, "a cancelled order kept its exposure");
}

// Every other check passes long structs.
void chain_struct_sizes(const Subject& subject) {
  Chains chains(subject);
  const ackline_chain_api& api = chains.api;
  require_refused("a short ackline_chain_sink", [&](ackline_error* error) {
    ackline_chain* handle = nullptr;
    return api.create(page_guarded(subject.config), &chains.host, shortened(null_sink()), &handle,
                      error);
  });
  require_refused("a short ackline_request",
                  chains.submitting(shortened(request_of(ACKLINE_REQUEST_PLACE, "A"))));
  require_refused("a short ackline_execution", [&](ackline_error* error) {
    return api.apply_execution(chains.handle, shortened(ackline_execution{}), now_ns, error);
  });
  require_refused("a short ackline_cancel_reject", [&](ackline_error* error) {
    return api.apply_cancel_reject(chains.handle, shortened(ackline_cancel_reject{}), now_ns,
                                   error);
  });
  const Foreign foreign("F");
  require_refused("a short ackline_chain_record", chains.importing(shortened(foreign.record)));
  const ackline_request unknown = request_of(99, "A");
  require_status(ACKLINE_UNIMPLEMENTED, "an unknown kind of request", chains.submitting(&unknown));
  require(chains.state().empty(), "a refused call left a chain behind");
}

void state_round_trip(const Subject& subject) {
  Chains old(subject);
  old.open("ENDED");
  old.execute(ACKLINE_EXECUTION_CANCELED, ACKLINE_STATE_CANCELED, "ENDED", "ENDED", 0);
  old.open("CANCELING");
  old.submit(request_of(ACKLINE_REQUEST_CANCEL, "", "CANCELING"));
  old.submit(request_of(ACKLINE_REQUEST_PLACE, "PENDING"));
  old.open("A");
  old.execute(ACKLINE_EXECUTION_PARTIAL_FILL, ACKLINE_STATE_PARTIALLY_FILLED, "A", "A", 4);
  old.submit(request_of(ACKLINE_REQUEST_REPLACE, "A1", "A"));
  const Fields exported = old.state();
  for (const char* id : {"CANCELING", "PENDING", "A", "A1"}) {
    require(exported.contains(cat("version ", id, "'s status")), "the export lacks version ", id);
  }

  Chains heir(subject);
  old.each([&](const auto& record) { require_ok("import_record", heir.importing(&record)); });
  require_same(exported, heir.state(), "export and import");
  require(heir.events.empty() && heir.commands.empty(), "an import gave an event or a command");
  heir.complete(ACKLINE_COMMAND_REPLACE, "A", "A1");
  heir.execute(ACKLINE_EXECUTION_REPLACE, ACKLINE_STATE_REPLACED, "A", "A1", 4);
  require(heir.events == std::vector<std::int32_t>{ACKLINE_EVENT_REPLACED},
          "a replace that was in flight at the export did not get its one answer");

  Chains other(subject);
  const Foreign foreign("F");
  Fields given;
  add_fields(given, foreign.record);
  require_ok("the import of another plugin's record", other.importing(&foreign.record));
  require_same(given, other.state(), "the import of another plugin's record");
}

void restart(const Subject& subject) {
  constexpr std::int64_t restart_ns = now_ns + 60'000'000'000;
  Chains old(subject);
  old.open("CANCELING");
  old.submit(request_of(ACKLINE_REQUEST_CANCEL, "", "CANCELING"));
  old.submit(request_of(ACKLINE_REQUEST_PLACE, "PENDING"));
  old.open("A");
  old.submit(request_of(ACKLINE_REQUEST_REPLACE, "A1", "A"));
  const Foreign owned("F");
  require_ok("import_record", old.importing(&owned.record));

  Chains heir(subject);
  const auto restore = sdk::table_of<ackline_chain_api>(subject.plugin).restore_record;
  Fields wanted;
  old.each([&](const ackline_chain_record& stored) {
    const sdk::RestartedRecord restarted(stored, restart_ns);
    add_fields(wanted, restarted.get());
    if (restore == nullptr) return require_ok("import_record", heir.importing(&restarted.get()));
    require_ok("restore_record",
               [&](auto* error) { return restore(heir.handle, &stored, restart_ns, error); });
  });
  require_same(wanted, heir.state(), "a restart");
  require(heir.events.empty() && heir.commands.empty(), "a restart gave an event or a command");
  heir.execute(ACKLINE_EXECUTION_REPLACE, ACKLINE_STATE_REPLACED, "A", "A1", 0);
  require(heir.events == std::vector<std::int32_t>{ACKLINE_EVENT_REPLACED},
          "a replace that was in flight at the restart did not get its one answer");
}

// As a standby does it, for an open chain and one that has ended.
void following(const Subject& subject) {
  const auto api = sdk::table_of<ackline_chain_api>(subject.plugin);
  if (api.drop_record == nullptr) return;
  Chains active(subject);
  active.open("A");
  active.open("B");
  active.execute(ACKLINE_EXECUTION_CANCELED, ACKLINE_STATE_CANCELED, "B", "B", 0);
  Chains standby(subject);
  for (int round = 0; round < 2; ++round) {
    for (const std::string_view id : {"A", "B", "never held"}) {
      require_ok("drop_record", [&](auto* error) {
        return api.drop_record(standby.handle, page_guarded(id), error);
      });
    }
    require_same(Chains(subject).state(), standby.state(), "dropping every chain");
    active.each([&](const ackline_chain_record& stored) {
      require_ok("import_record after drop_record", standby.importing(&stored));
    });
    require_same(active.state(), standby.state(), "an import after drop_record");
  }
  require(standby.events.empty() && standby.commands.empty(), "it gave an event or a command");
}

void scramble(Foreign& foreign, std::minstd_rand& random) {
  using Limits = std::numeric_limits<std::int64_t>;
  const std::array<std::int64_t, 6> values{0, -1, 1, 5, Limits::max(), Limits::min()};
  ackline_chain_record& record = foreign.record;
  const std::array wide{&record.cum_qty_scaled,      &record.announced_qty_scaled,
                        &record.exposure_qty_scaled, &record.cancel_sent_unix_ns,
                        &foreign.live.qty_scaled,    &foreign.live.price_scaled,
                        &foreign.live.sent_unix_ns};
  const std::array narrow{&record.state, &record.side, &foreign.live.status,
                          &foreign.live.send_state, &foreign.versions[0].value.status};
  *wide[random() % wide.size()] = values[random() % values.size()];
  *narrow[random() % narrow.size()] = static_cast<std::int32_t>(random() % 12) - 1;
  record.cancel_wanted = static_cast<std::uint8_t>(random() % 2);
}

void junk_state(const Subject& subject) {
  const std::pair<std::string_view, void (*)(Foreign&)> flaws[] = {
      {"an unknown version status", [](Foreign& f) { f.live.status = 99; }},
      {"an unknown send state", [](Foreign& f) { f.live.send_state = 99; }},
      {"two live versions", [](Foreign& f) { f.versions[0].value.status = ACKLINE_VERSION_LIVE; }},
      {"a live version after its end", [](Foreign& f) { f.record.state = ACKLINE_STATE_FILLED; }},
      {"no versions", [](Foreign& f) { f.record.version_count = 0; }},
      {"a null array of versions", [](Foreign& f) { f.record.versions = nullptr; }},
      {"a short version stride", [](Foreign& f) { f.record.version_stride = 8; }},
      {"no id", [](Foreign& f) { f.record.chain_id = {}; }},
      {"the id of a chain already held", [](Foreign& f) { f.record.chain_id = str("A"); }}};
  Chains chains(subject);
  chains.open("A");
  const Fields before = chains.state();
  for (const auto& [flaw, spoil] : flaws) {
    Foreign foreign("F");
    spoil(foreign);
    require_refused(cat("a record with ", flaw), chains.importing(&foreign.record));
    require_same(before, chains.state(), cat("refusing a record with ", flaw));
  }
  // These it may take or refuse, but it must survive them.
  std::minstd_rand random(1);
  for (int round = 0; round < 500; ++round) {
    Foreign foreign(cat('F', round, 'F'));
    scramble(foreign, random);
    chains.importing (&foreign.record)(nullptr);
  }
  require_ok("tick", [&](auto* error) { return chains.api.tick(chains.handle, now_ns, error); });
  require(chains.state().contains("chain A's state"), "junk records displaced a sound chain");
}

}  // namespace

std::vector<Check> chain_checks() {
  return {{"lifecycle", chain_lifecycle},
          {"struct sizes", chain_struct_sizes},
          {"state round trip", state_round_trip},
          {"restart", restart},
          {"following", following},
          {"junk state", junk_state}};
}

}  // namespace ackline::validate
