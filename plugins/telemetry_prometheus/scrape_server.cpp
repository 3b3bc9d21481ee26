#include "scrape_server.hpp"

#include <ackline/sdk/error.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http/empty_body.hpp>
#include <boost/beast/http/read.hpp>
#include <boost/beast/http/string_body.hpp>
#include <boost/beast/http/write.hpp>
#include <ctime>
#include <deque>
#include <iomanip>
#include <sstream>
#include <thread>

namespace ackline::telemetry {
namespace {

namespace asio = boost::asio;
namespace http = boost::beast::http;
using asio::ip::tcp;
using boost::system::error_code;

constexpr std::size_t max_connections = 64;
constexpr std::chrono::seconds connection_lifetime(30);

// It serves one request.
struct Connection {
  explicit Connection(asio::io_context& io) : socket(io), deadline(io, connection_lifetime) {}

  void close() {
    error_code ignored;
    socket.close(ignored);
    deadline.cancel();
  }

  tcp::socket socket;
  asio::steady_timer deadline;
  boost::beast::flat_buffer input;
  http::request<http::empty_body> request;
  http::response<http::string_body> response;
};

}  // namespace

// It makes its own sockets, as Asio's would be inherited by a program that the host starts.
class ScrapeServer::Listener {
 public:
  Listener(const std::string& host, std::uint16_t port, Scrape scrape)
      : scrape_(std::move(scrape)) {
    const tcp::endpoint endpoint =
        *tcp::resolver(io_).resolve(host, std::to_string(port), {}).begin();
    protocol_ = endpoint.protocol();
    acceptor_.assign(protocol_,
                     socket(protocol_.family(), SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
    acceptor_.set_option(tcp::acceptor::reuse_address(true));
    acceptor_.bind(endpoint);
    acceptor_.listen();
    port_ = acceptor_.local_endpoint().port();
    accept();
    thread_ = std::thread([this] {
      while (sdk::guard(nullptr, [this] { io_.run(); }) != ACKLINE_OK) {
      }
    });
  }
  ~Listener() {
    io_.stop();
    thread_.join();
  }
  Listener(const Listener&) = delete;
  Listener& operator=(const Listener&) = delete;

  [[nodiscard]] std::uint16_t port() const noexcept { return port_; }

 private:
  void accept() {
    const int descriptor = accept4(acceptor_.native_handle(), nullptr, nullptr, SOCK_CLOEXEC);
    const auto again = [this](error_code) { accept(); };
    if (descriptor < 0 && errno == EAGAIN)
      return acceptor_.async_wait(tcp::acceptor::wait_read, again);
    // A failure is most likely a lack of descriptors, which lasts a while.
    pause_.expires_after(std::chrono::milliseconds(descriptor < 0 ? 100 : 0));
    pause_.async_wait(again);
    if (descriptor >= 0) serve(descriptor);
  }

  // The oldest connection makes way, so silent ones shut no scraper out.
  void serve(int descriptor) {
    std::erase_if(connections_, [](const auto& each) { return each.expired(); });
    if (connections_.size() == max_connections) {
      connections_.front().lock()->close();
      connections_.pop_front();
    }
    const auto connection = std::make_shared<Connection>(io_);
    connection->socket.assign(protocol_, descriptor);
    connections_.push_back(connection);
    connection->deadline.async_wait([connection](error_code) { connection->close(); });
    http::async_read(connection->socket, connection->input, connection->request,
                     [this, connection](error_code error, std::size_t) {
                       if (error) return connection->close();
                       answer(connection->request, connection->response);
                       http::async_write(
                           connection->socket, connection->response,
                           [connection](error_code, std::size_t) { connection->close(); });
                     });
  }

  void answer(const http::request<http::empty_body>& request,
              http::response<http::string_body>& response) const {
    const std::string_view target = request.target();
    const std::string_view path = target.substr(0, target.find('?'));
    const bool head = request.method() == http::verb::head;
    const bool gzip = request[http::field::accept_encoding].contains("gzip");
    if (path != "/metrics" && !path.starts_with("/metrics/")) {
      response.result(http::status::not_found);
    } else if (request.method() != http::verb::get && !head) {
      response.result(http::status::method_not_allowed);
      response.set(http::field::allow, "GET, HEAD");
    } else if (sdk::guard(nullptr, [&] { response.body() = scrape_(gzip); }) != ACKLINE_OK) {
      response.result(http::status::internal_server_error);
    } else {
      response.set(http::field::content_type, "text/plain; charset=utf-8");
      if (gzip) response.set(http::field::content_encoding, "gzip");
    }
    const std::time_t now = std::time(nullptr);
    std::tm parts{};
    std::ostringstream date;
    date.imbue(std::locale::classic());
    date << std::put_time(gmtime_r(&now, &parts), "%a, %d %b %Y %T GMT");
    response.set(http::field::date, date.str());
    response.keep_alive(false);
    response.prepare_payload();
    if (head) response.body().clear();
  }

  Scrape scrape_;
  asio::io_context io_{1};
  tcp::acceptor acceptor_{io_};
  asio::steady_timer pause_{io_};
  tcp protocol_ = tcp::v4();
  std::uint16_t port_ = 0;
  std::deque<std::weak_ptr<Connection>> connections_;
  std::thread thread_;
};

ScrapeServer::ScrapeServer(const std::string& host, std::uint16_t port, Scrape scrape)
    : listener_(std::make_unique<Listener>(host, port, std::move(scrape))) {}

ScrapeServer::~ScrapeServer() = default;

std::uint16_t ScrapeServer::port() const noexcept { return listener_->port(); }

}  // namespace ackline::telemetry
