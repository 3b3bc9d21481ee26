// A simulator and a gateway on loopback, in a temporary folder. Its end leaves nothing behind.
#pragma once

#include "child_process.hpp"
#include "market.hpp"

#include <filesystem>
#include <functional>
#include <memory>

namespace ackline::rig {

struct StackOptions {
  std::filesystem::path bin_dir;  // Where ackline and ackline-sim are.
  std::vector<std::string> simulator_arguments{};
  std::function<void(boost::json::object&)> edit_config{};
};

class Stack {
 public:
  // Returns once the gateway is ready.
  explicit Stack(const StackOptions& options);

  [[nodiscard]] const Market& market() const noexcept { return market_; }
  // The line that the simulator printed.
  [[nodiscard]] const boost::json::object& ready() const noexcept { return ready_; }
  [[nodiscard]] const std::filesystem::path& directory() const noexcept { return folder_.path; }
  [[nodiscard]] const std::string& control_socket() const noexcept { return control_socket_; }
  [[nodiscard]] const std::string& url() const noexcept { return url_; }
  [[nodiscard]] const std::string& metrics_url() const noexcept { return metrics_url_; }

  [[nodiscard]] const ChildProcess& simulator() const noexcept { return simulator_; }
  ChildProcess& gateway() { return *gateway_; }
  // Kills the gateway if it still runs, and starts it on the same journal.
  void restart_gateway();
  // Returns once it is warm. With an edit, it runs on a changed copy of the gateway's config.
  void start_standby(const std::function<void(boost::json::object&)>& edit_config = {});
  // Waits until the standby takes orders. It is then the gateway.
  void await_takeover();

  // One operation of the simulator's control socket. Throws if it is refused.
  boost::json::object ask_simulator(const boost::json::object& request) const;
  // Appends the executions from cursor on, and returns the cursor after them.
  std::uint64_t read_executions(std::uint64_t cursor, std::vector<Report>& executions) const;
  [[nodiscard]] std::vector<std::string> open_order_ids() const;

 private:
  struct Folder {
    Folder();
    Folder(const Folder&) = delete;
    Folder& operator=(const Folder&) = delete;
    ~Folder();
    std::filesystem::path path;
  };

  [[nodiscard]] std::unique_ptr<ChildProcess> serve(const std::string& config_path,
                                                    bool stands_by) const;
  void await_gateway();
  std::uint64_t each_item(const std::string& list, boost::json::object request,
                          const std::function<void(const boost::json::object&)>& take) const;

  std::filesystem::path bin_dir_;
  Folder folder_;
  ChildProcess simulator_;
  boost::json::object ready_;
  Market market_;
  std::string config_path_;
  std::string url_;
  std::string metrics_url_;
  std::string control_socket_;
  std::string standby_config_path_;
  std::unique_ptr<ChildProcess> gateway_;
  std::unique_ptr<ChildProcess> standby_;
};

}  // namespace ackline::rig
