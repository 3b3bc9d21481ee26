// `validate --capture`: has the simulator serve a capture, and checks what a feed delivers of it.
#pragma once

#include <boost/json/object.hpp>
#include <memory>

#include "../commands.hpp"
#include "child.hpp"
#include "harness.hpp"

namespace ackline::validate {

class CaptureChecks {
 public:
  // Starts the simulator, and completes the feed's settings with its addresses and the capture's
  // schema. Throws InvalidArgument for a bad capture, or settings with no place for an address.
  CaptureChecks(const cli::ValidateOptions& options, std::string_view feed_name,
                boost::json::object& settings, const std::string& base_dir);
  CaptureChecks(const CaptureChecks&) = delete;
  CaptureChecks& operator=(const CaptureChecks&) = delete;
  ~CaptureChecks();

  // Runs work on the plugin, in a child process.
  using Runner = std::function<Verdict(const std::function<std::string(const Subject&)>& work)>;
  using Reporter = std::function<void(std::string_view check, const Verdict&)>;
  // Returns the counts of what was checked.
  boost::json::object run(const Runner& in_child, const Reporter& report);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace ackline::validate
