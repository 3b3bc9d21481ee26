// One request a connection: a line of JSON out, then progress lines and a result back.
#include "control_client.hpp"

#include <fcntl.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>
#include <ackline/sdk/error.hpp>
#include <boost/json/parse.hpp>
#include <boost/json/serialize.hpp>

#include <filesystem>
#include <optional>
#include <system_error>

namespace ackline::cli {
namespace {

namespace json = boost::json;
using sdk::cat;

constexpr std::size_t max_line_size = 16 << 20;
constexpr timeval prompt_timeout{.tv_sec = 20, .tv_usec = 0};

class Descriptor {
 public:
  explicit Descriptor(int fd) : fd_(fd) {
    if (fd < 0) throw std::system_error(errno, std::generic_category());
  }
  ~Descriptor() { close(fd_); }
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;
  [[nodiscard]] int fd() const { return fd_; }

 private:
  int fd_;
};

// Through the folder's descriptor, because sun_path holds only 107 bytes.
void connect_to(int socket, const std::filesystem::path& path) {
  const std::filesystem::path parent = std::filesystem::absolute(path).parent_path();
  const Descriptor folder(open(parent.c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC));
  const std::string name = cat("/proc/self/fd/", folder.fd(), '/', path.filename().string());
  sockaddr_un address{.sun_family = AF_UNIX, .sun_path = {}};
  if (name.size() >= sizeof address.sun_path) {
    throw std::system_error(ENAMETOOLONG, std::generic_category());
  }
  name.copy(address.sun_path, name.size());
  if (connect(socket, reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0) {
    throw std::system_error(errno, std::generic_category());
  }
}

void send_all(int socket, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t sent = TEMP_FAILURE_RETRY(send(socket, bytes.data(), bytes.size(), MSG_NOSIGNAL));
    if (sent < 0) throw std::system_error(errno, std::generic_category());
    bytes.remove_prefix(static_cast<std::size_t>(sent));
  }
}

json::object next_line(int socket, std::string& unread) {
  while (unread.find('\n') == std::string::npos) {
    std::array<char, 16384> block;
    const ssize_t size = TEMP_FAILURE_RETRY(recv(socket, block.data(), block.size(), 0));
    if (size < 0) {
      throw std::system_error(errno == EAGAIN ? ETIMEDOUT : errno, std::generic_category());
    }
    if (size == 0) throw std::runtime_error("the connection closed");
    unread.append(block.data(), static_cast<std::size_t>(size));
    if (unread.size() > max_line_size) throw std::runtime_error("its answer is too long");
  }
  const std::size_t end = unread.find('\n');
  boost::system::error_code error;
  json::value line = json::parse(std::string_view(unread).substr(0, end), error);
  if (!line.is_object()) throw std::runtime_error("its answer is not a JSON object");
  unread.erase(0, end + 1);
  return std::move(line.get_object());
}

json::object failure(std::string_view code, std::string_view error, std::string_view cause,
                     std::string_view impact, std::string_view next) {
  return {{"done", true},   {"ok", false},      {"code", code}, {"error", error},
          {"cause", cause}, {"impact", impact}, {"next", next}};
}

}  // namespace

json::object control(const std::string& socket_path, const json::object& request,
                     const OnProgress& on_progress) {
  const bool is_status = shown(request, "op") == "status";
  std::optional<Descriptor> link;
  try {
    link.emplace(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
    setsockopt(link->fd(), SOL_SOCKET, SO_SNDTIMEO, &prompt_timeout, sizeof prompt_timeout);
    // The other operations have their deadline in the runtime, which undoes them when it passes.
    if (is_status) {
      setsockopt(link->fd(), SOL_SOCKET, SO_RCVTIMEO, &prompt_timeout, sizeof prompt_timeout);
    }
    connect_to(link->fd(), socket_path);
    send_all(link->fd(), json::serialize(request) + '\n');
  } catch (const std::system_error& error) {
    const bool denied = error.code() == std::errc::permission_denied;
    return failure(denied ? "PermissionDenied" : "Unavailable",
                   "cannot reach the gateway at " + socket_path, error.what(),
                   "none; nothing was asked of it",
                   denied ? "run this as the user that the gateway runs as"
                          : "check that the gateway is running with this control_socket");
  }
  try {
    for (std::string unread;;) {
      json::object line = next_line(link->fd(), unread);
      if (line.contains("done")) return line;
      if (on_progress && line.contains("progress")) on_progress(shown(line, "progress"));
    }
  } catch (const std::runtime_error& error) {
    return failure("Unavailable", cat("the gateway at ", socket_path, " gave no result"),
                   error.what(),
                   is_status ? "unknown; it may have stopped or be stuck"
                             : "unknown; the operation may or may not have taken effect",
                   "read the gateway's log, then see what is running with `ackline ctl status`");
  }
}

bool succeeded(const json::object& result) { return shown(result, "ok") == "true"; }

json::object control_status(const std::string& socket_path) {
  json::object result = control(socket_path, {{"op", "status"}});
  if (!result["status"].is_object()) {
    sdk::fail(ACKLINE_UNAVAILABLE, shown(result, "error"), ": ", shown(result, "cause"));
  }
  return std::move(result["status"].get_object());
}

std::string operator_error(const json::object& failure) {
  std::string text = cat("error[", shown(failure, "code"), "]: ", shown(failure, "error"), '\n');
  for (const std::string_view key : {"cause", "impact", "next"}) {
    const std::string value = shown(failure, key);
    if (!value.empty()) text += cat("  ", key, ':', std::string(7 - key.size(), ' '), value, '\n');
  }
  return text;
}

std::string shown(const json::object& object, std::string_view key) {
  const json::value* value = object.if_contains(key);
  if (value == nullptr || value->is_null()) return "";
  if (!value->is_string()) return json::serialize(*value);
  return without_controls(std::string(value->get_string()));
}

// Some of it came from a broker or an exchange, and it is bound for a terminal.
std::string without_controls(std::string text) {
  std::replace_if(
      text.begin(), text.end(), [](unsigned char byte) { return byte < ' ' || byte == 0x7F; }, ' ');
  return text;
}

}  // namespace ackline::cli
