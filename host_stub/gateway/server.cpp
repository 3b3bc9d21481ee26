// The listener, and what is done to all its connections at once.
#include "server.hpp"

#include "server_connection.hpp"

namespace ackline::gateway {

void Server::Shared::listen() {
  try {
    const tcp::endpoint endpoint(asio::ip::make_address(settings.listen_host),
                                 bound_port.value_or(settings.listen_port));
    acceptor.open(endpoint.protocol());
    acceptor.set_option(tcp::acceptor::reuse_address(true));
    acceptor.bind(endpoint);
    acceptor.listen();
    bound_port = acceptor.local_endpoint().port();
  } catch (const boost::system::system_error& error) {
    acceptor.close();
    sdk::fail(ACKLINE_UNAVAILABLE, "cannot listen on ", settings.listen_host, ':',
              settings.listen_port, ": ", error.code().message());
  }
}

void Server::Shared::accept() {
  accepting = true;
  acceptor.async_accept([this](ErrorCode error, OutboxStream::Socket socket) {
    accepting = false;
    if (!acceptor.is_open() || error == asio::error::operation_aborted) return;
    // Most likely out of descriptors. The next tick tries again.
    if (error) return log(ACKLINE_LOG_WARN, "cannot accept a connection: ", error.message());
    const auto connection = std::make_shared<Connection>(*this, std::move(socket));
    connections.insert(connection);
    connection->read_request(settings.limits.authenticate_timeout_ms);
    accept();
  });
}

void Server::Shared::flush_soon(std::shared_ptr<Connection> connection) {
  if (!std::exchange(flush_is_due, true)) asio::post(acceptor.get_executor(), [this] { flush(); });
  unflushed.push_back(std::move(connection));
}

void Server::Shared::flush() {
  for (const auto& connection : unflushed) connection->flush();
  unflushed.clear();
  flush_is_due = false;
}

Server::Server(asio::io_context& io, const Services& services)
    : shared_(std::make_unique<Shared>(io, services)) {}

void Server::listen() {
  shared_->listen();
  shared_->accept();
}

void Server::stop_listening() { shared_->acceptor.close(); }

bool Server::is_listening() const { return shared_->acceptor.is_open(); }

// Handlers that never ran keep their connections alive for longer than the session registry.
Server::~Server() {
  for (const auto& connection : shared_->connections) connection->forget_session();
}

std::string Server::url() const {
  const tcp::endpoint endpoint = shared_->acceptor.local_endpoint();
  const std::string host = endpoint.address().to_string();
  return sdk::cat("http://", endpoint.address().is_v6() ? '[' + host + ']' : host, ':',
                  endpoint.port());
}

void Server::promise_flush() noexcept { shared_->flush_is_due = true; }

void Server::flush() { shared_->flush(); }

void Server::tick(std::int64_t now_ns) {
  if (!shared_->accepting && shared_->acceptor.is_open()) shared_->accept();
  for (const auto& connection : shared_->connections) connection->tick(now_ns);
}

void Server::configure(const Authenticator& keys) {
  for (const auto& connection : shared_->connections) connection->configure(keys);
}

void Server::cancel_on_disconnect() {
  for (const auto& connection : shared_->connections) connection->cancel_on_disconnect();
}

void Server::close_sessions(std::string_view reason) {
  for (const auto& connection : shared_->connections) {
    if (connection->has_session()) connection->close(CloseCode::going_away, reason);
  }
}

void Server::close() {
  stop_listening();
  for (const auto& connection : shared_->connections) {
    connection->close(CloseCode::going_away, "the gateway is stopping");
  }
}

bool Server::closed() const noexcept { return shared_->connections.empty(); }

}  // namespace ackline::gateway
