// Puts the serving simulator's parts together, in the order in which they depend on each other.
#include "simulator/serve.hpp"

#include <ackline/sdk/clock.hpp>

#include <fcntl.h>
#include <malloc.h>
#include <sys/file.h>

#include <ackline/sdk/config.hpp>
#include <iostream>

#include "simulator/control.hpp"
#include "simulator/control_socket.hpp"
#include "simulator/files.hpp"
#include "simulator/gateway_config.hpp"
#include "simulator/loopback.hpp"
#include "simulator/market.hpp"
#include "simulator/signals.hpp"

namespace ackline::sim {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;

TlsIdentity read_tls(const ServeOptions& options) {
  if (options.certificate_path.empty()) return {};
  TlsIdentity tls{sdk::read_file(options.certificate_path), sdk::read_file(options.key_path)};
  if (tls.certificate.empty()) throw std::invalid_argument(options.certificate_path + " is empty");
  return tls;
}

// The producer's first record waits for a connection and a producer id. No order should.
void warm_up(Publisher& publisher) {
  publisher.publish({Message{.notices = {Notice{.account = "firms/sim"}}}});
  if (!publisher.flush(60s)) throw std::runtime_error("the broker does not accept records");
}

void announce(const ServeOptions& options, const fs::path& directory, Endpoints endpoints) {
  if (!options.certificate_path.empty()) {
    endpoints.certificate_path = fs::absolute(options.certificate_path);
  }
  if (!options.token.empty()) {
    endpoints.token_path = directory / "token";
    endpoints.token_scheme = options.token_scheme;
    write_file(endpoints.token_path, options.token + '\n');
  }
  endpoints.searches_per_minute = options.searches_per_minute;
  const fs::path config = directory / "ackline.json";
  write_file(config, gateway_config(endpoints));
  if (options.writes_host_config) write_file(directory / "host.json", host_config(endpoints));
  std::cerr << "ackline-sim: a simulated EP3 exchange"
            << (options.dropcopy_delay == "none" ? "" : ", with a modelled drop-copy delay")
            << '\n';
  std::cout << ready_line(endpoints, config) << std::endl;
}

}  // namespace

void serve(const ServeOptions& options, const SchemaFiles& schema, ExchangeOptions exchange_options,
           BusOptions bus_options) {
  if (options.brokers) require_loopback_brokers(*options.brokers);
  // The history only grows, and glibc would otherwise make a system call for each page of it.
  mallopt(M_TOP_PAD, 32 << 20);
  const TlsIdentity tls = read_tls(options);
  const std::unique_ptr<Dialect> dialect = schema.load();
  bus_options.dialect = dialect.get();
  fs::create_directories(options.directory);
  const fs::path directory = fs::canonical(options.directory);
  const Descriptor lock(open(directory.c_str(), O_RDONLY | O_CLOEXEC),
                        "open " + directory.string());
  if (flock(lock.get(), LOCK_EX | LOCK_NB) != 0) {
    throw std::runtime_error("another simulator is using " + directory.string());
  }
  // A signal that comes while a given broker is being checked ends the process there and then.
  const Offsets start = options.brokers ? claim_topic(*options.brokers) : Offsets(partition_count);
  const Signals signals({SIGINT, SIGTERM});
  const auto embedded = options.brokers ? nullptr : std::make_unique<EmbeddedBroker>();
  const std::string brokers = options.brokers ? *options.brokers : embedded->address();

  exchange_options.instruments = all_instruments();
  exchange_options.first_id = bus_options.first_id =
      static_cast<std::uint64_t>(sdk::unix_ns() / 1'000);
  DropCopyLog log(start, exchange_options.history_limit);
  log.set_production_delay(options.dropcopy_delay == "production");
  Publisher publisher({brokers, options.compression, options.idempotence == "on"}, bus_options,
                      log);
  warm_up(publisher);

  Venue venue(exchange_options, publisher);
  RpcGate gate(options.token_scheme == "bare");
  gate.require_token(options.token);
  gate.limit_searches(static_cast<std::size_t>(options.searches_per_minute));
  DropCopyFaults dropcopy;
  const BusAddress bus{brokers, embedded != nullptr};
  const Backend backend{venue, log, bus, gate, dropcopy, *dialect};
  GrpcServer grpc(backend, tls);
  const Controls controls{backend, publisher, grpc, embedded.get(), directory / "token"};
  const std::string control_path = directory / "sim.sock";
  const ControlSocket control(
      control_path, [&](std::string_view request) { return answer_command(controls, request); });

  announce(options, directory,
           {.brokers = brokers,
            .embedded_broker = embedded != nullptr,
            .grpc = grpc.address(),
            .control_socket = control_path,
            .decimal_chunk_headers = bus_options.decimal_chunk_headers,
            .schema = schema.config_key()});
  while (signals.pause() == 0 && publisher.failure().empty() && dialect->failure().empty()) {
    venue.tick();
    publisher.tick();
  }
  publisher.stop();
  if (!publisher.failure().empty()) throw std::runtime_error(publisher.failure());
  if (!dialect->failure().empty()) throw std::runtime_error(dialect->failure());
}

}  // namespace ackline::sim
