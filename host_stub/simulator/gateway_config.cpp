// Accounts, symbols and endpoints, written out for a gateway and for scripts.
#include "simulator/gateway_config.hpp"

#include <netinet/in.h>

#include <boost/json/serialize.hpp>
#include <boost/json/value.hpp>
#include <filesystem>

#include "simulator/broker.hpp"
#include "simulator/control_socket.hpp"
#include "simulator/market.hpp"
#include "simulator/pricing.hpp"

namespace ackline::sim {
namespace {

using boost::json::array;
using boost::json::object;

constexpr int account_count = 5;
constexpr int ep3_searches_per_minute = 12;

// Keeps its port from being handed out again for as long as it lives. It does not listen, so a
// server that asks for that very port, with SO_REUSEADDR, can have it.
class FreePort {
 public:
  FreePort() : socket_(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0), "make a socket") {
    bound_.sin_family = AF_INET;
    bound_.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
    auto* generic = reinterpret_cast<sockaddr*>(&bound_);
    socklen_t size = sizeof(bound_);
    const int on = 1;
    if (setsockopt(socket_.get(), SOL_SOCKET, SO_REUSEADDR, &on, sizeof on) != 0 ||
        bind(socket_.get(), generic, size) != 0 ||
        getsockname(socket_.get(), generic, &size) != 0) {
      throw std::system_error(errno, std::generic_category(), "cannot find a free port");
    }
  }

  [[nodiscard]] std::string address() const {
    return "127.0.0.1:" + std::to_string(ntohs(bound_.sin_port));
  }

 private:
  Descriptor socket_;
  sockaddr_in bound_{};
};

object identity(int account) {
  const std::string number = std::to_string(account);
  return {{"id", "U" + number}, {"exchange_account", "firms/sim/accounts/A" + number}};
}

object key(const std::string& name) {
  return {{"api_key", "key-" + name}, {"api_secret", "secret-" + name}};
}

object joined(object first, const object& second) {
  first.insert(second.begin(), second.end());
  return first;
}

// The last account has a read-only key as well.
array gateway_accounts() {
  array accounts;
  for (int i = 1; i <= account_count; ++i) {
    array keys;
    keys.push_back(key(std::to_string(i)));
    if (i == account_count) keys.push_back(joined(key("read-only"), {{"read_only", true}}));
    accounts.push_back(joined(identity(i), {{"keys", keys}}));
  }
  return accounts;
}

object symbol_json(const Instrument& instrument) {
  return {{"symbol", instrument.symbol},
          {"price_scale", instrument.price_scale},
          {"quantity_scale", instrument.quantity_scale},
          {"tick", decimal_text(instrument.tick, instrument.price_scale)}};
}

object grpc_client(const Endpoints& endpoints) {
  object client{{"target", endpoints.grpc}};
  if (!endpoints.certificate_path.empty()) {
    client["tls"] = object{{"ca_file", endpoints.certificate_path}};
  }
  if (!endpoints.token_path.empty()) {
    client["token"] = object{{"file", endpoints.token_path}};
    client["token_scheme"] = endpoints.token_scheme;
  }
  return client;
}

object kafka_feed(const Endpoints& endpoints) {
  object feed{{"brokers", endpoints.brokers}, {"topic", events_topic}};
  // A real broker answers a waiting fetch as soon as it has data. The embedded one sleeps it out.
  if (endpoints.embedded_broker) feed["librdkafka"] = object{{"fetch.wait.max.ms", "1"}};
  if (endpoints.decimal_chunk_headers) feed["chunk_headers"] = "decimal";
  return feed;
}

object schema_section(const Endpoints& endpoints) {
  if (!endpoints.schema.empty()) return endpoints.schema;
  const auto prefix = std::filesystem::canonical("/proc/self/exe").parent_path().parent_path();
  return {{"descriptor_set", (prefix / "share/ackline/ep3.binpb").string()}};
}

int searches_per_minute(const Endpoints& endpoints) {
  return endpoints.searches_per_minute == 0 ? ep3_searches_per_minute
                                            : endpoints.searches_per_minute;
}

// Objects open over several lines, and each item of a list takes one.
std::string indented(const boost::json::value& value, const std::string& margin) {
  const std::string inner = margin + "  ";
  std::string lines;
  const auto add = [&](const std::string& line) {
    lines += (lines.empty() ? "\n" : ",\n") + inner + line;
  };
  if (const object* members = value.if_object()) {
    for (const auto& member : *members) {
      add(boost::json::serialize(member.key()) + ": " + indented(member.value(), inner));
    }
    return '{' + lines + '\n' + margin + '}';
  }
  if (!value.is_array()) return boost::json::serialize(value);
  for (const auto& item : value.get_array()) add(boost::json::serialize(item));
  return '[' + lines + '\n' + margin + ']';
}

}  // namespace

