// ackline-relay READY_LINE: serves the simulator that printed that line, and prints {"url":URL}.
// Clients, the bus and the calls' results all meet on one event loop.
#include "bench/relay/orders.hpp"

#include "gateway/outbox_stream.hpp"
#include "gateway/protocol/outbox.hpp"

#include <ackline/sdk/config.hpp>
#include <boost/asio/write.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http/read.hpp>
#include <boost/beast/http/string_body.hpp>
#include <boost/beast/http/write.hpp>
#include <boost/beast/websocket/stream.hpp>

#include <iostream>
#include <list>

namespace ackline::relay {
namespace {

namespace asio = boost::asio;
namespace http = boost::beast::http;
namespace websocket = boost::beast::websocket;
using asio::ip::tcp;
using boost::system::error_code;
using Socket = gateway::OutboxStream::Socket;
using Request = http::request<http::string_body>;

// Whatever gathers in a turn leaves in one write.
class Session {
 public:
  Session(Socket socket, const Request& upgrade, const rig::Account& account, Orders& orders)
      : socket_(std::move(socket)),
        client_{
            &account, [this](std::string_view text) { send(text); },
            [this](std::string_view text) { outbox_.append_frame(gateway::Opcode::text, text); }},
        orders_(orders) {
    socket_.set_option(tcp::no_delay(true));
    socket_.non_blocking(true);
    stream_.accept(upgrade);
    send(sdk::cat(R"({"rid":0,"res":{"li":")", account.id, R"("}})"));
    read();
  }

  void flush() {
    if (outbox_.unsent().empty() || awaits_room_) return;
    error_code error;
    outbox_.consume(socket_.write_some(asio::buffer(outbox_.unsent()), error), [](auto&) {});
    if (outbox_.unsent().empty() || (error && error != asio::error::would_block)) return;
    awaits_room_ = true;
    socket_.async_wait(Socket::wait_write, [this](error_code) {
      awaits_room_ = false;
      flush();
    });
  }

 private:
  void read() {
    input_.clear();
    stream_.async_read(input_, [this](error_code error, std::size_t size) {
      if (error) return;
      stream_.next_layer().count_message();
      orders_.on_request(client_, {static_cast<const char*>(input_.data().data()), size});
      read();
    });
  }

  void send(std::string_view text) {
    flush_soon();
    outbox_.append_frame(gateway::Opcode::text, text);
  }

  void flush_soon() {
    if (outbox_.unsent().empty()) asio::post(socket_.get_executor(), [this] { flush(); });
  }

  Socket socket_;
  websocket::stream<gateway::OutboxStream, false> stream_{socket_, [this](std::string_view bytes) {
                                                            flush_soon();
                                                            outbox_.append(bytes);
                                                          }};
  boost::beast::flat_buffer input_;
  gateway::Outbox outbox_;
  bool awaits_room_ = false;
  Client client_;
  Orders& orders_;
};

class Relay {
 public:
  explicit Relay(const boost::json::object& ready)
      : market_(rig::Market::read(ready)),
        entry_(loop_, rig::text_at(ready, "grpc")),
        consumer_(
            loop_, rig::text_at(ready, "brokers"),
            [this](const Execution& execution) { orders_.on_execution(execution); },
            [this] {
              for (Session& session : sessions_) session.flush();
            }) {}

  void run() {
    std::cout << R"({"url":"http://)" << acceptor_.local_endpoint() << "\"}\n" << std::flush;
    accept();
    loop_.run();
  }

 private:
  void accept() {
    acceptor_.async_accept([this](error_code error, Socket socket) {
      if (!error) greet(std::move(socket));
      accept();
    });
  }

  // It blocks, as clients log in before they trade. An account's key is its token.
  void greet(Socket socket) {
    boost::beast::flat_buffer buffer;
    Request request;
    http::read(socket, buffer, request);
    if (websocket::is_upgrade(request)) {
      const std::string_view key = request[http::field::authorization];
      const auto account = std::ranges::find(market_.accounts, key, &rig::Account::api_key);
      if (account != market_.accounts.end())
        sessions_.emplace_back(std::move(socket), request, *account, orders_);
      return;
    }
    const std::string key = rig::text_at(sdk::parse_object(request.body(), "the body"), "api_key");
    http::response<http::string_body> response(http::status::ok, 11,
                                               sdk::cat(R"({"token":")", key, R"("})"));
    response.prepare_payload();
    http::write(socket, response);
  }

  asio::io_context loop_{1};
  const rig::Market market_;
  OrderEntry entry_;
  Orders orders_{market_, entry_};
  std::list<Session> sessions_;
  Consumer consumer_;
  asio::basic_socket_acceptor<tcp, asio::io_context::executor_type> acceptor_{
      loop_.get_executor(), {asio::ip::address_v4::loopback(), 0}};
};

}  // namespace
}  // namespace ackline::relay

int main(int argc, char** argv) {
  try {
    if (argc != 2) throw std::invalid_argument("give it the line that ackline-sim printed");
    ackline::relay::Relay(ackline::sdk::parse_object(argv[1], "the simulator's line")).run();
  } catch (const std::exception& error) {
    std::fprintf(stderr, "ackline-relay: %s\n", error.what());
  }
  return 1;
}
