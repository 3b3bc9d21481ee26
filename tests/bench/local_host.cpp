// Submits requests, and plays the exchange for their commands.
#include "bench/local_host.hpp"

#include <ackline/sdk/config.hpp>

#include <future>

namespace ackline::bench {
namespace {

using boost::json::object;

constexpr std::size_t page_orders = 1000;       // As the entry plugin asks for.
constexpr std::uint32_t batches_per_poll = 16;  // As the gateway does.

}  // namespace

LocalHost::LocalHost(const Run& run, bool with_journal)
    : folder_(run.scratch / sdk::cat("host-", monotonic_ns())) {
  std::filesystem::create_directory(folder_);
  std::filesystem::copy(run.prefix / "lib/ackline/chain_pipelined.so", folder_);
  std::filesystem::copy(run.prefix / "lib/ackline-bench/feed_local.so", folder_);
  const object feed{{"bus_address", std::bit_cast<std::int64_t>(&bus_)}};
  const boost::json::array accounts(1, boost::json::string(sdk::view(account)));
  config_ = {{"feed", "local"},
             {"chain", "pipelined"},
             {"plugin_dir", folder_.string()},
             {"plugins", object{{"feed_local", feed}}},
             {"chains", object{{"max_open_orders", 100'000}}},
             {"orders", object{{"accounts", accounts}, {"searches_per_minute", 1'000'000}}}};
  if (with_journal) config_["journal"] = object{{"path", (folder_ / "journal.db").string()}};
  restart();
}

LocalHost::~LocalHost() {
  runtime_.reset();
  std::error_code ignored;
  std::filesystem::remove_all(folder_, ignored);
}

void LocalHost::restart() {
  auto options = sdk::sized<ackline_runtime_options>();
  options.context = this;
  options.on_command = [](void* self, const ackline_command* command) {
    static_cast<LocalHost*>(self)->on_command(*command);
  };
  options.on_event = [](void* context, const ackline_event* event) {
    LocalHost& self = *static_cast<LocalHost*>(context);
    ++(event->type == ACKLINE_EVENT_ACCEPTED   ? self.acked_
       : event->type == ACKLINE_EVENT_CANCELED ? self.canceled_
                                               : self.other_events_);
  };
  orders_listed_ = 0;
  runtime_.emplace(config_, options);
  auto health = sdk::sized<ackline_health>();
  run_until([&] {
    return ackline_runtime_health(runtime_->get(), &health) == ACKLINE_OK && health.ready != 0;
  });
}

template <class Function, class... Arguments>
ackline_status LocalHost::timed(Function function, Arguments... arguments) {
  if (longest == nullptr) return function(runtime_->get(), arguments..., &error_);
  const std::int64_t start_ns = monotonic_ns();
  const std::int64_t start_cpu_ns = cpu_ns();
  const ackline_status status = function(runtime_->get(), arguments..., &error_);
  longest->cpu_ms = std::max(longest->cpu_ms, to_ms(cpu_ns() - start_cpu_ns));
  longest->wall_ms = std::max(longest->wall_ms, to_ms(monotonic_ns() - start_ns));
  return status;
}

void LocalHost::submit(ackline_request request) {
  request.request_id = ++last_request_id_;
  request.account = account;
  request.user = user;
  request.received_unix_ns = sdk::unix_ns();
  const bool is_place = request.kind == ACKLINE_REQUEST_PLACE;
  if (is_place) submitted_ns_.push_back(monotonic_ns());
  run_until([&] {
    const ackline_status status = timed(ackline_runtime_submit, &request);
    if (status == ACKLINE_UNAVAILABLE || status == ACKLINE_RESOURCE_EXHAUSTED) return false;
    error_.check(status);
    return true;
  });
}

void LocalHost::place() {
  const OrderId id(placed());
  auto request = sdk::sized<ackline_request>();
  request.kind = ACKLINE_REQUEST_PLACE;
  request.order_id = id.str();
  request.symbol = symbol;
  request.side = ACKLINE_SIDE_BUY;
  request.price_scaled = order_price_scaled;
  request.qty_scaled = order_qty_scaled;
  request.time_in_force = ACKLINE_TIF_GTC;
  request.cid = placed();
  request.has_cid = 1;
  accepted_unix_ns_.push_back(0);
  submit(request);
}

void LocalHost::cancel_oldest() {
  const OrderId id(cancels_sent_++);
  auto request = sdk::sized<ackline_request>();
  request.kind = ACKLINE_REQUEST_CANCEL;
  request.target_id = id.str();
  submit(request);
}

void LocalHost::cancel_all() {
  cancels_sent_ = placed();
  auto request = sdk::sized<ackline_request>();
  request.kind = ACKLINE_REQUEST_CANCEL_ALL;
  submit(request);
}

void LocalHost::on_command(const ackline_command& command) {
  if (command.kind == ACKLINE_COMMAND_INSERT) {
    if (submit_us != nullptr)
      submit_us->push_back(to_ms(monotonic_ns() - submitted_ns_.front()) * 1000);
    submitted_ns_.pop_front();
  }
  const bool is_page = command.kind == ACKLINE_COMMAND_SNAPSHOT;
  commands_.push_back({command.command_id, command.kind,
                       serial_of(is_page ? command.page_token : command.chain_id),
                       std::string(sdk::view(command.clord_id))});
}

void LocalHost::answer(Command& command) {
  if (command.kind == ACKLINE_COMMAND_SNAPSHOT) return list_page(command);
  const bool cancels = command.kind == ACKLINE_COMMAND_CANCEL;
  if (!cancels && command.kind != ACKLINE_COMMAND_INSERT)
    sdk::fail(ACKLINE_INTERNAL, "the runtime sent a command of kind ", command.kind);
  const std::int64_t now_unix_ns = sdk::unix_ns();
  accepted_unix_ns_.at(command.serial) = cancels ? 0 : now_unix_ns;
  bus_.unread.push_back({command.serial, cancels, std::move(command.clord_id), now_unix_ns});
  bus_.host.wake();
  const ExchangeId id(command.serial);
  auto completion = sdk::sized<ackline_completion>();
  completion.command_id = command.id;
  if (!cancels) completion.exchange_order_id = id.str();
  error_.check(timed(ackline_runtime_complete, &completion));
}

void LocalHost::list_page(const Command& command) {
  std::deque<std::pair<ExchangeId, OrderId>> ids;
  std::vector<ackline_execution> orders;
  std::uint64_t serial = command.serial;
  for (; serial < placed() && orders.size() < page_orders; ++serial) {
    if (accepted_unix_ns_[serial] == 0) continue;
    const auto& [id, clord_id] = ids.emplace_back(serial, serial);
    orders.push_back(resting_order(id, sdk::view(clord_id.str()), accepted_unix_ns_[serial]));
  }
  orders_listed_ += orders.size();
  const ExchangeId next(serial);
  auto completion = sdk::sized<ackline_completion>();
  completion.command_id = command.id;
  completion.orders = orders.data();
  completion.order_count = orders.size();
  completion.order_stride = sizeof(ackline_execution);
  if (serial < placed()) completion.next_page_token = next.str();
  error_.check(timed(ackline_runtime_complete, &completion));
}

void LocalHost::turn(std::int64_t until_ns) {
  rig::throw_if_interrupted();
  // Only as many as the poll will read, so that the feed stays level with the exchange.
  for (std::uint32_t left = batches_per_poll; left > 0 && !commands_.empty(); --left) {
    answer(commands_.front());
    commands_.pop_front();
  }
  const std::int64_t wait_ns =
      commands_.empty() ? std::max<std::int64_t>(until_ns - monotonic_ns(), 0) : 0;
  const timespec wait{wait_ns / second_ns, wait_ns % second_ns};
  pollfd readable{ackline_runtime_fd(runtime_->get()), POLLIN, 0};
  if (ppoll(&readable, 1, &wait, nullptr) > 0)
    error_.check(timed(ackline_runtime_poll, batches_per_poll));
  if (other_events_ != 0) sdk::fail(ACKLINE_INTERNAL, "an order was refused or restated");
}

void LocalHost::run_until(const std::function<bool()>& done) {
  for (std::int64_t deadline_ns = 0; !done(); turn(monotonic_ns() + millisecond_ns)) {
    if (deadline_ns == 0) deadline_ns = monotonic_ns() + 120 * second_ns;
    if (monotonic_ns() > deadline_ns) sdk::fail(ACKLINE_DEADLINE_EXCEEDED, "the runtime is stuck");
  }
}

void LocalHost::run_until(std::int64_t until_ns) {
  do {
    turn(until_ns);
  } while (monotonic_ns() < until_ns);
}

void LocalHost::settle() {
  run_until([this] { return unacked() == 0 && canceled_ == cancels_sent_; });
  if (!config_.contains("journal") || placed() == 0) return;
  // A history query waits until SQLite has all that the host was told.
  std::future<void> read = std::async(std::launch::async, [this] {
    const OrderId newest(placed() - 1);
    const ackline_str id = newest.str();
    auto query = sdk::sized<ackline_history_query>();
    query.select = ACKLINE_HISTORY_ORDERS;
    query.account = account;
    query.order_ids = &id;
    query.order_id_count = query.limit = 1;
    std::uint64_t found = 0;
    runtime_->call(
        ackline_runtime_history, &query, +[](void*, const ackline_event*) { return 0; }, nullptr,
        &found);
    if (found != 1) sdk::fail(ACKLINE_DATA_LOSS, "the history lacks the newest order");
  });
  run_until([&] { return read.wait_for(std::chrono::seconds(0)) == std::future_status::ready; });
  read.get();
}

object LocalHost::status() {
  std::string text;
  runtime_->call(ackline_runtime_status, sdk::append_to(text));
  return sdk::parse_object(text, "the status");
}

}  // namespace ackline::bench
