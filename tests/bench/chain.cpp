// The chain plugin alone, through its C ABI. Every transition is on a chain picked afresh, so none
// finds its chain in the cache because the last one left it there.
#include "bench/bench.hpp"
#include "bench/heap.hpp"
#include "bench/orders.hpp"

#include <ackline/chain.h>
#include <dlfcn.h>
#include <ackline/sdk/error.hpp>

#include <random>

namespace ackline::bench {
namespace {

using sdk::sized;

enum class Move : std::uint8_t {
  place,
  place_returns,
  accepted,
  replace,
  replace_returns,
  replaced,
  partial_fill,
  cancel,
  cancel_returns,
  canceled
};
using enum Move;

constexpr std::array life{place,    place_returns,  accepted,        replace,  replace_returns,
                          replaced, replace,        replace_returns, replaced, partial_fill,
                          cancel,   cancel_returns, canceled};
constexpr std::size_t moves_until_accepted = 3;
constexpr std::size_t moves_until_filled = 9;
constexpr std::size_t script_size = 1024;

struct Transition {
  Move move;
  std::uint32_t cid;
  std::int64_t price_scaled;
  std::int64_t cum_qty_scaled;
  OrderId chain_id, version_id;
  ExchangeId exchange_id;
};

// A chain plugin's instance, whose results are only counted.
class Subject {
 public:
  explicit Subject(const Run& run) {
    void* const module = dlopen((run.prefix / "lib/ackline/chain_pipelined.so").c_str(), RTLD_NOW);
    void* const entry = module != nullptr ? dlsym(module, "ackline_plugin_entry") : nullptr;
    if (entry == nullptr) sdk::fail(ACKLINE_NOT_FOUND, dlerror());
    api_ = static_cast<const ackline_chain_api*>(
        reinterpret_cast<decltype(&ackline_plugin_entry)>(entry)()->api);
    sink_.context = this;
    sink_.event = [](void* self, const ackline_event*) { ++static_cast<Subject*>(self)->events_; };
    sink_.command = [](void*, const ackline_command*) {};
    sink_.reply = [](void*, const ackline_reply*) {};
    sink_.exposure = [](void*, const ackline_exposure*) -> ackline_status { return ACKLINE_OK; };
    sink_.changed = [](void*, const ackline_chain_record*) {};
    error_.check(api_->create(sdk::str("{}"), &host_, &sink_, &chain_, &error_));
  }
  Subject(const Subject&) = delete;
  Subject& operator=(const Subject&) = delete;
  ~Subject() { api_->destroy(chain_); }

  void play(const std::vector<Transition>& script) {
    for (const Transition& step : script) error_.check(apply(step));
    if (events_ != executions_) {
      sdk::fail(ACKLINE_INTERNAL, executions_, " executions gave ", events_, " events");
    }
  }

 private:
  ackline_status apply(const Transition& step) {
    ++now_unix_ns_;
    switch (step.move) {
      case place: return submit(step, ACKLINE_REQUEST_PLACE);
      case replace: return submit(step, ACKLINE_REQUEST_REPLACE);
      case cancel: return submit(step, ACKLINE_REQUEST_CANCEL);
      case place_returns: return complete(step, ACKLINE_COMMAND_INSERT);
      case replace_returns: return complete(step, ACKLINE_COMMAND_REPLACE);
      case cancel_returns: return complete(step, ACKLINE_COMMAND_CANCEL);
      case accepted: return execute(step, ACKLINE_EXECUTION_NEW, ACKLINE_STATE_ACCEPTED);
      case replaced: return execute(step, ACKLINE_EXECUTION_REPLACE, ACKLINE_STATE_REPLACED);
      case partial_fill:
        return execute(step, ACKLINE_EXECUTION_PARTIAL_FILL, ACKLINE_STATE_PARTIALLY_FILLED);
      case canceled: return execute(step, ACKLINE_EXECUTION_CANCELED, ACKLINE_STATE_CANCELED);
    }
    return ACKLINE_INTERNAL;
  }

  // The three structs are kept, so that clearing them is not timed as the chain's work.
  ackline_status submit(const Transition& step, std::int32_t kind) {
    request_.kind = kind;
    ++request_.request_id;
    request_.account = account;
    request_.user = user;
    request_.symbol = symbol;
    request_.order_id = step.version_id.str();
    request_.target_id = step.chain_id.str();
    request_.cid = step.cid;
    request_.has_cid = 1;
    request_.price_scaled = step.price_scaled;
    request_.qty_scaled = 10;
    request_.side = ACKLINE_SIDE_BUY;
    request_.time_in_force = ACKLINE_TIF_GTC;
    request_.set = ACKLINE_SET_PRICE;
    std::int32_t reject_reason = 0;
    return api_->submit(chain_, &request_, now_unix_ns_, &reject_reason, &error_);
  }

  ackline_status complete(const Transition& step, std::int32_t kind) {
    command_.kind = kind;
    command_.chain_id = step.chain_id.str();
    command_.clord_id = step.version_id.str();
    completion_.exchange_order_id = step.exchange_id.str();
    ackline_status reply = ACKLINE_OK;
    return api_->complete(chain_, &command_, &completion_, now_unix_ns_, &reply, &error_);
  }

