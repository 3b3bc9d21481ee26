// Two sides, a client that asks either, and the faults that part them.
#include <ackline/sdk/config.hpp>
#include <bit>

#include "run.hpp"
#include "side.hpp"

namespace ackline::simulation {
namespace {

using sdk::cat;
using sdk::str;

class PairRun {
 public:
  PairRun(const RunOptions& options, Tally& tally)
      : timeline_(options.seed, options.traced, tally) {
    limits_.repairs = true;
    bus_.loses_fills = options.loses_fills;
    std::filesystem::remove_all(scratch_directory());
    const boost::json::object config = draw_pair_config();
    for (const char name : {'A', 'B'}) {
      Side& side =
          sides_.emplace_back(name, Side::World{timeline_, order_entry_, ledger_, replica_}, config,
                              scratch_directory() / cat(has_replica_ ? name : 'A'));
      side.on_event = [this, &side](const ackline_event& event) {
        if (side.spell().number == client_spell_) receive(event);
      };
    }
  }

  Problems play() {
    try {
      for (Side& side : sides_) {
        side.start();
        pass(50 * ms);
      }
      trade();
      // The second time, it is the standby's chains that must agree with the exchange.
      if (settle("after the faults")) {
        active().control(R"({"op":"handover"})", [this](bool ok) {
          if (!ok) ledger_.violate("a handover with nothing wrong has failed");
        });
        settle("after a handover");
      }
    } catch (const std::exception& error) {
      ledger_.violate("a call failed: ", error.what());
    }
    sides_.clear();
    std::filesystem::remove_all(scratch_directory());
    return ledger_.violations;
  }

 private:
  struct Chain {
    std::string id;
    std::string_view account;
    int replaces = 100;  // So that no id begins another.
  };

