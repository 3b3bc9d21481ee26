// The rig's one Beast unit.
#include "client.hpp"

#include "child_process.hpp"
#include "gateway/outbox_stream.hpp"

#include <ackline/sdk/clock.hpp>
#include <ackline/sdk/error.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/local/stream_protocol.hpp>
#include <boost/asio/read_until.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/write.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http/read.hpp>
#include <boost/beast/http/string_body.hpp>
#include <boost/beast/http/write.hpp>
#include <boost/beast/websocket/stream.hpp>
#include <boost/json/monotonic_resource.hpp>
#include <boost/json/parse.hpp>
#include <boost/json/serialize.hpp>

#include <deque>

namespace ackline::rig {
namespace {

namespace asio = boost::asio;
namespace http = boost::beast::http;
namespace websocket = boost::beast::websocket;
using asio::ip::tcp;
using boost::system::error_code;
using Socket = gateway::OutboxStream::Socket;

// http://ADDRESS:PORT, and perhaps a path.
struct Url {
  explicit Url(const std::string& url) {
    const std::size_t start = std::string_view("http://").size();
    const std::size_t slash = std::min(url.find('/', start), url.size());
    host = url.substr(start, slash - start);
    path = url.substr(slash);
  }

  [[nodiscard]] Socket connect(asio::io_context& io) const {
    const std::size_t colon = host.rfind(':');
    Socket socket(io.get_executor());
    socket.connect({asio::ip::make_address(host.substr(0, colon)),
                    static_cast<std::uint16_t>(std::stoi(host.substr(colon + 1)))});
    socket.set_option(tcp::no_delay(true));
    return socket;
  }

  std::string host;
  std::string path;
};

std::string fetch(http::verb method, const std::string& url, const std::string& body) {
  const Url target(url);
  asio::io_context io;
  Socket socket = target.connect(io);
  http::request<http::string_body> request(method, target.path, 11, body);
  request.set(http::field::host, target.host);
  request.keep_alive(false);
  request.prepare_payload();
  http::write(socket, request);
  boost::beast::flat_buffer buffer;
  http::response<http::string_body> response;
  http::read(socket, buffer, response);
  if (response.result_int() != 200) {
    sdk::fail(ACKLINE_UNAVAILABLE, url, " answered ", response.result_int(), ' ', response.body());
  }
  return std::move(response.body());
}

void check(error_code error) {
  if (error) sdk::fail(ACKLINE_UNAVAILABLE, "a session with the gateway ended: ", error.message());
}

// Frames gather in an outbox, and all that one turn sends leaves in one write.
class Session {
 public:
  Session(Socket socket, Sessions::OnMessage on_message)
      : socket_(std::move(socket)), on_message_(std::move(on_message)) {}

  void log_in(const std::string& host, const std::string& target, const std::string& token) {
    stream_.set_option(websocket::stream_base::decorator([token](websocket::request_type& request) {
      request.set(http::field::authorization, token);
    }));
    stream_.read_message_max(0);
    stream_.secure_prng(false);
    stream_.handshake(host, target);
    socket_.non_blocking(true);
    read();
  }

  void send(std::string_view text) { stream_.write(asio::buffer(text)); }

 private:
  void read() {
    input_.clear();
    stream_.async_read(input_, [this](error_code error, std::size_t size) {
      const std::int64_t read_ns = sdk::monotonic_ns();
      check(error);
      stream_.next_layer().count_message();
      const std::string_view text(static_cast<const char*>(input_.data().data()), size);
      std::array<unsigned char, 4096> arena;
      boost::json::monotonic_resource memory(arena.data(), arena.size());
      if (std::exchange(logged_in_, true))
        on_message_(boost::json::parse(text, &memory).as_object(), read_ns);
      read();
    });
  }

  void queue(std::string_view bytes) {
    if (!socket_.non_blocking()) {  // The handshake, which goes on to wait for its answer.
      asio::write(socket_, asio::buffer(bytes));
      return;
    }
    if (unsent_.empty()) asio::post(socket_.get_executor(), [this] { flush(); });
    unsent_ += bytes;
  }

  void flush() {
    error_code error;
    unsent_.erase(0, socket_.write_some(asio::buffer(unsent_), error));
    if (error != asio::error::would_block) check(error);
    if (!unsent_.empty()) socket_.async_wait(Socket::wait_write, [this](error_code) { flush(); });
  }

  Socket socket_;
  websocket::stream<gateway::OutboxStream, false> stream_{
      socket_, [this](std::string_view bytes) { queue(bytes); }};
  Sessions::OnMessage on_message_;
  boost::beast::flat_buffer input_;
  std::string unsent_;
  bool logged_in_ = false;
};

}  // namespace

std::string http_get(const std::string& url) { return fetch(http::verb::get, url, ""); }

std::string ask_line(const std::string& unix_socket_path, const std::string& line) {
  asio::io_context io;
  asio::local::stream_protocol::socket socket(io);
  socket.connect(unix_socket_path);
  asio::write(socket, asio::buffer(line + '\n'));
  std::string reply;
  asio::read_until(socket, asio::dynamic_buffer(reply), '\n');
  return reply;
}

struct Sessions::Loop {
  asio::io_context io{1};
  asio::steady_timer timer{io};  // Finer than run_until, which rounds up to a millisecond.
  std::deque<Session> sessions;
};

Sessions::Sessions() : loop_(std::make_unique<Loop>()) {}
Sessions::~Sessions() = default;

std::size_t Sessions::open(const std::string& url, const Account& account, OnMessage on_message,
                           const std::string& query) {
  const boost::json::object key{{"api_key", account.api_key},
                                {"api_secret", account.api_secret},
                                {"expiration_seconds", 3600}};
  const std::string reply =
      fetch(http::verb::post, url + "/api/authenticate", boost::json::serialize(key));
  const Url target(url);
  loop_->sessions.emplace_back(target.connect(loop_->io), std::move(on_message))
      .log_in(target.host, "/orders/ws?" + query,
              text_at(boost::json::parse(reply).as_object(), "token"));
  return loop_->sessions.size() - 1;
}

void Sessions::send(std::size_t session, std::string_view text) {
  loop_->sessions.at(session).send(text);
}

void Sessions::run_until(std::int64_t monotonic_ns) {
  throw_if_interrupted();
  loop_->timer.expires_at(asio::steady_timer::time_point(std::chrono::nanoseconds(monotonic_ns)));
  loop_->timer.async_wait([this](error_code canceled) {
    if (!canceled) loop_->io.stop();
  });
  loop_->io.restart();
  loop_->io.run();
}

}  // namespace ackline::rig
