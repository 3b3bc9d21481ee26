#include "journal/replica/manifest.hpp"

#include <ackline/sdk/config.hpp>
#include <boost/json/serialize.hpp>

namespace ackline::runtime {
namespace {

std::uint64_t stored_number(sdk::Config& keys, std::string_view key) {
  return keys.count(key, 0, 0, INT64_MAX);
}

// Its errors would otherwise blame the user's config.
template <class Read>
auto read_stored(std::string_view json, std::string_view what, Read read) try {
  sdk::Config keys = sdk::Config::parse(json.empty() ? "{}" : json, "");
  return read(keys);
} catch (const sdk::Error& error) {
  if (error.code() != ACKLINE_INVALID_ARGUMENT) throw;
  sdk::fail(ACKLINE_DATA_LOSS, what, " is damaged: ", error.what());
}

}  // namespace

std::string Manifest::encode() const {
  using boost::json::object;
  boost::json::array epochs;
  for (const Fork& fork : forks)
    epochs.push_back(object{{"epoch", fork.epoch}, {"sequence", fork.sequence}});
  return boost::json::serialize(
      object{{"format", format},
             {"deployment", deployment},
             {"holder", holder},
             {"claim", claim},
             {"lease_ms", lease_ms},
             {"released", released},
             {"accounts", boost::json::array(accounts.begin(), accounts.end())},
             {"base", base},
             {"snapshot", object{{"first_revision", snapshot.first_revision},
                                 {"last_revision", snapshot.last_revision},
                                 {"bytes", snapshot.bytes},
                                 {"floor_sequence", snapshot.floor_sequence},
                                 {"has_dropped_chains", snapshot.has_dropped_chains}}},
             {"kept_from_revision", kept_from_revision},
             {"logged_bytes", logged_bytes},
             {"forks", epochs}});
}

Manifest Manifest::decode(std::string_view json, std::int64_t latest_format) {
  return read_stored(json, "the replica's manifest", [latest_format](sdk::Config& keys) {
    Manifest manifest;
    manifest.format = keys.integer("format", 0, 0, INT64_MAX);
    if (manifest.format > latest_format) {
      sdk::fail(ACKLINE_FAILED_PRECONDITION, "a newer Ackline wrote the replica, in format ",
                manifest.format, ", and this release reads up to ", latest_format);
    }
    manifest.deployment = stored_number(keys, "deployment");
    manifest.holder = keys.text("holder", "");
    manifest.claim = stored_number(keys, "claim");
    manifest.lease_ms = keys.integer("lease_ms", 0, 0, INT32_MAX);
    manifest.released = keys.flag("released", false);
    for (std::string& account : keys.texts("accounts"))
      manifest.accounts.insert(std::move(account));
    manifest.base = stored_number(keys, "base");
    sdk::Config latest = keys.section("snapshot");
    manifest.snapshot = {stored_number(latest, "first_revision"),
                         stored_number(latest, "last_revision"), stored_number(latest, "bytes"),
                         stored_number(latest, "floor_sequence"),
                         latest.flag("has_dropped_chains", false)};
    manifest.kept_from_revision = stored_number(keys, "kept_from_revision");
    manifest.logged_bytes = stored_number(keys, "logged_bytes");
    for (sdk::Config& fork : keys.sections("forks"))
      manifest.forks.push_back({stored_number(fork, "epoch"), stored_number(fork, "sequence")});
    return manifest;
  });
}

std::uint64_t Manifest::agreed_with(std::uint64_t epoch) const noexcept {
  std::uint64_t sequence = INT64_MAX;
  for (const Fork& fork : forks) {
    if (fork.epoch > epoch) sequence = std::min(sequence, fork.sequence);
  }
  return sequence;
}

std::string ReplicaMark::encode() const {
  return boost::json::serialize(boost::json::object{{"name", name},
                                                    {"deployment", deployment},
                                                    {"epoch", epoch},
                                                    {"base", base},
                                                    {"revision", revision}});
}

ReplicaMark ReplicaMark::decode(std::string_view json) {
  return read_stored(json, "the journal's setting `replica`", [](sdk::Config& keys) {
    return ReplicaMark{keys.text("name", ""), stored_number(keys, "deployment"),
                       stored_number(keys, "epoch"), stored_number(keys, "base"),
                       stored_number(keys, "revision")};
  });
}

}  // namespace ackline::runtime
