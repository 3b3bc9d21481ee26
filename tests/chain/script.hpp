// Plays a client and an exchange to a chain plugin, through its C ABI, from a line of words.
//
//   client    place:ID:QTY[:PRICE]  replace:ID:QTY[:PRICE]  reprice:ID:PRICE  cancel  cancel_all
//   RPCs      return:ID  refuse:ID  timeout:ID            a cancel's ID is X1, X2...
//   exchange  new  reject  ok:ID  no:ID  fill:QTY  bust:QTY  out[:ID]  expire
//             ~ before one: the feed is late
//   feed      late (what was late arrives)  replay (all arrives again)
//   searches  found  absent                                  ~ before one: it is applied late
//   other     wait (20 seconds)  broke (the host refuses margin)  swap (to a fresh instance)
//             step (the exchange's clock goes back ten minutes)
#pragma once

#include <ackline/chain.h>

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <utility>
#include <vector>

namespace ackline::test {

class Script {
 public:
  explicit Script(const std::string& plugin = "pipelined", std::string config = "{}");
  ~Script();
  Script(const Script&) = delete;
  Script& operator=(const Script&) = delete;

  Script& play(const std::string& words);

  // Such as "R1 8000/1000/7000 open": the standing version's quantity, filled and leaves.
  [[nodiscard]] std::string standing() const;
  [[nodiscard]] std::int64_t margin() const;
  void visit(std::int32_t select,
             const std::function<void(const ackline_chain_record&)>& each) const;
  ackline_status import_record(const ackline_chain_record& record);

  // What the chain has said, as words.
  std::string events;
  std::string commands;
  std::string refusals;
  std::string stamped;

  std::string account = "A";
  std::uint64_t cid = 7;
  std::string target;  // The id that replaces and cancels name. Empty: the cid.
  bool keeps_history = true;

 private:
  struct Order {
    std::string id, exchange_id, clord_id;
    std::int32_t state = ACKLINE_STATE_PENDING;
    std::int64_t price = 0, qty = 0, cum = 0, transact_unix_ns = 0;
  };
  struct Sent {
    std::int32_t kind;
    std::string chain_id, clord_id;
    std::int64_t price, qty;
  };
  using Words = std::vector<std::string>;

  ackline_chain* create();
  void step(std::string word);
  void request(const Words& word);
  void complete(const std::string& verb, const std::string& id);
  void execute(const Words& word, bool late);
  void search(bool found, bool late);
  void hand_over();
  static ackline_execution report_of(const Order& order, const std::string& account);
  void on_event(const ackline_event& event);
  void on_command(const ackline_command& command);

  std::string config_;
  const ackline_chain_api* api_;
  ackline_host host_{};
  ackline_chain_sink sink_{};
  ackline_chain* chain_;
  std::int64_t now_unix_ns_ = 1'000'000'000'000;
  std::int64_t exchange_behind_ns_ = 0;
  std::uint64_t counter_ = 0;
  bool broke_ = false;
  Order order_;
  std::map<std::string, Sent> sent_;
  std::map<std::string, std::int64_t> margins_;
  std::vector<std::function<void()>> published_;
  std::vector<std::function<void()>> late_;
};

}  // namespace ackline::test
