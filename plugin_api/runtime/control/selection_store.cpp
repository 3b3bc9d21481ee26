#include "control/selection_store.hpp"

#include <ackline/sdk/config.hpp>
#include <boost/json/serialize.hpp>

namespace ackline::runtime {
namespace {

std::string encode_selection(const Selection& selection, const Settings& settings) {
  using boost::json::array;
  return boost::json::serialize(boost::json::object{
      {"fingerprint", settings.fingerprint},
      {"feed", array(selection.feeds.begin(), selection.feeds.end())},
      {"shadow", selection.shadow},
      {"chain", selection.chain},
      {"telemetry", array(selection.telemetry.begin(), selection.telemetry.end())},
      {"entry", selection.entry},
      {"configured_entry", settings.selection.entry}});
}

// Empty if it was made under another config or environment.
std::optional<Selection> decode_selection(std::string_view json, const Settings& settings) {
  sdk::Config stored(sdk::parse_object(json, "the journal's selection of plugins"), "", "");
  if (stored.text("fingerprint") != settings.fingerprint) return std::nullopt;
  // The fingerprint leaves order entry out, so its choice is compared here.
  const std::string& configured = settings.selection.entry;
  const bool same_choice = stored.text("configured_entry", "") == configured;
  return Selection{stored.texts("feed"), stored.text("shadow"), stored.text("chain"),
                   stored.texts("telemetry"), same_choice ? stored.text("entry", "") : configured};
}

}  // namespace

SelectionStore::SelectionStore(const Settings& settings, Journal* journal,
                               const std::string& stored)
    : settings_(settings), journal_(journal), at_start_(settings.selection) {
  if (journal == nullptr || stored.empty()) return;
  const std::optional<Selection> swapped = decode_selection(stored, settings);
  // Either way the journal is written, or an old swap would come back with the old config.
  if (!swapped) {
    detail_ = "the config or the environment has changed since the last swap, so it wins";
    journal->put_selection({});
    return;
  }
  at_start_ = *swapped;
  journal->put_selection(encode_selection(at_start_, settings));
  from_journal_ = at_start_ != settings.selection;
  if (from_journal_) detail_ = "a swap outlasted the restart, as the config has not changed";
}

Steps SelectionStore::save(Selection running) {
  from_journal_ = journal_ != nullptr && running != settings_.selection;
  if (running == settings_.selection) {
    detail_ = as_configured;
  } else if (journal_ != nullptr) {
    detail_ = "a swap has changed the plugins, and outlasts a restart unless the config changes";
  } else {
    detail_ = "a swap has changed the plugins; with no journal, a restart goes back to the config";
  }
  if (journal_ == nullptr) co_return;
  journal_->put_selection(encode_selection(running, settings_));
  const Journal::Ticket ticket = journal_->expedite();
  while (!journal_->committed(ticket) && journal_->healthy()) co_await next_poll;
}

}  // namespace ackline::runtime
