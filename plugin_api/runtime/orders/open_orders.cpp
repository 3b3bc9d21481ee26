#include "orders/open_orders.hpp"

#include <ackline/sdk/records.hpp>
#include <boost/multi_index/key.hpp>
#include <boost/multi_index/ranked_index.hpp>
#include <boost/multi_index_container.hpp>

#include "feeds/feed_progress.hpp"
#include "support/by_text.hpp"
#include "support/inline_id.hpp"
#include "support/sharded.hpp"

namespace ackline::runtime {
namespace {

bool awaits_answer(const ackline_chain_record& record) noexcept {
  for (const ackline_version& version : sdk::versions(record)) {
    if (version.status == ACKLINE_VERSION_IN_FLIGHT) return true;
  }
  return record.cancel_sent_unix_ns != 0;
}

}  // namespace

void OpenOrders::Facts::estimate_creation(const ackline_chain_record& record) {
  if (created_after_unix_ns != 0 || record.version_count == 0) return;
  const ackline_version& oldest = *record.versions;
  if (sdk::view(oldest.order_id) != sdk::view(record.chain_id)) return;
  const std::int64_t earlier_unix_ns = std::min(oldest.received_unix_ns, record.transact_unix_ns);
  created_after_unix_ns =
      std::max<std::int64_t>(earlier_unix_ns - FeedProgress::other_clock_slack_ns, 0);
}

struct OpenOrders::Table {
  struct Row {  // NOLINT(bugprone-exception-escape): as InlineId.
    [[nodiscard]] std::string_view chain_id() const noexcept { return id.view(); }

    InlineId id;
    std::uint32_t account;
    std::uint32_t symbol;
    std::int64_t received_unix_ns;
    mutable Facts facts;
  };
  template <auto... members>
  using Ranked = boost::multi_index::ranked_unique<
      boost::multi_index::key<members..., &Row::received_unix_ns, &Row::chain_id>>;
  using Rows = boost::multi_index_container<
      Row,
      boost::multi_index::indexed_by<Ranked<&Row::account>, Ranked<&Row::account, &Row::symbol>>>;

  // Names are numbered from 1, since numbers compare faster.
  std::uint32_t number(ackline_str name) {
    std::uint32_t& known = entry_of(names, sdk::view(name));
    if (known == 0) known = static_cast<std::uint32_t>(names.size());
    return known;
  }
  [[nodiscard]] std::uint32_t number_if_known(ackline_str name) const {
    const auto found = names.find(sdk::view(name));
    return found == names.end() ? 0 : found->second;
  }

  ByText<std::uint32_t> names;
  Rows rows;
  ShardedByText<Rows::iterator> by_id;
};

OpenOrders::OpenOrders() : table_(std::make_unique<Table>()) {}

OpenOrders::~OpenOrders() = default;

OpenOrders::Change OpenOrders::follow(const ackline_chain_record& record) {
  auto& rows = table_->rows;
  const auto* const known = table_->by_id.find(sdk::view(record.chain_id));
  const bool was_open = known != nullptr;
  auto row = was_open ? *known : rows.end();
  if (sdk::has_ended(record.state)) {
    if (was_open) drop(row->chain_id());
    return {nullptr, was_open};
  }
  if (was_open && row->facts.awaits_answer) --awaiting_count_;
  if (was_open && row->facts.missing) --missing_count_;
  const std::int64_t received_unix_ns =
      record.version_count == 0 ? 0 : sdk::standing_version(record).received_unix_ns;
  if (!was_open) {
    row = rows.insert({InlineId(sdk::view(record.chain_id)),
                       table_->number(record.account),
                       table_->number(record.symbol),
                       received_unix_ns,
                       {}})
              .first;
    table_->by_id.insert(row->chain_id(), row);
  } else if (row->received_unix_ns != received_unix_ns) {
    rows.modify(row, [&](Table::Row& moved) { moved.received_unix_ns = received_unix_ns; });
  }
  row->facts.missing = record.missing != 0;
  if (row->facts.missing) ++missing_count_;
  row->facts.awaits_answer = awaits_answer(record);
  if (row->facts.awaits_answer) ++awaiting_count_;
  return {&row->facts, was_open};
}

void OpenOrders::drop(std::string_view chain_id) {
  const auto* const known = table_->by_id.find(chain_id);
  if (known == nullptr) return;
  const auto row = *known;
  if (row->facts.awaits_answer) --awaiting_count_;
  if (row->facts.missing) --missing_count_;
  table_->by_id.erase(chain_id);
  table_->rows.erase(row);
}

OpenOrders::Facts* OpenOrders::find(std::string_view chain_id) const {
  const auto* const row = table_->by_id.find(chain_id);
  return row == nullptr ? nullptr : &(*row)->facts;
}

std::size_t OpenOrders::page(const ackline_open_orders_query& query,
                             const std::function<bool(std::string_view)>& visit) const {
  const auto page_of = [&](const auto& index, const auto& scope) {
    const auto [first, end] = index.equal_range_rank(scope);
    const std::size_t total = end - first;
    if (query.offset >= total) return total;
    std::size_t left = total - query.offset;
    if (query.limit != 0) left = std::min<std::size_t>(left, query.limit);
    const bool backwards = query.newest_first != 0;
    auto row = index.nth(backwards ? end - 1 - query.offset : first + query.offset);
    while (visit(row->chain_id()) && --left != 0) std::advance(row, backwards ? -1 : 1);
    return total;
  };
  const std::uint32_t account = table_->number_if_known(query.account);
  if (query.symbol.size == 0) return page_of(table_->rows.get<0>(), std::tuple(account));
  return page_of(table_->rows.get<1>(), std::tuple(account, table_->number_if_known(query.symbol)));
}

std::vector<std::string> OpenOrders::walk(Place& place, std::size_t most) const {
  const auto& index = table_->rows.get<0>();
  std::vector<std::string> chain_ids;
  for (auto row =
           index.upper_bound(std::tie(place.account, place.received_unix_ns, place.chain_id));
       row != index.end() && chain_ids.size() < most; ++row) {
    place = {row->account, row->received_unix_ns, chain_ids.emplace_back(row->chain_id())};
  }
  return chain_ids;
}

std::size_t OpenOrders::count(std::string_view account, std::string_view symbol) const {
  const ackline_open_orders_query query{sizeof query, 0, sdk::str(account), sdk::str(symbol), 0, 1};
  return page(query, [](std::string_view) { return false; });
}

std::size_t OpenOrders::count() const noexcept { return table_->rows.size(); }

}  // namespace ackline::runtime
