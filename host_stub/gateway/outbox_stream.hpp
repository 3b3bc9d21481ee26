// The stream under Beast's WebSocket. It reads from the socket, but hands what Beast writes (the
// handshake, pongs and close frames) to the connection's outbox, so that it stays in order with the
// events there. Only the units that compile Beast include this.
#pragma once

#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/post.hpp>
#include <boost/beast/core/bind_handler.hpp>
#include <boost/beast/core/buffers_to_string.hpp>
#include <boost/beast/core/role.hpp>

#include <functional>

namespace ackline::gateway {

class OutboxStream {
 public:
  using executor_type = boost::asio::io_context::executor_type;
  using Socket = boost::asio::basic_stream_socket<boost::asio::ip::tcp, executor_type>;
  using ErrorCode = boost::system::error_code;

  OutboxStream(Socket& socket, std::function<void(std::string_view)> write)
      : socket_(socket), write_(std::move(write)) {}

  executor_type get_executor() noexcept { return socket_.get_executor(); }
  Socket& next_layer() noexcept { return socket_; }

  template <class Buffers, class... Error>
  std::size_t read_some(const Buffers& buffers, Error&... error) {
    return socket_.read_some(buffers, error...);
  }

  void count_message() noexcept { ++messages_since_read_; }

  // After a run of messages there are likely more, and those are read without a turn of the loop.
  template <class Buffers, class Handler>
  void async_read_some(const Buffers& buffers, Handler&& handler) {
    if (std::exchange(messages_since_read_, 0) >= run_of_messages) {
      ErrorCode error;
      const std::size_t size = socket_.read_some(buffers, error);
      if (error != boost::asio::error::would_block) {
        return boost::asio::post(
            boost::beast::bind_front_handler(std::forward<Handler>(handler), error, size));
      }
    }
    socket_.async_read_some(buffers, std::forward<Handler>(handler));
  }

  template <class Buffers, class... Error>
  std::size_t write_some(const Buffers& buffers, Error&... error) {
    (error.clear(), ...);
    const std::string bytes = boost::beast::buffers_to_string(buffers);
    write_(bytes);
    return bytes.size();
  }

  template <class Buffers, class Handler>
  void async_write_some(const Buffers& buffers, Handler&& handler) {
    finish(std::forward<Handler>(handler), write_some(buffers));
  }

  // The connection closes the socket itself, once its outbox is empty.
  template <class Handler>
  friend void async_teardown(boost::beast::role_type, OutboxStream& stream, Handler&& handler) {
    stream.finish(std::forward<Handler>(handler));
  }

 private:
  template <class Handler, class... Results>
  void finish(Handler&& handler, Results... results) {
    boost::asio::post(get_executor(), boost::beast::bind_front_handler(
                                          std::forward<Handler>(handler), ErrorCode(), results...));
  }

  static constexpr int run_of_messages = 4;

  Socket& socket_;
  int messages_since_read_ = 0;
  std::function<void(std::string_view)> write_;
};

}  // namespace ackline::gateway
