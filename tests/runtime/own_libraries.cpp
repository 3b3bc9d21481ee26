// Linked into foreign_host.c, this makes a host that has its own protobuf, gRPC, OpenSSL,
// librdkafka and SQLite. It uses each before the runtime starts, and again after that has ended.
#include <grpc/grpc.h>
#include <librdkafka/rdkafka.h>
#include <openssl/ssl.h>
#include <sqlite3.h>

#include <cstdio>
#include <cstdlib>

#include "connamara/ep3/v1beta1/types.pb.h"

namespace {

class OwnLibraries {
 public:
  OwnLibraries() noexcept {
    grpc_init();
    sqlite3_open(":memory:", &database_);
    use();
  }

  ~OwnLibraries() {
    use();
    sqlite3_close(database_);
    rd_kafka_destroy(kafka_);
    SSL_CTX_free(tls_);
    grpc_shutdown_blocking();
  }

  OwnLibraries(const OwnLibraries&) = delete;
  OwnLibraries& operator=(const OwnLibraries&) = delete;

 private:
  void use() const {
    connamara::ep3::v1beta1::Execution execution;
    SSL* const connection = SSL_new(tls_);
    const bool work = connection != nullptr && execution.GetDescriptor()->field_count() > 0 &&
                      execution.ParseFromString("") && grpc_is_initialized() != 0 &&
                      kafka_ != nullptr && rd_kafka_poll(kafka_, 0) >= 0 &&
                      sqlite3_exec(database_, "SELECT 1", nullptr, nullptr, nullptr) == SQLITE_OK;
    SSL_free(connection);
    // Another copy's symbols would give another version.
    const bool are_ours = sqlite3_libversion_number() == SQLITE_VERSION_NUMBER &&
                          rd_kafka_version() == RD_KAFKA_VERSION &&
                          OPENSSL_version_minor() == OPENSSL_VERSION_MINOR;
    if (!work || !are_ours) std::abort();
    std::puts("own libraries work");
  }

  SSL_CTX* tls_ = SSL_CTX_new(TLS_client_method());
  rd_kafka_t* kafka_ = rd_kafka_new(RD_KAFKA_CONSUMER, nullptr, nullptr, 0);
  sqlite3* database_ = nullptr;
};

[[gnu::constructor]] void start() { static const OwnLibraries libraries; }

}  // namespace