  boost::json::object draw_pair_config() {
    const std::string feed =
        cat(R"({"source":)", std::bit_cast<std::int64_t>(static_cast<FeedSource*>(&bus_)), '}');
    std::string text = R"({"threads":false,"plugin_dir":")" SIMULATION_PLUGIN_DIR R"(",)";
    text += cat(R"("journal":{"path":"ackline.db","ring_dir":".","log_bytes":)",
                timeline_.pick({65'536, 262'144}), R"(},"plugins":{"feed_kafka":)", feed,
                R"(,"feed_dropcopy":)", feed, R"(},"feed":")",
                timeline_.pick({"kafka", "kafka", "dropcopy"}),
                R"(","chain":"pipelined","feeds":{"drain_ms":200,"swap_timeout_ms":1200},)");
    if (has_replica_) {
      text += cat(R"("replica":"scripted","replication":{"lease_ms":)", lease_ns_ / ms,
                  R"(,"snapshot_bytes":)", snapshot_bytes_, R"(,"kept_events":)",
                  timeline_.pick({20, 100'000, 100'000}), "},");
    }
    text += cat(R"("orders":{"accounts":[")", host_accounts[0], R"(",")", host_accounts[1],
                R"("],"answer_timeout_ms":)", answer_timeout_ns / ms,
                R"(,"searches_per_minute":60000,"repair":{"search_lag_ms":)", search_lag_ns / ms,
                "}}}");
    return sdk::parse_object(text, "the config");
  }

  void pass(std::int64_t duration_ns, std::int64_t idle_poll_ns = 20 * ms) {
    const std::int64_t until_ns = timeline_.now_ns() + duration_ns;
    do {
      const bool acted = timeline_.step(std::min(until_ns, timeline_.now_ns() + idle_poll_ns));
      if (acted && timeline_.chance(40)) continue;
      bus_.wake_feeds();
      for (Side& side : sides_) side.poll();
    } while (timeline_.now_ns() < until_ns);
  }

  void trade() {
    const int fault_percent = timeline_.pick({2, 4});
    order_entry_.fault_percent = timeline_.pick({0, 5});
    replica_.fault_percent = timeline_.pick({0, 0, 2});
    for (int step = 0; step < 200; ++step) {
      if (timeline_.chance(30)) reconnect();
      timeline_.chance(fault_percent) ? cause_trouble() : request();
      if (timeline_.chance(15)) order_entry_.outside_activity();
      const bool lull = timeline_.chance(active().health().ready != 0 ? 2 : 50);
      pass(timeline_.draw(0, lull ? 200'000 : 4'000) * us);
    }
    order_entry_.fault_percent = replica_.fault_percent = 0;
    for (Side& side : sides_) side.catch_nothing();
    pass(longest_ns() + 2'000 * ms, 100 * ms);
  }

  // Long enough for a takeover, and for its lookups to give up on a call that has yet to land.
  [[nodiscard]] std::int64_t longest_ns() const { return lease_ns_ + 3 * answer_timeout_ns; }

  void cause_trouble() {
    Side& side = timeline_.chance(80) ? active() : any_side();
    const std::int64_t for_ns =
        timeline_.pick({50 * ms, lease_ns_ * 9 / 10, 2 * lease_ns_, longest_ns()});
    // With one journal, a kill would take the other side's files from under it.
    switch (timeline_.draw(0, has_replica_ ? 13 : 5)) {
      case 0: return side.control(R"({"op":"handover"})");
      case 1: return side.stop();
      case 2: return halt(side);
      case 3:
        return side.control(timeline_.pick({R"({"op":"swap","kind":"chain","name":"depth1"})",
                                            R"({"op":"swap","kind":"chain","name":"pipelined"})",
                                            R"({"op":"swap","kind":"feed","name":"kafka"})"}));
      case 4: return bus_.cut(timeline_.pick({Transport::kafka, Transport::dropcopy}), for_ns);
      case 5: return side.freeze(for_ns);
      case 6: return side.freeze_at(ACKLINE_COMMAND_INSERT, timeline_.pick({for_ns, longest_ns()}));
      case 7:
      case 8:
        return side.freeze_at(ACKLINE_COMMAND_REPLACE, timeline_.pick({for_ns, longest_ns()}));
      case 9: return replica_.restart(for_ns);
      case 10:
      case 11: return partition(side, for_ns);
      default: side.kill(timeline_.chance(50));
    }
  }

  // Now and then, more is logged meanwhile than the log's file holds.
  void partition(Side& side, std::int64_t for_ns) {
    timeline_.count("partition", for_ns / ms);
    side.link.cut_until_ns = timeline_.now_ns() + for_ns;
    if (!timeline_.chance(50)) return;
    for (std::int64_t each = 0; each < 40; ++each)
      timeline_.after(each * 5 * ms, [&side] { side.note(std::string(3'000, 'n')); });
  }

  void halt(Side& side) {
    const std::string target = cat(R"("kind":"account","name":")", host_accounts[1], "\"}");
    if (std::exchange(has_halted_, true)) return;
    side.control(R"({"op":"halt",)" + target, [this](bool ok) { ledger_.is_halted = ok; });
  }

  // The one that holds the lease, if either does.
  Side& active() {
    Side& second = sides_.back();
    return second.is_active() && ledger_.is_current(second.spell()) ? second : sides_.front();
  }
  Side& any_side() { return sides_[timeline_.index(sides_.size())]; }

  void request() {
    Side& side = timeline_.chance(75) ? active() : any_side();
    const std::int64_t roll = chains_.empty() ? 0 : timeline_.draw(0, 99);
    if (roll < 30) return place(side);
    Chain& chain =
        chains_[chains_.size() - 1 - timeline_.index(std::min<std::size_t>(chains_.size(), 5))];
    if (roll >= 96) {
      side.submit(
          request_of(roll < 99 ? ACKLINE_REQUEST_CANCEL : ACKLINE_REQUEST_CANCEL_ALL, chain));
      return;
    }
    for (int left = timeline_.pick({1, 1, 3}); left > 0; --left) {
      const std::string order_id = cat(chain.id, '.', ++chain.replaces);
      ackline_request request = request_of(ACKLINE_REQUEST_REPLACE, chain);
      request.order_id = str(order_id);
      request.set = ACKLINE_SET_PRICE | ACKLINE_SET_QTY;
      side.submit(request);
    }
  }

  ackline_request request_of(std::int32_t kind, const Chain& chain) {
    auto request = sdk::sized<ackline_request>();
    request.kind = kind;
    request.account = request.user = str(chain.account);
    (kind == ACKLINE_REQUEST_PLACE ? request.order_id : request.target_id) = str(chain.id);
    request.price_scaled = timeline_.draw(96, 101);
    request.qty_scaled = timeline_.draw(1, 12);
    return request;
  }

  void place(Side& side) {
    const Chain chain{cat('v', ++last_cid_), host_accounts[timeline_.index(host_accounts.size())]};
    ackline_request request = request_of(ACKLINE_REQUEST_PLACE, chain);
    request.symbol = str(symbols[timeline_.index(symbols.size())]);
    request.side = ACKLINE_SIDE_BUY;
    request.time_in_force = ACKLINE_TIF_GTC;
    request.cid = last_cid_;
    request.has_cid = 1;
    request.owner = timeline_.chance(20) ? side.spell().number : 0;
    if (side.submit(request)) chains_.push_back(chain);
  }

  void receive(const ackline_event& event) {
    ledger_.on_received(event);
    client_sequence_ = std::max(client_sequence_, event.sequence);
  }

  // The client goes to a side that is ready, as a balancer would send it, and resumes there.
  void reconnect() {
    Side& side = active();
    if (side.health().ready == 0 || side.spell().number == client_spell_) return;
    client_spell_ = side.spell().number;
    const std::uint64_t after = client_sequence_;
    for (const std::string& account : host_accounts) {
      const ackline_replay_query query{sizeof query, str(account), after, 0};
      try {
        sdk::visit_each<ackline_event>(
            [&](auto visitor, void* context, ackline_error* error) {
              return ackline_runtime_replay(side.runtime(), &query, visitor, context, error);
            },
            [this](const ackline_event& event) { receive(event); });
        timeline_.count("resumed client");
      } catch (const sdk::Error& error) {
        if (!std::string_view(error.what()).starts_with("the events after")) throw;
        timeline_.count("client that could not resume");
        ledger_.missed_events = true;
      }
    }
  }

  bool settle(const char* when) {
    Problems problems;
    for (int turn = 0, agreed = 0; turn < 120; ++turn) {
      pass(500 * ms, 100 * ms);
      reconnect();
      const ackline_health health = active().health();
      problems = ledger_.unkept_promises();
      if (health.ready == 0 || health.warm_standbys == 0)
        problems.push_back(cat("no ready side with a warm standby: ", health.detail));
      for (Side& side : sides_) {
        if (!side.is_running()) continue;
        std::ranges::move(ledger_.differences(side.runtime(), side.margin()),
                          std::back_inserter(problems));
      }
      if (!order_entry_.is_idle() || !bus_.is_idle()) problems.emplace_back("RPCs go on");
      if (std::string excess = replica_.excess(snapshot_bytes_); !excess.empty())
        problems.push_back(std::move(excess));
      agreed = problems.empty() ? agreed + 1 : 0;
      if (agreed * (500 * ms) > answer_timeout_ns) return true;
    }
    ledger_.violate("the run does not settle ", when);
    for (const std::string& problem : problems) ledger_.violate(problem);
    return false;
  }

  Timeline timeline_;
  Bus bus_{timeline_};
  Limits limits_{timeline_};
  OrderEntry order_entry_{timeline_, bus_, limits_};
  ReplicaModel replica_{timeline_};
  PairLedger ledger_{timeline_, order_entry_.history(), replica_};
  const bool has_replica_ = timeline_.chance(85);  // If not, they share a journal.
  const std::int64_t lease_ns_ = timeline_.pick({400, 1'000}) * ms;
  const std::size_t snapshot_bytes_ = timeline_.pick<std::size_t>({8'192, 1 << 20});
  std::deque<Side> sides_;
  std::deque<Chain> chains_;
  std::uint64_t last_cid_ = 1'000;
  std::uint64_t client_spell_ = 0;
  std::uint64_t client_sequence_ = 0;
  bool has_halted_ = false;
};

}  // namespace

Problems run_pair(const RunOptions& options, Tally& tally) {
  return PairRun(options, tally).play();
}

}  // namespace ackline::simulation
