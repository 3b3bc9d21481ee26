// The config on the operator's disk, and the edits that are made to it.
#pragma once

#include <boost/json/object.hpp>
#include <set>

#include "order_entry.hpp"

namespace ackline::simulation {

// What a config lets through.
struct Permissions {
  explicit Permissions(const boost::json::object& config);

  std::set<std::string> accounts;
  std::set<std::string> symbols;
  std::int64_t max_qty_scaled = INT64_MAX;
};

class ConfigFile {
 public:
  ConfigFile(Timeline& timeline, const std::string& text);

  // Changes a few things. Now and then it also spoils the file, until the next edit.
  void edit();
  // Mends the file, and has it list every account.
  void list_every_account();
  void mend() { spoiled_.reset(); }

  // The last sound version.
  [[nodiscard]] boost::json::object& keys() { return keys_; }
  [[nodiscard]] bool is_spoiled() const { return spoiled_.has_value(); }
  [[nodiscard]] std::string text() const;

 private:
  void edit_one();
  void spoil();
  boost::json::array some_of(const std::vector<std::string>& names);

  Timeline& timeline_;
  boost::json::object keys_;
  std::optional<std::string> spoiled_;
};

}  // namespace ackline::simulation
