#include "control/control_socket.hpp"

#include <fcntl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

#include <array>
#include <filesystem>

namespace ackline::runtime {
namespace {

constexpr std::size_t max_clients = 32;
constexpr std::size_t max_request_bytes = 4096;
constexpr std::int64_t patience_ns = 10 * second_ns;
constexpr int socket_type = SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK;

// A socket's address is short, so it names the folder by a descriptor.
sockaddr_un address_of(const FileDescriptor& folder, const std::string& name) {
  sockaddr_un address{AF_UNIX, {}};
  const std::string path = sdk::cat("/proc/self/fd/", folder.get(), '/', name);
  if (path.size() >= sizeof address.sun_path)
    sdk::fail(ACKLINE_INVALID_ARGUMENT, "the control socket's file name is too long: ", name);
  path.copy(address.sun_path, path.size());
  return address;
}

// One that a killed process left behind.
void remove_stale(const sockaddr_un& address, const std::string& path) {
  struct stat file {};
  if (lstat(address.sun_path, &file) != 0) return;
  if (!S_ISSOCK(file.st_mode))
    sdk::fail(ACKLINE_FAILED_PRECONDITION, "the control socket ", path,
              " exists and is not a socket");
  const FileDescriptor probe(socket(AF_UNIX, socket_type, 0), "make a socket");
  if (connect(probe.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0 ||
      errno != ECONNREFUSED) {
    sdk::fail(ACKLINE_FAILED_PRECONDITION, "another process is using the control socket ", path);
  }
  checked(unlink(address.sun_path), "remove " + path);
}

}  // namespace

ControlSocket::ControlSocket(std::string path, Services& services, Request request)
    : services_(services),
      request_(std::move(request)),
      path_(std::move(path)),
      name_(std::filesystem::path(path_).filename()),
      folder_(open(std::filesystem::absolute(path_).parent_path().c_str(),
                   O_PATH | O_DIRECTORY | O_CLOEXEC),
              "open the folder of the control socket " + path_) {}

void ControlSocket::listen() {
  if (listener_.get() >= 0) return;
  const std::string what = "listen on the control socket " + path_;
  FileDescriptor listener(socket(AF_UNIX, socket_type, 0), "make a socket");
  const sockaddr_un address = address_of(folder_, name_);
  remove_stale(address, path_);
  checked(fchmod(listener.get(), 0600), what);  // The file takes this mode as it is made.
  checked(bind(listener.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address), what);
  checked(::listen(listener.get(), max_clients), what);
  services_.wakeup().watch(listener.get(), EPOLLIN | EPOLLET);
  listener_ = std::move(listener);
}

void ControlSocket::stop_listening() noexcept {
  if (listener_.get() >= 0) unlinkat(folder_.get(), name_.c_str(), 0);
  listener_ = {};
}

void ControlSocket::poll(bool is_ready) {
  if (is_ready && listener_.get() >= 0) accept_clients();
  if (clients_.empty()) return;
  const std::int64_t now_ns = services_.now().monotonic_ns;
  std::erase_if(clients_, [&](const std::shared_ptr<Client>& client) {
    if (is_ready && !client->asked) read(client);
    if (!client->unsent.empty()) {
      const ssize_t sent =
          send(client->socket.get(), client->unsent.data(), client->unsent.size(), MSG_NOSIGNAL);
      if (sent < 0 && errno != EAGAIN) return true;  // Its operation goes on without it.
      if (sent > 0) client->unsent.erase(0, static_cast<std::size_t>(sent));
    }
    const bool awaits_result = client->asked && !client->done;
    return !awaits_result &&
           (now_ns >= client->deadline_ns || (client->done && client->unsent.empty()));
  });
}

void ControlSocket::accept_clients() {
  for (int number = 0;
       (number = accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC | SOCK_NONBLOCK)) >= 0;) {
    auto client = std::make_shared<Client>();
    client->socket = FileDescriptor(number, "accept");
    if (clients_.size() >= max_clients) continue;
    client->deadline_ns = services_.now().monotonic_ns + patience_ns;
    services_.wakeup().watch(number, EPOLLIN | EPOLLOUT | EPOLLET);
    clients_.push_back(std::move(client));
  }
}

void ControlSocket::read(const std::shared_ptr<Client>& client) {
  std::array<char, max_request_bytes> bytes;
  std::string& request = client->request;
  while (request.find('\n') == std::string::npos && request.size() <= max_request_bytes) {
    const ssize_t size = recv(client->socket.get(), bytes.data(), bytes.size(), 0);
    if (size < 0 && errno == EAGAIN) return;
    if (size <= 0) break;
    request.append(bytes.data(), static_cast<std::size_t>(size));
  }
  client->asked = true;
  try {
    const std::string_view line = std::string_view(request).substr(0, request.find('\n'));
    if (line.size() > max_request_bytes)
      sdk::fail(ACKLINE_INVALID_ARGUMENT, "it is longer than ", max_request_bytes, " bytes");
    ucred peer{};
    socklen_t size = sizeof peer;
    checked(getsockopt(client->socket.get(), SOL_SOCKET, SO_PEERCRED, &peer, &size),
            "learn who sent a control request");
    request_(line, peer.uid,
             [this, weak = std::weak_ptr(client)](std::string_view json, bool done) {
               if (const std::shared_ptr<Client> waiting = weak.lock())
                 respond(*waiting, json, done);
             });
  } catch (const sdk::Error& error) {
    respond(*client, refusal_of(error), true);
  }
}

void ControlSocket::respond(Client& client, std::string_view json, bool done) {
  client.unsent.append(json) += '\n';
  client.done = done;
  client.deadline_ns = services_.now().monotonic_ns + patience_ns;
}

}  // namespace ackline::runtime
