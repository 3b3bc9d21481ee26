find_package(OpenSSL REQUIRED COMPONENTS Crypto)

# The client protocol and the config as pure logic: no socket, thread or clock.
add_library(ackline_protocol STATIC
  protocol/answer.cpp protocol/auth.cpp protocol/decimal.cpp protocol/json_writer.cpp
  protocol/ledger.cpp protocol/order_id.cpp protocol/outbox.cpp protocol/query.cpp
  protocol/render.cpp protocol/request.cpp protocol/settings.cpp protocol/settings_changes.cpp
  config.cpp)
target_include_directories(ackline_protocol PUBLIC ${PROJECT_SOURCE_DIR}/host_stub)
target_link_libraries(ackline_protocol PUBLIC ackline_sdk OpenSSL::Crypto)

add_library(ackline_gateway STATIC
  connection_limiter.cpp frontend.cpp gateway.cpp http_text.cpp log.cpp queries.cpp
  request_handler.cpp resumption.cpp router.cpp series.cpp server.cpp session.cpp session_registry.cpp)
target_link_libraries(ackline_gateway
  PUBLIC ackline_protocol ackline_runtime PRIVATE spdlog::spdlog Threads::Threads)

# These run once, at the start, and are slow to optimise.
set_source_files_properties(protocol/settings.cpp config.cpp log.cpp PROPERTIES COMPILE_OPTIONS -O1)
# Beast's WebSocket is slow to compile, so it builds beside the rest.
set_source_files_properties(server.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