std::string gateway_config(const Endpoints& endpoints) {
  static const FreePort gateway_port;
  static const FreePort metrics_port;
  array symbols;
  for (const Instrument& instrument : all_instruments()) symbols.push_back(symbol_json(instrument));

  const object config{
      {"feed", "kafka"},
      {"chain", "pipelined"},
      {"telemetry", array(1, "prometheus")},
      {"schema", schema_section(endpoints)},
      {"plugins", object{{"feed_kafka", kafka_feed(endpoints)},
                         {"feed_dropcopy", grpc_client(endpoints)},
                         {"telemetry_prometheus", object{{"listen", metrics_port.address()}}}}},
      {"chains", object{{"max_depth", 16}, {"max_open_orders", 100'000}}},
      {"orders", object{{"searches_per_minute", searches_per_minute(endpoints)}}},
      {"feeds", object{{"drain_ms", 1'000}}},
      {"journal", object{{"path", "journal.db"}}},
      {"control_socket", "ackline.sock"},
      {"gateway", object{{"listen", gateway_port.address()},
                         {"order_entry", grpc_client(endpoints)},
                         {"accounts", gateway_accounts()},
                         {"symbols", symbols},
                         {"limits", object{{"requests_per_second", 100'000}}}}}};
  return indented(config, "") + '\n';
}

std::string host_config(const Endpoints& endpoints) {
  array symbols;
  for (const Instrument& each : traded_instruments()) {
    symbols.push_back(object{{"symbol", each.symbol}, {"tick_scaled", each.tick}});
  }
  const object config{{"feed", "kafka"},
                      {"chain", "pipelined"},
                      {"entry", "ep3"},
                      {"schema", schema_section(endpoints)},
                      {"plugins", object{{"feed_kafka", kafka_feed(endpoints)},
                                         {"entry_ep3", grpc_client(endpoints)}}},
                      {"orders", object{{"accounts", array(1, identity(1).at("exchange_account"))},
                                        {"symbols", symbols},
                                        {"searches_per_minute", searches_per_minute(endpoints)}}}};
  return indented(config, "") + '\n';
}

std::string ready_line(const Endpoints& endpoints, const std::string& config_path) {
  array accounts;
  for (int i = 1; i <= account_count; ++i) {
    accounts.push_back(joined(key(std::to_string(i)), identity(i)));
  }
  array symbols;
  for (const Instrument& each : traded_instruments()) {
    symbols.push_back(
        joined(symbol_json(each), {{"price", decimal_text(each.reference_price, each.price_scale)},
                                   {"price_scaled", each.reference_price},
                                   {"tick_scaled", each.tick},
                                   {"partition", each.partition}}));
  }
  return boost::json::serialize(
      object{{"config", config_path},
             {"accounts", accounts},
             {"symbols", symbols},
             {"read_only_key", joined(key("read-only"), identity(account_count))},
             {"control", endpoints.control_socket},
             {"grpc", endpoints.grpc},
             {"brokers", endpoints.brokers}});
}

}  // namespace ackline::sim
