// The clients, the operator and the faults.
#include "run.hpp"

#include <unistd.h>

#include <bit>

#include "host.hpp"

namespace ackline::simulation {
namespace {

using sdk::cat;
using sdk::str;

constexpr int steps = 200;
constexpr std::int64_t longest_fault_ns = 1'500 * ms;
// Longer than a search waits for a silent feed, and than the journal takes to notice a stall.
constexpr std::int64_t longest_delay_ns = 12'000 * ms;
constexpr std::int64_t time_to_settle_ns = 120'000 * ms;

std::string draw_config(Timeline& timeline, FeedSource& source, const Limits& limits) {
  const std::string feed = cat(R"({"source":)", std::bit_cast<std::int64_t>(&source), '}');
  std::string config = R"({"threads":false,"plugin_dir":")" SIMULATION_PLUGIN_DIR R"(",)";
  config += cat(R"("journal":{"path":"journal/ackline.db","ring_dir":"journal","durability":")",
                limits.syncs ? "power_loss" : "process", R"(","wal_limit_bytes":262144,)",
                R"("log_bytes":)", timeline.pick({65'536, 262'144}), "},");
  config += cat(R"("plugins":{"feed_kafka":)", feed, R"(,"feed_dropcopy":)", feed,
                R"(,"feed_foreign":)", feed, "},");
  config +=
      timeline.pick({R"("feed":"kafka")", R"("feed":"dropcopy")", R"("feed":["kafka","dropcopy"])",
                     R"("feed":"dropcopy","shadow":"kafka")", R"("feed":"foreign")"});
  config += cat(R"(,"chain":")", timeline.pick({"pipelined", "pipelined", "depth1"}));
  config += cat(R"(","chains":{"margin":")", timeline.pick({"head", "worst_case"}));
  config += cat(R"(","max_depth":)", timeline.pick({3, 16}));
  config += cat(R"(,"kept_versions":)", timeline.pick({2, 8}));
  config += cat(R"(,"kept_closed":)", timeline.pick({2, 4'096}));
  config += cat(R"(},"orders":{"accounts":[")", host_accounts[0], R"(",")", host_accounts[1],
                R"("],"answer_timeout_ms":)", answer_timeout_ns / ms, R"(,"searches_per_minute":)",
                timeline.pick({600, 60'000}));
  const std::string calls = cat(R"({"window":)", limits.window, R"(,"per_second":)",
                                limits.paced ? limits.per_second : 0, '}');
  config += cat(R"(,"dispatch":{"insert":)", calls, R"(,"replace":)", calls, R"(,"cancel":)", calls,
                R"(,"deadline_ms":)", limits.deadline_ns / ms, '}');
  config += cat(R"(,"repair":{"search_lag_ms":)", search_lag_ns / ms, '}');
  config += cat(R"(},"feeds":{"drain_ms":200,"swap_timeout_ms":1200,"takeover_ms":300,)",
                R"("window_ids":)", limits.window_ids);
  return config + cat(R"(,"max_held":)", limits.max_held, "}}");
}

class Run {
 public:
  Run(const RunOptions& options, Tally& tally)
      : timeline_(options.seed, options.traced, tally),
        host_(timeline_, order_entry_, ledger_, draw_config(timeline_, bus_, limits_),
              scratch_directory()) {
    bus_.loses_fills = options.loses_fills;
  }

  Problems play() {
    try {
      host_.start();
      trade();
      if (settle("with orders open") && close_orders()) {
        ledger_.check_replay(host_.runtime());
        host_.stop();
        ledger_.check_order_log(host_.journal_path());
      }
    } catch (const std::exception& error) {
      ledger_.violate("a call failed: ", error.what());
    }
    host_.stop();
    std::filesystem::remove_all(scratch_directory());
    return ledger_.violations;
  }

 private:
  struct Chain {
    std::string id;
    std::string_view account;
    int replaces = 0;
  };
  struct Activity {
    int weight;
    void (*act)(Run&);
  };

  // The host polls after most things that happen, and otherwise now and then.
  void pass(std::int64_t duration_ns, std::int64_t idle_poll_ns = 20 * ms) {
    const std::int64_t until_ns = timeline_.now_ns() + duration_ns;
    do {
      const bool acted = timeline_.step(std::min(until_ns, timeline_.now_ns() + idle_poll_ns));
      if (acted && timeline_.chance(40)) continue;
      bus_.wake_feeds();
      host_.poll();
    } while (timeline_.now_ns() < until_ns);
  }

  // A run has only some kinds of fault, so that one kind's gaps do not excuse another's losses.
  std::vector<Activity> draw_activities() {
    std::vector<Activity> chosen = {{25, [](Run& run) { run.place(); }},
                                    {25, [](Run& run) { run.replace(); }},
                                    {6, [](Run& run) { run.cancel(); }},
                                    {1, [](Run& run) { run.cancel_all(run.any(host_accounts)); }},
                                    {20, [](Run& run) { run.order_entry_.outside_activity(); }}};
    const Activity troubles[] = {
        {3, [](Run& run) { run.bus_.redeliver(); }},
        {1, [](Run& run) { run.bus_.cut(run.any_transport(), run.fault_ns()); }},
        {1, [](Run& run) { run.bus_.black_hole(run.any_transport(), run.fault_ns()); }},
        {1, [](Run& run) { run.bus_.stall(run.any_transport(), run.fault_ns()); }},
        {1, [](Run& run) { run.bus_.lose_leader(run.fault_ns()); }},
        {6, [](Run& run) { run.bus_.trim(run.any_transport()); }},
        {1, [](Run& run) { run.bus_.poison(run.fault_ns()); }},
        {1,
         [](Run& run) {
           run.host_.crash_after(run.timeline_.pick({0, 1, 2, 3, 5, 8}));
         }},
        {1,
         [](Run& run) {
           run.host_.stall_journal(run.timeline_.pick({20 * ms, 300 * ms, 3'000 * ms}));
         }},
        {1, [](Run& run) { run.host_.fail_log(run.fault_ns()); }},
        {1, [](Run& run) { run.order_entry_.halt(run.any(symbols), run.delay_ns()); }},
        {1, [](Run& run) { run.bus_.hold(run.delay_ns()); }},
        {1, [](Run& run) { run.timeline_.step_clock(); }},
        {3, [](Run& run) { run.change_feeds(); }},
        {2, [](Run& run) { run.swap_chain(); }},
        {2, [](Run& run) { run.trouble_entry(); }},
        {2, [](Run& run) { run.halt(); }},
        {3, [](Run& run) { run.reload(); }}};
    for (const Activity& trouble : troubles) {
      if (timeline_.chance(50)) chosen.push_back(trouble);
    }
    return chosen;
  }

  void trade() {
    const std::vector<Activity> activities = draw_activities();
    int total_weight = 0;
    for (const Activity& activity : activities) total_weight += activity.weight;
    set_fault_percent(timeline_.pick({0, 5, 20}));
    host_.seeks_rare_crashes = timeline_.chance(30);
    pass(50 * ms);
    for (int step = 0; step < steps; ++step) {
      std::int64_t roll = timeline_.draw(0, total_weight - 1);
      std::ranges::find_if(activities, [&](const Activity& each) {
        return (roll -= each.weight) < 0;
      })->act(*this);
      const ackline_health health = host_.health();
      if (health.latch != ACKLINE_OK && timeline_.chance(20)) retry(timeline_.chance(20));
      if (timeline_.chance(20)) replace_broken_entry();
      if (timeline_.chance(2) && host_.runtime() != nullptr)
        ledger_.control.check_chain(host_.runtime());
      const bool lull = timeline_.chance(health.ready != 0 ? 3 : 40);
      pass(timeline_.draw(0, lull ? 200'000 : 4'000) * us);
    }
    set_fault_percent(0);
    host_.cancel_crashes();
    pass(longest_fault_ns, 100 * ms);
    host_.config().mend();
  }

  // The books must agree, and still agree once any timeout that was running has had its say.
  bool settle(const char* when) {
    Problems problems;
    const std::int64_t give_up_ns = timeline_.now_ns() + time_to_settle_ns;
    for (int agreed = 0; timeline_.now_ns() < give_up_ns;) {
      pass(500 * ms, 100 * ms);
      // First, as an entry plugin is not swapped while the accounts differ.
      if (host_.is_idle() && !ledger_.control.has_applied(host_.config()))
        host_.control(R"({"op":"reload"})");
      replace_broken_entry();
      const ackline_health health = host_.health();
      if (health.latch != ACKLINE_OK) retry(false);
      problems = health.ready != 0 ? ledger_.differences(host_.runtime())
                                   : Problems{cat("not ready: ", health.detail)};
      if (!order_entry_.is_idle() || !bus_.is_idle()) problems.emplace_back("RPCs go on");
      agreed = problems.empty() ? agreed + 1 : 0;
      if (agreed * (500 * ms) > answer_timeout_ns) return true;
    }
    ledger_.violate("the run does not settle ", when);
    for (const std::string& problem : problems) ledger_.violate(problem);
    return false;
  }

  bool close_orders() {
    for (const std::string& account : host_accounts) cancel_all(account, false);
    if (!settle("after cancelling everything")) return false;
    const auto open =
        order_entry_.history().search_orders({.accounts = host_accounts, .open = true});
    if (!open.items.empty()) ledger_.violate("cancel-all left ", open.items.size(), " orders open");
    return true;
  }

  const std::string& any(const std::vector<std::string>& names) {
    return names[timeline_.index(names.size())];
  }
  Transport any_transport() { return timeline_.pick({Transport::kafka, Transport::dropcopy}); }
  std::int64_t fault_ns() {
    return timeline_.pick({10 * ms, 100 * ms, 500 * ms, longest_fault_ns});
  }

  std::int64_t delay_ns() { return timeline_.pick({100 * ms, longest_fault_ns, longest_delay_ns}); }

  Chain& recent_chain() {
    return chains_[chains_.size() - 1 - timeline_.index(std::min<std::size_t>(chains_.size(), 5))];
  }

  static ackline_request request_of(std::int32_t kind, std::string_view account) {
    auto request = sdk::sized<ackline_request>();
    request.kind = kind;
    request.account = request.user = str(account);
    return request;
  }

  void place() {
    const Chain& chain = chains_.emplace_back(Chain{cat('v', chains_.size()), any(host_accounts)});
    ackline_request request = request_of(ACKLINE_REQUEST_PLACE, chain.account);
    request.order_id = str(chain.id);
    request.symbol = str(any(symbols));
    request.side = timeline_.pick({ACKLINE_SIDE_BUY, ACKLINE_SIDE_SELL});
    request.price_scaled = timeline_.draw(96, 101) + (request.side == ACKLINE_SIDE_BUY ? 0 : 3);
    request.qty_scaled = timeline_.draw(1, 12);
    request.time_in_force = timeline_.chance(8) ? ACKLINE_TIF_IOC : ACKLINE_TIF_GTC;
    request.post_only = timeline_.chance(15);
    request.reprice = timeline_.pick({ACKLINE_REPRICE_REJECT, ACKLINE_REPRICE_BACK_OFF});
    request.cid = timeline_.chance(50) ? 1 + timeline_.index(40) : 0;
    request.has_cid = request.cid != 0;
    request.owner = timeline_.chance(20) ? 1 : 0;
    host_.submit(request);
  }

  void replace() {
    if (chains_.empty()) return;
    Chain& chain = recent_chain();
    for (int left = timeline_.pick({1, 1, 2, 5}); left > 0; --left) {
      const std::string order_id = cat(chain.id, '.', ++chain.replaces);
      ackline_request request = request_of(ACKLINE_REQUEST_REPLACE, chain.account);
      request.order_id = str(order_id);
      request.target_id = str(chain.id);
      request.set = timeline_.pick<std::uint32_t>(
          {ACKLINE_SET_PRICE, ACKLINE_SET_QTY, ACKLINE_SET_PRICE | ACKLINE_SET_QTY});
      request.price_scaled = timeline_.draw(96, 104);
      request.qty_scaled = timeline_.draw(1, 12);
      host_.submit(request);
    }
  }

  void cancel() {
    if (chains_.empty()) return;
    const Chain& chain = recent_chain();
    ackline_request request = request_of(ACKLINE_REQUEST_CANCEL, chain.account);
    request.target_id = str(chain.id);
    host_.submit(request);
  }

  void cancel_all(std::string_view account, bool may_be_narrow = true) {
    ackline_request request = request_of(ACKLINE_REQUEST_CANCEL_ALL, account);
    request.owner = may_be_narrow && timeline_.chance(50) ? 1 : 0;
    if (may_be_narrow && timeline_.chance(30)) request.symbol = str(any(symbols));
    host_.submit(request);
  }

  void control(const char* op, const char* kind, const char* name, const char* more = "") {
    host_.control(
        cat(R"({"op":")", op, R"(","kind":")", kind, R"(","name":")", name, '"', more, '}'));
  }

  void change_feeds() {
    const char* name =
        timeline_.pick({"kafka", "kafka", "dropcopy", "dropcopy", "foreign", "absent"});
    switch (timeline_.draw(0, 7)) {
      case 0: return control("add", "feed", name);
      case 1: return control("add", "feed", name, R"(,"role":"active")");
      case 2: return control("promote", "feed", name);
      case 3: return control("remove", "feed", name);
      default: control("swap", "feed", name);
    }
    // Trouble in mid-swap is too rare to be left to chance.
    if (!timeline_.chance(30)) return;
    timeline_.after(timeline_.draw(0, 100) * ms, [this] {
      if (timeline_.chance(30)) return host_.crash_after(0);
      const Transport transport = any_transport();
      bus_.cut(transport, fault_ns());
    });
  }

  void swap_chain() {
    if (host_.runtime() == nullptr) return;
    int records = 0;
    auto query = sdk::sized<ackline_chain_query>();
    query.select = ACKLINE_SELECT_ALL;
    sdk::visit_each<ackline_chain_record>(
        [&](auto visitor, void* context, ackline_error* error) {
          return ackline_runtime_visit_chains(host_.runtime(), &query, visitor, context, error);
        },
        [&records](const ackline_chain_record&) { ++records; });
    // chain_failing fails at its second record.
    const bool doomed = records >= 2 && timeline_.chance(30);
    control("swap", "chain", doomed ? "failing" : timeline_.pick({"pipelined", "depth1"}));
  }

  // Most are soon lifted, or little of the run would trade.
  void halt() {
    const std::string kind = timeline_.pick({"account", "account", "symbol", "all"});
    const std::string& name = any(kind == "symbol" ? symbols : host_accounts);
    const std::string target =
        cat(R"("kind":")", kind, kind == "all" ? "" : cat(R"(","name":")", name), '"');
    host_.control(
        cat(R"({"op":"halt",)", target, timeline_.chance(50) ? R"(,"cancel":true})" : "}"));
    crash_soon();
    if (!timeline_.chance(90)) return;
    timeline_.after(timeline_.pick({1, 20, 100, 500}) * ms,
                    [this, target] { host_.control(cat(R"({"op":"resume",)", target, '}')); });
  }

  void reload() {
    host_.config().edit();
    host_.control(R"({"op":"reload"})");
    crash_soon();
  }

  void crash_soon() {
    if (!host_.seeks_rare_crashes || !timeline_.chance(30)) return;
    timeline_.after(timeline_.draw(0, 100) * ms, [this] {
      if (host_.seeks_rare_crashes) host_.crash_after(timeline_.pick({0, 1, 3}));
    });
  }

  void set_fault_percent(int percent) {
    order_entry_.fault_percent = percent;
    if (host_.entry() != nullptr) host_.entry()->fault_percent = percent;
  }

  void trouble_entry() {
    if (host_.entry() == nullptr) return;
    if (timeline_.chance(30)) return host_.entry()->break_serving();
    control("swap", "entry", "scripted");
  }

  void replace_broken_entry() {
    if (host_.entry() == nullptr) return;
    const bool latched = sdk::view(host_.health().summary) == "order entry is latched";
    if (latched || host_.entry()->is_hung()) control("swap", "entry", "scripted");
  }

  void retry(bool skip) {
    if (skip) ledger_.feeds.on_skip_request();
    host_.control(cat(R"({"op":"retry","kind":"feed","skip":)", skip ? "true}" : "false}"));
  }

  Timeline timeline_;
  Bus bus_{timeline_};
  Limits limits_{timeline_};
  OrderEntry order_entry_{timeline_, bus_, limits_};
  Ledger ledger_{timeline_, bus_, order_entry_.history(), limits_};
  Host host_;
  std::deque<Chain> chains_;
};

}  // namespace

std::filesystem::path scratch_directory() {
  const char* given = std::getenv("TMPDIR");
  return cat(given != nullptr ? given : "/dev/shm", "/ackline-simulation-", getpid());
}

Problems run(const RunOptions& options, Tally& tally) { return Run(options, tally).play(); }

}  // namespace ackline::simulation
