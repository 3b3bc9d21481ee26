// Blocking I/O with a thread for each connection, since a command may wait on the broker.
#include "simulator/control_socket.hpp"

#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include <array>
#include <stdexcept>
#include <system_error>

namespace ackline::sim {
namespace {

constexpr std::size_t longest_request_bytes = std::size_t{1} << 20;

int checked(int result, const std::string& action) {
  if (result < 0) throw std::system_error(errno, std::generic_category(), "cannot " + action);
  return result;
}

bool send_all(int socket, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t sent = send(socket, bytes.data(), bytes.size(), MSG_NOSIGNAL);
    if (sent < 0) return false;
    bytes.remove_prefix(static_cast<std::size_t>(sent));
  }
  return true;
}

}  // namespace

Descriptor::Descriptor(int number, const std::string& action) : number_(checked(number, action)) {}

Descriptor::~Descriptor() { close(number_); }

ControlSocket::ControlSocket(std::string path, Answer answer)
    : path_(std::move(path)),
      answer_(std::move(answer)),
      listener_(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0), "make a socket") {
  sockaddr_un address{.sun_family = AF_UNIX, .sun_path = {}};
  if (path_.size() >= sizeof(address.sun_path)) {
    throw std::invalid_argument(path_ + " is too long for a Unix socket; choose a shorter --dir");
  }
  path_.copy(address.sun_path, path_.size());
  unlink(path_.c_str());
  const std::string action = "listen on " + path_;
  checked(bind(listener_.get(), reinterpret_cast<sockaddr*>(&address), sizeof(address)), action);
  checked(chmod(path_.c_str(), S_IRUSR | S_IWUSR), action);
  checked(listen(listener_.get(), SOMAXCONN), action);
  acceptor_ = std::thread([this] { accept_loop(); });
}

ControlSocket::~ControlSocket() {
  unlink(path_.c_str());
  shutdown(listener_.get(), SHUT_RDWR);
  acceptor_.join();
  for (Connection& connection : connections_) shutdown(connection.socket.get(), SHUT_RDWR);
}

void ControlSocket::accept_loop() {
  for (int number; (number = accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC)) >= 0;) {
    connections_.remove_if([](const Connection& each) { return each.finished.load(); });
    Connection& connection = connections_.emplace_back(number);
    connection.thread = std::jthread([this, &connection] {
      converse(connection.socket.get());
      shutdown(connection.socket.get(), SHUT_RDWR);
      connection.finished = true;
    });
  }
}

void ControlSocket::converse(int socket) const {
  std::string unread;
  std::array<char, 16'384> block{};
  while (unread.size() <= longest_request_bytes) {
    const ssize_t size = recv(socket, block.data(), block.size(), 0);
    if (size <= 0) return;
    unread.append(block.data(), static_cast<std::size_t>(size));
    for (std::size_t end; (end = unread.find('\n')) != std::string::npos;
         unread.erase(0, end + 1)) {
      if (!send_all(socket, answer_(std::string_view(unread).substr(0, end)) + '\n')) return;
    }
  }
  send_all(socket, "{\"ok\":false,\"error\":\"the request is longer than 1 MiB\"}\n");
}

}  // namespace ackline::sim
