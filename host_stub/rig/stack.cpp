// Starts the two programs, and reads the exchange's truth.
#include "stack.hpp"

#include "client.hpp"

#include <ackline/sdk/config.hpp>
#include <boost/json/serialize.hpp>

#include <fstream>

namespace ackline::rig {
namespace {

using boost::json::object;

std::vector<std::string> simulator_command(const StackOptions& options, const std::string& folder) {
  std::vector<std::string> command = options.simulator_arguments;
  command.insert(command.begin(), {options.bin_dir / "ackline-sim", "--dir", folder});
  return command;
}

object read_config(const std::string& path) {
  return sdk::parse_object(sdk::read_file(path), path);
}

void copy_config(const std::string& from, const std::string& to,
                 const std::function<void(object&)>& edit) {
  object config = read_config(from);
  edit(config);
  if (!(std::ofstream(to) << boost::json::serialize(config) << std::flush))
    sdk::fail(ACKLINE_INTERNAL, "cannot write ", to);
}

}  // namespace

Stack::Folder::Folder() {
  std::string name = std::filesystem::temp_directory_path() / "ackline-XXXXXX";
  if (mkdtemp(name.data()) == nullptr) {
    throw std::system_error(errno, std::generic_category(), "cannot make " + name);
  }
  path = name;
}

Stack::Folder::~Folder() {
  std::error_code ignored;
  std::filesystem::remove_all(path, ignored);
}

Stack::Stack(const StackOptions& options)
    : bin_dir_(options.bin_dir),
      simulator_(simulator_command(options, directory()), directory() / "simulator.log"),
      ready_(sdk::parse_object(simulator_.read_line(), "the simulator's ready line")),
      market_(Market::read(ready_)),
      config_path_(text_at(ready_, "config")) {
  if (options.edit_config) copy_config(config_path_, config_path_, options.edit_config);
  restart_gateway();
}

std::unique_ptr<ChildProcess> Stack::serve(const std::string& config_path, bool stands_by) const {
  std::vector<std::string> command{bin_dir_ / "ackline", "serve", "--config", config_path};
  if (stands_by) command.emplace_back("--standby");
  return std::make_unique<ChildProcess>(std::move(command), directory() / "gateway.log");
}

void Stack::await_gateway() {
  const object ready = sdk::parse_object(gateway_->read_line(), "the gateway's ready line");
  url_ = text_at(ready, "url");
  metrics_url_ = text_at(ready, "metrics");
  control_socket_ = directory() / text_at(read_config(config_path_), "control_socket");
}

void Stack::restart_gateway() {
  gateway_.reset();
  gateway_ = serve(config_path_, false);
  await_gateway();
}

void Stack::start_standby(const std::function<void(object&)>& edit_config) {
  standby_config_path_ = config_path_;
  if (edit_config) {
    standby_config_path_ += ".standby";
    copy_config(config_path_, standby_config_path_, edit_config);
  }
  standby_ = serve(standby_config_path_, true);
  if (!sdk::parse_object(standby_->read_line(), "the standby's line").contains("standby"))
    sdk::fail(ACKLINE_INTERNAL, "the standby found no active side");
}

void Stack::await_takeover() {
  std::swap(gateway_, standby_);  // The old one may still be on its way out.
  config_path_ = standby_config_path_;
  await_gateway();
}

object Stack::ask_simulator(const object& request) const {
  object reply = sdk::parse_object(
      ask_line(directory() / "sim.sock", boost::json::serialize(request)), "the simulator's reply");
  if (!reply.at("ok").as_bool()) {
    sdk::fail(ACKLINE_INTERNAL, "the simulator refused a request: ", text_at(reply, "error"));
  }
  return reply;
}

std::uint64_t Stack::each_item(const std::string& list, object request,
                               const std::function<void(const object&)>& take) const {
  request["op"] = list;
  for (;;) {
    throw_if_interrupted();
    const object page = ask_simulator(request);
    if (page.contains("forgotten") && number_at(page, "forgotten") != 0) {
      sdk::fail(ACKLINE_OUT_OF_RANGE, "the simulator has forgotten reports; raise its --history");
    }
    for (const auto& item : page.at(list).as_array()) take(item.as_object());
    if (!page.at("more").as_bool()) return page.at("cursor").to_number<std::uint64_t>();
    request["cursor"] = page.at("cursor");
  }
}

std::uint64_t Stack::read_executions(std::uint64_t cursor, std::vector<Report>& executions) const {
  return each_item("reports", {{"cursor", cursor}}, [&](const object& report) {
    if (auto execution = market_.execution(report)) executions.push_back(std::move(*execution));
  });
}

std::vector<std::string> Stack::open_order_ids() const {
  boost::json::array accounts;
  for (const Account& account : market_.accounts) accounts.emplace_back(account.exchange_account);
  std::vector<std::string> ids;
  each_item("orders", {{"open", true}, {"accounts", accounts}},
            [&](const object& order) { ids.push_back(text_at(order, "clord_id")); });
  return ids;
}

}  // namespace ackline::rig
