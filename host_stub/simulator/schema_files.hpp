// The files that --schema and --mapping name.
#pragma once

#include <ackline/sdk/config.hpp>
#include <filesystem>
#include <iostream>

#include "simulator/dialect.hpp"

namespace ackline::sim {

struct SchemaFiles {
  std::string descriptor_set{};  // Empty for the stand-in.
  std::string mapping{};

  // Says on stderr what it will leave out.
  [[nodiscard]] std::unique_ptr<Dialect> load() const {
    if (descriptor_set.empty()) return std::make_unique<Dialect>();
    auto dialect = std::make_unique<Dialect>(sdk::read_file(descriptor_set),
                                             mapping.empty() ? "{}" : sdk::read_file(mapping));
    for (const std::string& warning : dialect->warnings()) {
      std::cerr << "ackline-sim: warning: " << warning << '\n';
    }
    return dialect;
  }

  // The "schema" key of a config, wherever that is read from. Empty for the stand-in.
  [[nodiscard]] boost::json::object config_key() const {
    boost::json::object key;
    if (descriptor_set.empty()) return key;
    key["descriptor_set"] = std::filesystem::absolute(descriptor_set).string();
    if (!mapping.empty()) key["mapping"] = std::filesystem::absolute(mapping).string();
    return key;
  }
};

}  // namespace ackline::sim
