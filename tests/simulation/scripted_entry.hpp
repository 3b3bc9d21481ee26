// How the scripted entry module reaches the test program. The module's config holds the address of
// an EntrySource, which gives each instance a link.
#pragma once

#include <ackline/sdk/entry_plugin.hpp>

#include <deque>
#include <functional>
#include <memory>

#include "support/owned.hpp"

namespace ackline::simulation {

struct EntryLink {
  // Queues a copy for the instance's next poll.
  void complete(const ackline_completion& completion) {
    Returned& copy = returned.emplace_back(completion);
    for (const ackline_execution& order :
         sdk::Strided(completion.orders, completion.order_count, completion.order_stride)) {
      copy.orders.push_back(*copy.kept.emplace_back(order));
    }
    copy.completion.orders = copy.orders.data();
    host.wake();
  }

  struct Returned {
    explicit Returned(const ackline_completion& given) : completion(given) {
      for (ackline_str* text :
           {&completion.message, &completion.exchange_order_id, &completion.next_page_token}) {
        *text = sdk::str(texts.emplace_back(sdk::view(*text)));
      }
    }
    ackline_completion completion;
    std::deque<std::string> texts;
    std::deque<runtime::Owned<ackline_execution>> kept;
    std::vector<ackline_execution> orders;
  };

  std::function<void(const ackline_command&)> send;  // What it throws fails the call.
  std::function<void()> on_destroy = [] {};
  bool connected = true;
  bool hangs = false;  // It gives no completion.
  bool fails = false;  // Its poll does.
  std::deque<Returned> returned;
  sdk::Host host;  // Does nothing once the instance is destroyed.
};

class EntrySource {
 public:
  virtual ~EntrySource() = default;
  // config is what the runtime added to the module's section.
  virtual std::shared_ptr<EntryLink> link_entry(const boost::json::object& config) = 0;
};

}  // namespace ackline::simulation
