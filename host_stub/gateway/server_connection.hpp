// One socket, and the HTTP and WebSocket framing on it. Only server.cpp includes this.
#pragma once

#include "batching_executor.hpp"
#include "connection_limiter.hpp"
#include "http_text.hpp"
#include "log.hpp"
#include "outbox_stream.hpp"
#include "protocol/outbox.hpp"
#include "server.hpp"

#include <ackline/sdk/clock.hpp>
#include <boost/asio/bind_executor.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http/read.hpp>
#include <boost/beast/http/string_body.hpp>
#include <boost/beast/websocket/stream.hpp>

#include <set>

namespace ackline::gateway {

namespace asio = boost::asio;
namespace http = boost::beast::http;
namespace websocket = boost::beast::websocket;
using asio::ip::tcp;
using ErrorCode = OutboxStream::ErrorCode;

struct Server::Shared : Services {
  Shared(asio::io_context& io, const Services& services)
      : Services(services), acceptor(io.get_executor()), limiter(settings) {}

  void listen();
  void accept();
  void flush_soon(std::shared_ptr<Connection> connection);
  void flush();

  asio::basic_socket_acceptor<tcp, OutboxStream::executor_type> acceptor;
  std::set<std::shared_ptr<Connection>> connections;
  std::vector<std::shared_ptr<Connection>> unflushed;
  ConnectionLimiter limiter;
  std::optional<std::uint16_t> bound_port;
  bool accepting = false;
  bool flush_is_due = false;
};

class Server::Connection final : public Peer,
                                 public ConnectionLimiter::Connection,
                                 public std::enable_shared_from_this<Connection> {
 public:
  Connection(Shared& server, OutboxStream::Socket socket)
      : server_(server), limits_(server.settings.limits), socket_(std::move(socket)) {
    ErrorCode ignored;  // A connection that is already lost fails its first read.
    socket_.set_option(tcp::no_delay(true), ignored);
    socket_.non_blocking(true, ignored);
    peer_ = socket_.remote_endpoint(ignored).address().to_string();
    server_.limiter.add(*this);
  }

  void read_request(std::int64_t timeout_ms) {
    deadline_ns_ = sdk::monotonic_ns() + timeout_ms * sdk::millisecond_ns;
    parser_.emplace();
    parser_->header_limit(max_header_bytes);
    parser_->body_limit(limits_.body_bytes);
    parser_->eager(false);
    continued_ = false;
    read_more();
  }

  // For when no read is under way.
  void refuse(const Answer& answer) {
    write(http_text({answer}, false, !parser_ || parser_->get().method() != http::verb::head));
    finish();
  }

  void send(std::string_view text, const Timing& timing) override {
    if (!takes_frames()) return server_.series.event_dropped(timing);
    outbox_.append_frame(Opcode::text, text, timing);
    queued();
  }

  [[nodiscard]] bool has_room() const override {
    return takes_frames() &&
           outbox_.unsent().size() < std::min(limits_.backlog_bytes / 2, replay_bytes_per_turn);
  }

  void ping() override {
    if (!takes_frames()) return;
    outbox_.append_frame(Opcode::ping, {});
    queued();
  }

  void close(CloseCode code, std::string_view reason) override {
    if (takes_frames()) {
      const auto number = static_cast<unsigned>(code);
      outbox_.append_frame(Opcode::close, sdk::cat(static_cast<char>(number >> 8),
                                                   static_cast<char>(number & 0xFF), reason));
      log(ACKLINE_LOG_INFO, "closing a session of ", account_id_, ": ", reason);
    }
    close_output();
  }

  void flush() {
    awaits_flush_ = false;
    if (!socket_.is_open() || awaits_room_) return;
    if (!outbox_.unsent().empty()) write_some();
    if (!socket_.is_open()) return;
    if (!outbox_.unsent().empty()) {
      await_room();
    } else if (output_closed_ && input_ended_) {
      drop();
    } else if (output_closed_) {
      ErrorCode ignored;
      socket_.shutdown(tcp::socket::shutdown_send, ignored);
      deadline_ns_ = sdk::monotonic_ns() + linger_ns;
      server_.limiter.unassign(*this);
    } else if (session_ && session_->is_replaying()) {
      asio::post(socket_.get_executor(), [self = shared_from_this()] {
        if (self->session_) self->session_->advance_replay();
      });
    }
  }

  void configure(const Authenticator& keys) {
    if (!session_ || output_closed_) return;
    websocket_->read_message_max(limits_.frame_bytes);
    if (!keys.still_stands(session_->grant()))
      close(CloseCode::policy, "its key has been removed or changed");
  }

  void tick(std::int64_t now_ns) {
    if (awaits_room_ && now_ns - blocked_ns_ > limits_.stall_timeout_ms * sdk::millisecond_ns) {
      evict();
    } else if (deadline_ns_ != 0 && now_ns > deadline_ns_) {
      drop();
    } else if (delayed_ && now_ns >= delayed_until_ns_) {
      std::exchange(delayed_, {})();
    } else if (session_ && !output_closed_) {
      session_->tick(now_ns);
    }
  }

  void cancel_on_disconnect() {
    if (session_) session_->cancel_on_disconnect();
  }

  // Safe inside a runtime callback: the session ends in a later turn.
  void drop() override {
    if (!socket_.is_open()) return;
    ErrorCode ignored;
    socket_.close(ignored);
    server_.limiter.remove(*this);
    output_closed_ = true;
    outbox_.consume(outbox_.unsent().size(),
                    [this](const Timing& timing) { server_.series.event_dropped(timing); });
    asio::post(socket_.get_executor(), [self = shared_from_this()] {
      self->end_session();
      self->server_.connections.erase(self);
    });
  }

  [[nodiscard]] bool has_session() const noexcept { return session_.has_value(); }
  void forget_session() noexcept { session_.reset(); }

 private:
  // Room for a query of 1,000 order ids.
  static constexpr std::uint32_t max_header_bytes = 65'536;
  // Closing with unread input resets the connection, and the client may lose our last response.
  static constexpr std::int64_t linger_ns = sdk::second_ns;
  static constexpr std::size_t replay_bytes_per_turn = 65'536;

  void read_more() {
    http::async_read_some(
        socket_, input_, *parser_,
        [self = shared_from_this()](ErrorCode error, std::size_t) { self->on_read(error); });
  }

  void on_read(ErrorCode error) {
    if (output_closed_) return finish();
    if (!error && !parser_->is_done()) {
      const auto& head = parser_->get();
      if (parser_->is_header_done() && !std::exchange(continued_, true) && head.version() >= 11 &&
          boost::beast::iequals(head[http::field::expect], "100-continue")) {
        write(http_continue_text());
      }
      return read_more();
    }
    deadline_ns_ = 0;
    error ? on_bad_request(error) : on_request();
  }

  void on_request() {
    const auto& message = parser_->get();
    if (message.version() >= 11 && message.count(http::field::host) != 1)
      return refuse({400, "the request needs exactly one Host header"});
    const bool head = message.method() == http::verb::head;
    const HttpRequest request{head ? "GET" : std::string_view(message.method_string()),
                              message.target(),
                              message[http::field::authorization],
                              message.body(),
                              websocket::is_upgrade(message),
                              peer_};
    const auto admission = server_.router.handle(
        request, std::bind_front(&ConnectionLimiter::assign, &server_.limiter, std::ref(*this)),
        [self = shared_from_this(), head, keep_alive = message.keep_alive()](
            const HttpResponse& response) { self->respond(response, keep_alive, !head); });
    if (admission) upgrade(*admission);
  }

  void on_bad_request(ErrorCode error) {
    if (error == http::error::body_limit) {
      refuse({413, sdk::cat("the body is over the limit of ", limits_.body_bytes, " bytes")});
    } else if (error == http::error::header_limit) {
      refuse({431, sdk::cat("the headers are over the limit of ", max_header_bytes, " bytes")});
    } else if (error != http::error::end_of_stream &&
               error.category() == make_error_code(http::error::bad_method).category()) {
      refuse({400, "not a valid HTTP request: " + error.message()});
    } else {
      finish();
    }
  }

  void respond(HttpResponse response, bool keep_alive, bool with_body) {
    if (!socket_.is_open()) return;
    if (const std::int64_t delay_ns = std::exchange(response.delay_ns, 0); delay_ns != 0) {
      server_.limiter.unassign(*this);
      delayed_until_ns_ = sdk::monotonic_ns() + delay_ns;
      delayed_ = [=, this] { respond(response, keep_alive, with_body); };
      return;
    }
    keep_alive = keep_alive && !output_closed_ && response.account != nullptr &&
                 server_.limiter.may_keep_alive(*this, *response.account);
    write(http_text(response, keep_alive, with_body));
    if (keep_alive && !output_closed_) return read_request(limits_.idle_timeout_ms);
    finish();
  }

  void upgrade(const Admission& admission) {
    websocket_.emplace(socket_, [this](std::string_view bytes) { write(bytes); });
    websocket_->read_message_max(limits_.frame_bytes);
    websocket_->control_callback([this](websocket::frame_type, boost::beast::string_view) {
      if (session_) session_->on_activity(sdk::monotonic_ns());
    });
    ErrorCode error;
    websocket_->accept(parser_->get(), error);  // It only writes, and that never blocks.
    parser_.reset();
    if (error) return finish();
    account_id_ = admission.grant.account->id;
    session_.emplace(server_.settings, server_.handler, server_.sessions, *this, admission,
                     sdk::monotonic_ns());
    reads_.execute([self = shared_from_this()] { self->read_frame(); });
  }

  void read_frame() {
    input_.clear();
    websocket_->async_read(input_, asio::bind_executor(reads_, [self = shared_from_this()](
                                                                   ErrorCode error, std::size_t) {
                             self->on_frame(error);
                           }));
  }

  void on_frame(ErrorCode error) {
    const std::int64_t read_ns = sdk::monotonic_ns();
    if (error || output_closed_) return finish();
    websocket_->next_layer().count_message();
    session_->on_activity(read_ns);
    if (websocket_->got_text()) {
      session_->on_text({static_cast<const char*>(input_.data().data()), input_.size()}, read_ns);
    } else {
      session_->on_binary();
    }
    read_frame();
  }

  [[nodiscard]] bool takes_frames() const {
    return !output_closed_ && websocket_ && websocket_->is_open();
  }

  void write(std::string_view bytes) {
    if (output_closed_) return;
    outbox_.append(bytes);
    queued();
  }

  void queued() {
    // One sweep can queue more than the limit in a turn. Only what the socket refuses counts.
    if (outbox_.backlog_bytes() > limits_.backlog_bytes) write_some();
    if (outbox_.backlog_bytes() > limits_.backlog_bytes) return evict();
    if (!std::exchange(awaits_flush_, true)) server_.flush_soon(shared_from_this());
  }

  void write_some() {
    ErrorCode error;
    const std::size_t size = socket_.write_some(asio::buffer(outbox_.unsent()), error);
    if (error == asio::error::would_block) return;
    if (error) return drop();
    const std::int64_t now_ns = blocked_ns_ = sdk::monotonic_ns();
    outbox_.consume(size,
                    [&](const Timing& timing) { server_.series.event_written(timing, now_ns); });
  }

  void await_room() {
    awaits_room_ = true;
    blocked_ns_ = sdk::monotonic_ns();
    socket_.async_wait(tcp::socket::wait_write, [self = shared_from_this()](ErrorCode) {
      self->awaits_room_ = false;
      self->flush();
    });
  }

  // A close frame would wait behind all that the client is not reading.
  void evict() {
    if (session_ && !output_closed_) {
      server_.series.session_evicted();
      log(ACKLINE_LOG_WARN, "evicting a session of ", account_id_, ", which is ",
          outbox_.unsent().size(), " bytes behind");
    }
    drop();
  }

  // Nothing more is queued. The socket closes once the rest is written and the input has ended.
  void close_output() {
    if (std::exchange(output_closed_, true)) return;
    deadline_ns_ = 0;
    server_.flush_soon(shared_from_this());
    asio::post(socket_.get_executor(), [self = shared_from_this()] { self->end_session(); });
  }

  // For when no read is under way.
  void finish() {
    close_output();
    input_.clear();
    socket_.async_read_some(input_.prepare(4096),
                            [self = shared_from_this()](ErrorCode error, std::size_t) {
                              if (!error) return self->finish();
                              self->input_ended_ = true;
                              self->flush();
                            });
  }

  void end_session() {
    cancel_on_disconnect();
    session_.reset();
  }

  Shared& server_;
  const Limits& limits_;
  OutboxStream::Socket socket_;
  BatchingExecutor reads_{socket_.get_executor()};
  boost::beast::flat_buffer input_;
  std::optional<http::request_parser<http::string_body>> parser_;
  std::optional<websocket::stream<OutboxStream, false>> websocket_;
  std::optional<Session> session_;
  std::string account_id_;
  std::string peer_;
  std::function<void()> delayed_;  // A response that waits.
  std::int64_t delayed_until_ns_ = 0;
  bool continued_ = false;
  Outbox outbox_;
  std::int64_t deadline_ns_ = 0;  // For the next request, or for the client to close. 0 is none.
  std::int64_t blocked_ns_ = 0;   // When the socket last took bytes, or first refused them.
  bool awaits_flush_ = false;
  bool awaits_room_ = false;
  bool output_closed_ = false;
  bool input_ended_ = false;
};

}  // namespace ackline::gateway
