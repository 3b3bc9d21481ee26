find_package(OpenSSL REQUIRED COMPONENTS Crypto)

# The logic, with no I/O. `ackline tail --file` runs it over a capture.
add_library(ackline_bus STATIC bus.cpp record.cpp split_message.cpp subscription.cpp
  token.cpp)
target_link_libraries(ackline_bus PUBLIC ackline_ep3 PRIVATE OpenSSL::Crypto)

# The librdkafka edge. `ackline capture` reads raw records through it.
add_library(ackline_kafka STATIC client.cpp connection.cpp dedup_rebuild.cpp handle.cpp
  queries.cpp settings.cpp statistics.cpp)
target_link_libraries(ackline_kafka PUBLIC ackline_bus
  PRIVATE PkgConfig::RDKAFKA OpenSSL::Crypto Threads::Threads)

ackline_add_plugin(feed_kafka plugin.cpp)
target_link_libraries(feed_kafka PRIVATE ackline_kafka)
