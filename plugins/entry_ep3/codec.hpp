// The EP3 calls that commands ask for, encoded and decoded in the user's schema. No I/O.
#pragma once

#include "entry_ep3/field.hpp"

#include <ackline/order.h>

#include <cstdint>
#include <memory>

namespace ackline::ep3 {
class NativeReader;
}

namespace ackline::entry_ep3 {

struct Encoded {
  const std::string* method;  // The codec's own, as gRPC wants it.
  std::string request;
};

[[nodiscard]] constexpr bool is_search(std::int32_t kind) noexcept {
  return kind == ACKLINE_COMMAND_SNAPSHOT || kind == ACKLINE_COMMAND_LOOKUP ||
         kind == ACKLINE_COMMAND_EXECUTIONS;
}

class Codec {
 public:
  // Throws InvalidArgument, listing every name that does not bind.
  Codec(ep3::Schema schema, std::vector<std::string> exchange_accounts);
  ~Codec();

  // Empty unless the schema binds without a usable SearchExecutions.
  [[nodiscard]] const std::string& why_no_repair() const noexcept { return why_no_repair_; }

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
  struct Paging {
    std::string method;
    Field page_size, page_token, accounts, order_id, start_time, end_time, results, next_page_token;
  };
  struct OrderSearch {
    Paging paging;
    Choice state_filter;
    Field clord_id;
  };
  struct ExecutionSearch {
    Paging paging;
    Field eof;
  };

  static Terms bind_terms(ep3::Binder& binder, const sdk::MessageDescriptor& request);
  void bind_orders(ep3::Binder& binder);
  static Paging bind_paging(ep3::Binder& binder, const ep3::Binder::Method& method,
                            std::string_view results, const sdk::MessageDescriptor& result_type);
  void bind_order_search(ep3::Binder& binder);
  void bind_execution_search();
  static void put_terms(std::string& out, const Terms& terms, const ackline_command& command);
  void put_insert(std::string& out, const ackline_command& command) const;
  void put_paging(std::string& out, const Paging& paging, const ackline_command& command) const;
  void read_page(std::int32_t kind, std::string_view response, ackline_completion& completion,
                 std::vector<ackline_execution>& results);

  ep3::Schema schema_;
  std::vector<std::string> exchange_accounts_;
  std::unique_ptr<ep3::NativeReader> native_;
  Insert insert_;
  Replace replace_;
  Cancel cancel_;
  OrderSearch orders_;
  ExecutionSearch executions_;
  std::string why_no_repair_;
};

}  // namespace ackline::entry_ep3
