// The relay's two tables, and the client protocol's place, cancel and list of open orders.
#pragma once

#include "bench/relay/relay.hpp"
#include "gateway/protocol/order_id.hpp"

#include <boost/unordered/unordered_flat_map.hpp>

namespace ackline::relay {

// One for each account. It must outlast its orders.
struct Client {
  const rig::Account* account;
  std::function<void(std::string_view)> send;   // It leaves later in the turn.
  std::function<void(std::string_view)> queue;  // It leaves once the bus is drained.
  boost::unordered_flat_map<std::uint64_t, std::string_view> ids_by_cid{};
};

class Orders {
 public:
  Orders(const rig::Market& market, OrderEntry& entry) : market_(market), entry_(entry) {}

  void on_request(Client& client, std::string_view text);
  void on_execution(const Execution& execution);

 private:
  struct Order {
    Client* client;
    const rig::Instrument* instrument;
    std::uint64_t cid;
    std::string id;
    std::string exchange_id;
    std::int64_t received_unix_ns;
    Terms terms;
  };

  void place(Client& client, std::int64_t rid, const boost::json::object& request);
  void cancel(Client& client, std::int64_t rid, std::uint64_t cid);
  void list(Client& client, std::int64_t rid);
  template <class... Parts>
  void reply(Client& client, std::int64_t rid, Parts... result);
  void refuse(Client& client, std::int64_t rid, std::string_view why);

  const rig::Market& market_;
  OrderEntry& entry_;
  gateway::OrderIdGenerator ids_;
  boost::unordered_flat_map<std::string_view, std::unique_ptr<Order>> by_id_;
  std::string text_;
};

}  // namespace ackline::relay
