// Works out the operations that take the running plugins to those that a config asks for.
#pragma once

#include "control/operation.hpp"

namespace ackline::runtime {

class PluginPlan {
 public:
  // Blocks.
  PluginPlan(const Loader& loader, Selection goal);

  // For all but the policies, which change with the settings. Order entry is first, as new accounts
  // wait for it, and the feeds are last, as they can take long.
  [[nodiscard]] std::vector<Operation> operations(const Parts& parts) const;
  // Whether an instance has the config, and had the files, that a new one would get.
  [[nodiscard]] bool is_fresh(const Module& module) const;

 private:
  void plan_exporters(const Exporters& exporters, std::vector<Operation>& plan) const;
  void plan_feeds(const FeedSet& feeds, std::vector<Operation>& plan) const;
  [[nodiscard]] std::string first_feed(const FeedSet& feeds) const;

  Selection goal_;
  std::map<std::pair<std::int32_t, std::string>, std::string> fingerprints_;  // By kind and name.
};

}  // namespace ackline::runtime