  ackline_status execute(const Transition& step, std::int32_t type, std::int32_t state) {
    ++executions_;
    execution_.type = type;
    execution_.order_state = state;
    execution_.id = execution_.exchange_order_id = step.exchange_id.str();
    execution_.clord_id = step.version_id.str();
    execution_.account = account;
    execution_.symbol = symbol;
    execution_.price_scaled = execution_.last_price_scaled = step.price_scaled;
    execution_.order_qty_scaled = 10;
    execution_.cum_qty_scaled = step.cum_qty_scaled;
    execution_.last_qty_scaled = step.move == partial_fill ? 1 : 0;
    execution_.transact_unix_ns = now_unix_ns_;
    return api_->apply_execution(chain_, &execution_, now_unix_ns_, &error_);
  }

  const ackline_chain_api* api_;
  const ackline_host host_ = sized<ackline_host>();
  ackline_chain_sink sink_ = sized<ackline_chain_sink>();
  ackline_chain* chain_ = nullptr;
  ackline_request request_ = sized<ackline_request>();
  ackline_command command_ = sized<ackline_command>();
  ackline_completion completion_ = sized<ackline_completion>();
  ackline_execution execution_ = sized<ackline_execution>();
  std::int64_t now_unix_ns_ = sdk::unix_ns();
  std::size_t executions_ = 0;
  std::size_t events_ = 0;
  sdk::ErrorSlot error_;
};

// A fixed number of orders, each somewhere in its life. One that ends is placed again at once.
class Book {
 public:
  Book(const Run& run, std::size_t open_chains) : subject_(run), orders_(open_chains) {
    script_.reserve(script_size + 1);
  }

  void advance_all(std::size_t moves) {
    for (Order& order : orders_) {
      for (std::size_t move = 0; move < moves; ++move) write_next(order);
      play();
    }
  }

  // Until every chain has ended twice, and they stand at all points of their lives.
  void reach_steady_state() {
    for (int lives = 0; lives < 2; ++lives) advance_all(life.size() - 1);
    for (Order& order : orders_) {
      for (std::size_t move = random_() % (life.size() - 1); move > 0; --move) write_next(order);
      play();
    }
    heap_ = {};
  }

  // Writing the script is not timed.
  double ns_per_transition() {
    constexpr int scripts = 48;
    double total_ns = 0;
    for (int turn = 0; turn < scripts; ++turn) {
      while (script_.size() < script_size) write_next(orders_[random_() % orders_.size()]);
      timed_ += script_.size();
      total_ns += cpu_ns_each(script_.size(), [this] { play(); });
    }
    return total_ns / scripts;
  }

  [[nodiscard]] double bytes_per_chain() const {
    return static_cast<double>(heap_.held_bytes) / static_cast<double>(orders_.size());
  }
  [[nodiscard]] std::int64_t allocations() const noexcept { return heap_.allocations; }
  [[nodiscard]] std::size_t timed() const noexcept { return timed_; }

 private:
  struct Order {
    std::uint32_t chain = 0;
    std::uint16_t version = 0;
    std::uint16_t moves = 0;
  };

  void write_next(Order& order) {
    do {
      const Move move = life[order.moves];
      if (move == place) order = {++chains_, 0, 0};
      if (move == replace) ++order.version;
      const std::uint64_t serial = std::uint64_t{order.chain} * 4;
      script_.push_back({move, order.chain, 100 + order.version,
                         order.moves >= moves_until_filled ? 1 : 0, OrderId(serial),
                         OrderId(serial + order.version), ExchangeId(serial)});
      if (++order.moves == life.size()) order.moves = 0;
    } while (order.moves == 0);
  }

  void play() {
    const HeapWatch watch(heap_);
    subject_.play(script_);
    script_.clear();
  }

  Subject subject_;
  std::vector<Order> orders_;
  std::vector<Transition> script_;
  std::mt19937_64 random_{1};
  std::uint32_t chains_ = 0;
  std::size_t timed_ = 0;
  HeapUse heap_;
};

}  // namespace

Figures measure_chain(Run& run) {
  Book large(run, 100'000), small(run, 10'000);
  large.advance_all(moves_until_accepted);
  Figure memory{"chain_memory", large.bytes_per_chain()};
  if (large.allocations() == 0) sdk::fail(ACKLINE_INTERNAL, "the plugin's heap is not watched");
  large.advance_all(moves_until_filled - moves_until_accepted);
  memory.details = {{"bytes_after_two_replaces", large.bytes_per_chain()}};

  large.reach_steady_state();
  small.reach_steady_state();
  const auto time = [](Book& book) {
    book.ns_per_transition();  // The other book has had the cache.
    return book.ns_per_transition();
  };
  const Figure scale = compare(
      "chain_scale", run.full_or_quick(50, 4), [&] { return time(large); },
      [&] { return time(small); });
  const Figure rate{
      "chain_rate",
      1000 / *scale.baseline,
      std::nullopt,
      {count_of("transitions", large.timed() + small.timed()),
       {"allocations", static_cast<double>(large.allocations() + small.allocations())}}};
  return {scale, rate, memory};
}

}  // namespace ackline::bench
