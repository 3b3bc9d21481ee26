// A Unix socket that answers each line with one line. Only its owner can open it.
#pragma once

#include <atomic>
#include <functional>
#include <list>
#include <string>
#include <string_view>
#include <thread>

namespace ackline::sim {

// A file descriptor, closed with its owner. Throws, naming the action, if given -1.
class Descriptor {
 public:
  Descriptor(int number, const std::string& action);
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;
  ~Descriptor();
  [[nodiscard]] int get() const { return number_; }

 private:
  int number_;
};

class ControlSocket {
 public:
  // Called on one thread for each connection. It must not throw.
  using Answer = std::function<std::string(std::string_view request)>;

  ControlSocket(std::string path, Answer answer);
  ControlSocket(const ControlSocket&) = delete;
  ControlSocket& operator=(const ControlSocket&) = delete;
  ~ControlSocket();

 private:
  struct Connection {
    explicit Connection(int number) : socket(number, "accept a connection") {}
    Descriptor socket;
    std::atomic<bool> finished = false;
    std::jthread thread;
  };

  void accept_loop();
  void converse(int socket) const;

  std::string path_;
  Answer answer_;
  Descriptor listener_;
  std::list<Connection> connections_;
  std::thread acceptor_;
};

}  // namespace ackline::sim
