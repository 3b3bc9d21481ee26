// Orders and events in the client protocol's JSON.
#pragma once

#include "event_kind.hpp"
#include "query.hpp"
#include "settings.hpp"

#include <ackline/order.h>

namespace ackline::gateway {

// An event of a type that we do not know still restates its order.
[[nodiscard]] EventKind kind_of(const ackline_event& event) noexcept;

// Appends to out, for one account. Usable from any thread.
class Renderer {
 public:
  Renderer(const Settings& settings, const Account& account) noexcept
      : settings_(settings), account_(account) {}

  void order(std::string& out, const ackline_order& order) const;
  void status(std::string& out, const ackline_order& order) const;
  void fill(std::string& out, const ackline_event& event) const;
  void event(std::string& out, EventKind kind, const ackline_event& event) const;

  // The `j` event for a place that never reached the runtime. Its terms are the client's own,
  // since they may have no scaled form.
  void refused_place(std::string& out, const Request& place, std::string_view order_id,
                     std::int32_t reject_reason, std::string_view text,
                     std::int64_t now_unix_ns) const;

 private:
  const Settings& settings_;
  const Account& account_;
};

[[nodiscard]] std::string login_body(const Account& account, const SessionOptions& options);
[[nodiscard]] std::string heartbeat_event(std::int64_t now_unix_ns,
                                          std::optional<std::uint64_t> sequence = {});
// Adds "seq" to the event that ends the text.
void add_sequence(std::string& event, std::uint64_t sequence);
[[nodiscard]] std::string rfc3339(std::int64_t unix_ns);

// orders holds order objects with commas between them.
[[nodiscard]] std::string order_list(std::string_view orders, const std::optional<Page>& page,
                                     std::uint64_t total, std::string_view next_cursor = {});
[[nodiscard]] std::string fill_list(std::string_view fills, std::uint64_t limit,
                                    std::string_view next_cursor);

}  // namespace ackline::gateway
