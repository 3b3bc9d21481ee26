#include "orders/open_orders.hpp"

#include <ackline/sdk/records.hpp>
#include <boost/multi_index/hashed_index.hpp>
#include <boost/multi_index/key.hpp>
#include <boost/multi_index/ranked_index.hpp>
#include <boost/multi_index_container.hpp>

#include "support/by_text.hpp"

namespace ackline::runtime {

struct OpenOrders::Table {
  struct Row {
    std::string chain_id;
    std::uint32_t account;
    std::uint32_t symbol;
    std::int64_t received_unix_ns;
    mutable Facts facts;
  };
  template <auto... members>
  using Ranked = boost::multi_index::ranked_unique<
      boost::multi_index::key<members..., &Row::received_unix_ns, &Row::chain_id>>;
  using ById = boost::multi_index::hashed_unique<boost::multi_index::key<&Row::chain_id>, TextHash,
                                                 std::equal_to<>>;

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
  boost::multi_index_container<Row,
                               boost::multi_index::indexed_by<ById, Ranked<&Row::account>,
                                                              Ranked<&Row::account, &Row::symbol>>>
      rows;
};

OpenOrders::OpenOrders() : table_(std::make_unique<Table>()) {}

OpenOrders::~OpenOrders() = default;

OpenOrders::Change OpenOrders::follow(const ackline_chain_record& record) {
  auto& rows = table_->rows;
  auto row = rows.find(sdk::view(record.chain_id));
  const bool was_open = row != rows.end();
  if (was_open && row->facts.missing) --missing_count_;
  if (sdk::has_ended(record.state)) {
    if (was_open) rows.erase(row);
    return {nullptr, was_open};
  }
  const std::int64_t received_unix_ns =
      record.version_count == 0 ? 0 : sdk::standing_version(record).received_unix_ns;
  if (!was_open) {
    row = rows.insert({std::string(sdk::view(record.chain_id)),
                       table_->number(record.account),
                       table_->number(record.symbol),
                       received_unix_ns,
                       {}})
              .first;
  } else if (row->received_unix_ns != received_unix_ns) {
    rows.modify(row, [&](Table::Row& moved) { moved.received_unix_ns = received_unix_ns; });
  }
  row->facts.missing = record.missing != 0;
  if (row->facts.missing) ++missing_count_;
  return {&row->facts, was_open};
}

OpenOrders::Facts* OpenOrders::find(std::string_view chain_id) const {
  const auto row = table_->rows.find(chain_id);
  return row == table_->rows.end() ? nullptr : &row->facts;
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
    while (visit(row->chain_id) && --left != 0) std::advance(row, backwards ? -1 : 1);
    return total;
  };
  const std::uint32_t account = table_->number_if_known(query.account);
  if (query.symbol.size == 0) return page_of(table_->rows.get<1>(), std::tuple(account));
  return page_of(table_->rows.get<2>(), std::tuple(account, table_->number_if_known(query.symbol)));
}

std::vector<std::string> OpenOrders::walk(Place& place, std::size_t most) const {
  const auto& index = table_->rows.get<1>();
  std::vector<std::string> chain_ids;
  for (auto row =
           index.upper_bound(std::tie(place.account, place.received_unix_ns, place.chain_id));
       row != index.end() && chain_ids.size() < most; ++row) {
    chain_ids.push_back(row->chain_id);
    place = {row->account, row->received_unix_ns, row->chain_id};
  }
  return chain_ids;
}

std::size_t OpenOrders::count() const noexcept { return table_->rows.size(); }

}  // namespace ackline::runtime
