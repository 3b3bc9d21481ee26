#include "control/selection_store.hpp"

#include <ackline/sdk/config.hpp>
#include <boost/json/serialize.hpp>

namespace ackline::runtime {
namespace {

constexpr std::array<std::string_view, 5> plugin_kinds{"feed", "chain", "entry", "policy",
                                                       "telemetry"};

// The first, with the second's choice for that kind.
Selection with_kind(Selection selection, std::string_view kind, const Selection& from) {
  if (kind == "feed")
    std::tie(selection.feeds, selection.shadow) = std::tie(from.feeds, from.shadow);
  if (kind == "chain") selection.chain = from.chain;
  if (kind == "entry") selection.entry = from.entry;
  if (kind == "policy") selection.policies = from.policies;
  if (kind == "telemetry") selection.telemetry = from.telemetry;
  return selection;
}

bool differ_in(std::string_view kind, const Selection& one, const Selection& other) {
  return with_kind(one, kind, other) != one;
}

template <class Holds>
std::string kinds_where(Holds holds) {
  std::string kinds;
  for (const std::string_view kind : plugin_kinds) {
    if (holds(kind)) kinds += sdk::cat(kinds.empty() ? "" : ", ", kind);
  }
  return kinds;
}

boost::json::object encode_selection(const Selection& selection) {
  const auto list = [](const auto& names) {
    return boost::json::array(names.begin(), names.end());
  };
  return {{"feed", list(selection.feeds)}, {"shadow", selection.shadow},
          {"chain", selection.chain},      {"telemetry", list(selection.telemetry)},
          {"entry", selection.entry},      {"policies", list(selection.policies)}};
}

Selection decode_selection(sdk::Config keys) {
  return {keys.texts("feed"),      keys.text("shadow"),    keys.text("chain"),
          keys.texts("telemetry"), keys.text("entry", ""), keys.texts("policies")};
}

sdk::Config stored_keys(const std::string& stored) {
  return {sdk::parse_object(stored, "the journal's selection of plugins"), "", ""};
}

}  // namespace

SelectionStore::SelectionStore(const Settings& settings, const sdk::Host& host, Journal* journal,
                               const std::string& stored)
    : host_(host), journal_(journal), configured_(settings.selection), chosen_(configured_) {
  if (stored.empty()) return;
  if (sdk::Config keys = stored_keys(stored); keys.has("configured")) {
    configured_ = decode_selection(keys.section("configured"));
    chosen_ = decode_selection(keys.section("chosen"));
    if (configure(settings.selection)) return;
  } else {
    restore_first_format(settings, stored);
  }
  if (from_journal() || !overruled_.empty())
    host_.log(overruled_.empty() ? ACKLINE_LOG_INFO : ACKLINE_LOG_WARN, detail());
}

// 0.1.0 kept only a hash of the whole config, which does not say what has changed.
void SelectionStore::restore_first_format(const Settings& settings, const std::string& stored) {
  Selection swapped = decode_selection(stored_keys(stored));
  for (const char* later_kind : {"entry", "policy"})
    swapped = with_kind(swapped, later_kind, configured_);
  if (stored_keys(stored).text("fingerprint") == settings.first_fingerprint) {
    chosen_ = swapped;
  } else {
    overruled_ = kinds_where([&](auto kind) { return differ_in(kind, swapped, configured_); });
  }
  save();
}

Selection SelectionStore::chosen_under(const Selection& configured) const {
  Selection chosen = chosen_;
  for (const std::string_view kind : plugin_kinds) {
    if (differ_in(kind, configured, configured_)) chosen = with_kind(chosen, kind, configured);
  }
  // No swap makes a host trade, or make calls, that its config says it does not.
  if (configured.entry.empty()) chosen.entry.clear();
  if (configured.chain.empty()) {
    chosen.chain.clear();
    chosen.policies.clear();
  }
  return chosen;
}

bool SelectionStore::configure(const Selection& configured) {
  if (configured == configured_) return false;
  const Selection chosen = chosen_under(configured);
  overruled_ = kinds_where([&](auto kind) {
    return differ_in(kind, chosen_, configured_) && differ_in(kind, chosen_, chosen);
  });
  configured_ = configured;
  chosen_ = chosen;
  save();
  host_.log(overruled_.empty() ? ACKLINE_LOG_INFO : ACKLINE_LOG_WARN, detail());
  return true;
}

void SelectionStore::choose(std::string_view kind, const Selection& running,
                            const Selection& configured) {
  chosen_ = with_kind(chosen_, kind, running);
  configured_ = with_kind(configured_, kind, configured);
  overruled_.clear();
  save();
}

void SelectionStore::save() {
  if (journal_ == nullptr) return;
  journal_->put_selection(boost::json::serialize(boost::json::object{
      {"configured", encode_selection(configured_)}, {"chosen", encode_selection(chosen_)}}));
}

std::string SelectionStore::detail() const {
  const std::string swapped =
      kinds_where([this](auto kind) { return differ_in(kind, chosen_, configured_); });
  std::string text = "the config names the plugins";
  if (!swapped.empty()) {
    text = sdk::cat("a swap chose the ", swapped,
                    journal_ != nullptr ? ", which stands until the config changes its own choice"
                                        : "; with no journal, a restart goes back to the config");
  }
  if (overruled_.empty()) return text;
  return sdk::cat(text, "; the config has changed since the swap of the ", overruled_,
                  ", so it wins there");
}

}  // namespace ackline::runtime
