// The four EP3 calls that commands ask for, encoded and decoded in the user's schema. No I/O.
#pragma once

#include "field.hpp"

#include <ackline/order.h>

namespace ackline::ep3 {
class NativeReader;
}

namespace ackline::gateway {

struct Encoded {
  const std::string* method;  // The codec's own, as gRPC wants it.
  std::string request;
};

class Codec {
 public:
  // Throws InvalidArgument, listing every name that does not bind.
  Codec(ep3::Schema schema, std::vector<std::string> exchange_accounts);
  ~Codec();

  // Throws for a command that the schema cannot express. Thread: any.
  [[nodiscard]] Encoded encode(const ackline_command& command) const;

  // Fills in what the response to that kind of command gives. The results borrow from response
  // and orders. Throws DataLoss if it is damaged. One thread at a time.
  void decode(std::int32_t kind, std::string_view response, ackline_completion& completion,
              std::vector<ackline_execution>& orders);

 private:
  struct Terms {
    Field clord_id, symbol, price, order_qty, post_only;
    Choice time_in_force, reprice;
  };
  struct Insert {
    std::string method;
    Terms terms;
    Choice type, side, self_match;
    Field account, self_match_id, order_id;
  };
  struct Replace {
    std::string method;
    Terms terms;
    Field order_id;
  };
  struct Cancel {
    std::string method;
    Field order_id, clord_id, symbol;
  };
  struct Search {
    std::string method;
    Choice state_filter;
    Field page_size, page_token, accounts, order_id, clord_id, start_time, orders, next_page_token;
  };

  static Terms bind_terms(ep3::Binder& binder, const sdk::MessageDescriptor& request);
  void bind_orders(ep3::Binder& binder);
  void bind_search(ep3::Binder& binder);
  static void put_terms(std::string& out, const Terms& terms, const ackline_command& command);
  void put_insert(std::string& out, const ackline_command& command) const;
  void put_search(std::string& out, const ackline_command& command) const;

  ep3::Schema schema_;
  std::vector<std::string> exchange_accounts_;
  std::unique_ptr<ep3::NativeReader> native_;
  Insert insert_;
  Replace replace_;
  Cancel cancel_;
  Search search_;
};

}  // namespace ackline::gateway
