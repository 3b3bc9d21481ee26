#include "journal/contents.hpp"

#include <protozero/pbf_reader.hpp>
#include <protozero/pbf_writer.hpp>
#include <unordered_set>

#include "journal/codec.hpp"

namespace ackline::runtime {
namespace {

constexpr protozero::pbf_tag_type changed_id_tag = 1;
constexpr const char* confirmed_sql = "(SELECT value FROM settings WHERE name = 'confirmed')";

void add_chain(std::string_view bytes, std::vector<std::string>& chains) {
  const DecodedChain intact(bytes);
  chains.emplace_back(bytes);
}

std::vector<std::string> every_chain(const Database& database) {
  std::vector<std::string> chains;
  // One query would sort every open chain for nothing.
  for (const char* which : {"NOT NULL ORDER BY closed", "NULL"}) {
    for (Statement rows(database, sdk::cat("SELECT record FROM chains WHERE closed IS ", which));
         rows.step();) {
      add_chain(rows.bytes(0), chains);
    }
  }
  return chains;
}

// Empty if they are not all known.
std::optional<std::vector<std::string>> chains_changed(const Database& database, std::int64_t after,
                                                       std::int64_t latest) try {
  std::vector<std::string> ids;
  Statement rows(database, "SELECT revision, chain_ids FROM chain_changes WHERE revision > ?");
  for (rows.bind(after); rows.step() && rows.integer(0) == after + 1; ++after) {
    const std::string_view bytes = rows.bytes(1);
    for (protozero::pbf_reader reader(bytes.data(), bytes.size());
         reader.next(changed_id_tag, protozero::pbf_wire_type::length_delimited);) {
      ids.push_back(reader.get_string());
    }
  }
  if (after != latest) return std::nullopt;

  std::vector<std::string> chains;
  std::unordered_set<std::string_view> later;
  Statement row(database, "SELECT record FROM chains WHERE chain_id = ?");
  for (auto id = ids.rbegin(); id != ids.rend(); ++id) {
    if (!later.insert(*id).second) continue;
    for (row.bind(*id); row.step();) add_chain(row.bytes(0), chains);
    if (chains.size() != later.size()) return std::nullopt;  // It has ended, and been dropped.
  }
  std::ranges::reverse(chains);
  return chains;
} catch (const protozero::exception&) {
  return std::nullopt;
}

std::uint64_t number_from(const Database& database, const std::string& sql) {
  return static_cast<std::uint64_t>(Statement(database, sql).scalar());
}

}  // namespace

std::string read_setting(const Database& database, std::string_view name) {
  std::string value;
  Statement row(database, "SELECT value FROM settings WHERE name = ?");
  for (row.bind(name); row.step();) value = row.bytes(0);
  return value;
}

std::uint64_t last_stored_sequence(const Database& database) {
  return std::max(number_from(database, "SELECT max(sequence) FROM order_log"),
                  number_from(database, "SELECT max(sequence) FROM notes"));
}

JournalContents read_small_tables(const Database& database) {
  JournalContents contents;
  contents.point = {Statement(database, "SELECT max(revision) FROM chain_changes").scalar(),
                    {read_setting(database, "selection"), read_setting(database, "roster"),
                     read_setting(database, "reloaded")}};
  contents.halts = read_setting(database, "halts");
  contents.replica_mark = read_setting(database, "replica");
  if (const std::string owed = read_setting(database, "owed"); !owed.empty())
    contents.recovery_state = decode_recovery_state(owed);
  for (Statement rows(database, "SELECT token FROM tokens WHERE name = 'cursor'"); rows.step();) {
    contents.cursor = encode(decode_cursor(rows.bytes(0)));
  }
  for (Statement rows(database, "SELECT feed, code, message, records_file FROM latches");
       rows.step();) {
    contents.latches[std::string(rows.bytes(0))] = {static_cast<ackline_status>(rows.integer(1)),
                                                    std::string(rows.bytes(2)),
                                                    std::string(rows.bytes(3))};
  }
  for (Statement rows(database, "SELECT account, symbol, through_serial FROM cancel_alls");
       rows.step();) {
    contents.cancel_alls[{std::string(rows.bytes(0)), std::string(rows.bytes(1))}] =
        static_cast<std::uint64_t>(rows.integer(2));
  }
  const std::uint64_t last_event = number_from(database, "SELECT max(sequence) FROM order_log");
  contents.last_sequence =
      std::max(last_event, number_from(database, sdk::cat("SELECT ", confirmed_sql)));
  contents.last_control_id = number_from(database, "SELECT max(id) FROM control_log");
  contents.has_chains = number_from(database, "SELECT 1 FROM chains LIMIT 1") != 0;
  contents.has_events = last_event != 0;
  contents.has_dropped_chains =
      number_from(database, "SELECT max(closed) FROM chains WHERE closed IS NOT NULL") >
      kept_closed_chains;
  return contents;
}

JournalContents read_contents(const Database& database, const std::optional<ReadPoint>& since) {
  JournalContents contents = read_small_tables(database);
  std::optional<std::vector<std::string>> changed;
  if (since && since->setup == contents.point.setup)
    changed = chains_changed(database, since->revision, contents.point.revision);
  contents.is_whole = !changed;
  contents.chains = changed ? std::move(*changed) : every_chain(database);
  return contents;
}

std::vector<std::string> read_unconfirmed_events(const Database& database) {
  std::vector<std::string> events;
  for (Statement rows(database,
                      sdk::cat("SELECT event FROM order_log WHERE sequence > ", confirmed_sql));
       rows.step();) {
    const DecodedEvent intact(rows.bytes(0));
    events.emplace_back(rows.bytes(0));
  }
  return events;
}

std::string encode_chain_ids(const std::vector<JournalChanges::Chain>& chains) {
  std::string bytes;
  protozero::pbf_writer writer(bytes);
  for (const JournalChanges::Chain& chain : chains) writer.add_bytes(changed_id_tag, chain.id);
  return bytes;
}

}  // namespace ackline::runtime
