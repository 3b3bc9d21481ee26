// Puts a C++ class behind ackline_feed_api. Its methods follow feed.h, and throw Error to fail:
//
//   static constexpr std::uint32_t flags;
//   Feed(Config&, const Host&);                     the destructor stops it
//   void start(std::string_view token);
//   void stop();
//   ackline_batch poll(std::int64_t now_monotonic_ns);
//   std::string token();
//   ackline_feed_health health(std::int64_t now_monotonic_ns);
//   void request_barrier(std::uint64_t barrier);
//   ackline_feed_schema schema();
//   std::string failed_records();
//
// A feed that knows its place on the exchange's bus may also have:
//
//   std::vector<std::int64_t> bus_offsets(std::string_view token);
//   std::string token_at(std::span<const std::int64_t> offsets);
//
// And one whose start is slow:
//
//   void prepare(std::string_view token);
#pragma once

#include <ackline/feed.h>
#include <ackline/sdk/plugin.hpp>

#include <span>

namespace ackline::sdk {
namespace detail {

template <class Feed>
constexpr decltype(ackline_feed_api::bus_offsets) bus_offsets_of() {
  if constexpr (requires { &Feed::bus_offsets; }) {
    return [](ackline_feed* feed, ackline_str token, std::int64_t* out, std::size_t capacity) {
      std::size_t count = 0;
      guard(nullptr, [&] {
        const auto offsets = self<Feed>(feed).bus_offsets(view(token));
        if (offsets.size() <= capacity) std::ranges::copy(offsets, out);
        count = offsets.size();
      });
      return count;
    };
  }
  return nullptr;
}

template <class Feed>
constexpr decltype(ackline_feed_api::prepare) prepare_of() {
  if constexpr (requires { &Feed::prepare; }) {
    return [](ackline_feed* feed, ackline_str token) {
      guard(nullptr, [&] { self<Feed>(feed).prepare(view(token)); });
    };
  }
  return nullptr;
}

template <class Feed>
constexpr decltype(ackline_feed_api::token_at) token_at_of() {
  if constexpr (requires { &Feed::token_at; }) {
    return [](ackline_feed* feed, const std::int64_t* at, std::size_t count, ackline_writer token) {
      guard(nullptr, [&] { write(token, self<Feed>(feed).token_at(std::span(at, count))); });
    };
  }
  return nullptr;
}

}  // namespace detail

template <class Feed>
inline constexpr ackline_feed_api feed_api{
    .struct_size = sizeof(ackline_feed_api),
    .flags = Feed::flags,
    .create =
        [](ackline_str config, const ackline_host* host, ackline_feed** feed,
           ackline_error* error) {
          return guard(error, [&] { detail::create<Feed>(config, host, feed); });
        },
    .destroy = detail::destroy<Feed, ackline_feed>,
    .start =
        [](ackline_feed* feed, ackline_str token, ackline_error* error) {
          return guard(error, [&] { detail::self<Feed>(feed).start(view(token)); });
        },
    .stop = [](ackline_feed* feed) { guard(nullptr, [&] { detail::self<Feed>(feed).stop(); }); },
    .poll =
        [](ackline_feed* feed, std::int64_t now_ns, ackline_batch* batch, ackline_error* error) {
          return guard(error, [&] {
            ackline_batch& out = whole(batch, "ackline_batch");  // Before a batch is taken.
            fill(out, detail::self<Feed>(feed).poll(now_ns));
          });
        },
    .token =
        [](ackline_feed* feed, ackline_writer token) {
          guard(nullptr, [&] { write(token, detail::self<Feed>(feed).token()); });
        },
    .health =
        [](ackline_feed* feed, std::int64_t now_ns, ackline_feed_health* health) {
          return guard(nullptr, [&] {
            fill(whole(health, "ackline_feed_health"), detail::self<Feed>(feed).health(now_ns));
          });
        },
    .request_barrier =
        [](ackline_feed* feed, std::uint64_t barrier) {
          guard(nullptr, [&] { detail::self<Feed>(feed).request_barrier(barrier); });
        },
    .schema =
        [](ackline_feed* feed, ackline_feed_schema* schema) {
          return guard(nullptr, [&] {
            fill(whole(schema, "ackline_feed_schema"), detail::self<Feed>(feed).schema());
          });
        },
    .failed_records =
        [](ackline_feed* feed, ackline_writer lines) {
          guard(nullptr, [&] { write(lines, detail::self<Feed>(feed).failed_records()); });
        },
    .bus_offsets = detail::bus_offsets_of<Feed>(),
    .token_at = detail::token_at_of<Feed>(),
    .prepare = detail::prepare_of<Feed>(),
};

}  // namespace ackline::sdk
