// Starts gRPC, opens its channels and takes over its log.
#include "grpc_client/channel.hpp"

#include <grpc/grpc.h>
#include <grpc/support/log.h>
#include <grpcpp/client_context.h>
#include <grpcpp/create_channel.h>
#include <grpcpp/security/credentials.h>

#include <mutex>
#include <vector>

#ifdef ACKLINE_OWN_ABSEIL
#include <absl/log/globals.h>
#include <absl/log/initialize.h>
#include <absl/log/log_sink.h>
#include <absl/log/log_sink_registry.h>
#endif

namespace ackline::grpc_client {
namespace {

// gRPC has one log for the module, and during a swap the module has two instances.
struct LogHosts {
  std::mutex mutex;
  std::vector<const sdk::Host*> hosts;  // The newest gets the lines.
};

LogHosts& log_hosts() {
  static LogHosts& hosts = *new LogHosts;  // gRPC's threads outlive static destructors.
  return hosts;
}

[[maybe_unused]] void forward(std::int32_t level, std::string_view line) {
  sdk::guard(nullptr, [&] {
    LogHosts& log = log_hosts();
    const std::lock_guard lock(log.mutex);
    if (!log.hosts.empty()) log.hosts.back()->log(level, "gRPC: ", line);
  });
}

#ifdef ACKLINE_OWN_ABSEIL
struct Sink final : absl::LogSink {
  void Send(const absl::LogEntry& entry) override {
    forward(entry.log_severity() == absl::LogSeverity::kInfo ? ACKLINE_LOG_INFO : ACKLINE_LOG_WARN,
            entry.text_message());
  }
};

// The modules share one Abseil, which aborts if it is initialized twice. This runs as a module is
// loaded, and the dynamic linker loads one at a time.
[[gnu::constructor]] void take_log_from_stderr() {
  if (absl::StderrThreshold() == absl::LogSeverityAtLeast::kFatal) return;
  absl::InitializeLog();
  absl::SetStderrThreshold(absl::LogSeverityAtLeast::kFatal);
}
#endif

void capture_log() {
#if defined(ACKLINE_GRPC_HAS_LOG_FUNCTION)
  gpr_set_log_function([](gpr_log_func_args* entry) { forward(ACKLINE_LOG_WARN, entry->message); });
#elif defined(ACKLINE_OWN_ABSEIL)
  absl::AddLogSink(new Sink);
#endif
}

}  // namespace

void initialize() {
  static std::once_flag once;
  std::call_once(once, [] {
    capture_log();
    grpc_init();
  });
}

std::shared_ptr<grpc::Channel> open_channel(const std::string& target,
                                            const std::optional<Tls>& tls, int ping_ms,
                                            grpc::ChannelArguments& arguments) {
  arguments.SetInt(GRPC_ARG_KEEPALIVE_TIME_MS, ping_ms);
  arguments.SetInt(GRPC_ARG_KEEPALIVE_TIMEOUT_MS, 20'000);
  arguments.SetInt(GRPC_ARG_HTTP2_MAX_PINGS_WITHOUT_DATA, 0);  // Otherwise pings stop after two.
  arguments.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);
  arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  arguments.SetInt(GRPC_ARG_ENABLE_CHANNELZ, 0);  // Nothing can read this copy's counters.
  if (!tls) return grpc::CreateCustomChannel(target, grpc::InsecureChannelCredentials(), arguments);
  if (!tls->server_name.empty()) arguments.SetSslTargetNameOverride(tls->server_name);
  return grpc::CreateCustomChannel(
      target, grpc::SslCredentials({tls->ca_pem, tls->key_pem, tls->cert_pem}), arguments);
}

void add_metadata(grpc::ClientContext& context, const std::string& token, bool bearer,
                  const std::string& participant_id) {
  if (!token.empty()) context.AddMetadata("authorization", (bearer ? "Bearer " : "") + token);
  if (!participant_id.empty()) context.AddMetadata("x-participant-id", participant_id);
}

LogForwarder::LogForwarder(const sdk::Host& host) : host_(host) {
  const std::lock_guard lock(log_hosts().mutex);
  log_hosts().hosts.push_back(&host_);
}

LogForwarder::~LogForwarder() {
  const std::lock_guard lock(log_hosts().mutex);
  std::erase(log_hosts().hosts, &host_);
}

}  // namespace ackline::grpc_client
