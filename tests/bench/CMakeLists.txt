find_package(CLI11 CONFIG REQUIRED)
find_package(prometheus-cpp CONFIG REQUIRED)

# The baseline of synthesis, and the feed tests' second opinion.
add_library(ackline_reference_synthesis STATIC ../feeds/reference_synthesis.cpp ../feeds/samples.cpp)
target_include_directories(ackline_reference_synthesis PUBLIC ..)
target_link_libraries(ackline_reference_synthesis
  PUBLIC ackline_abi PRIVATE ackline_exchange_render Boost::headers)

# It stays out of the product's plugin folder.
set(ACKLINE_PLUGIN_DIR ${PROJECT_BINARY_DIR}/lib/ackline-bench)
ackline_add_plugin(feed_local local_feed.cpp)
target_include_directories(feed_local PRIVATE ..)
target_link_libraries(feed_local PRIVATE ackline_sdk)

# The gateway's baseline. It links the same build of gRPC as the entry plugin.
add_executable(ackline-relay
  relay/consumer.cpp relay/main.cpp relay/order_entry.cpp relay/orders.cpp)
target_include_directories(ackline-relay PRIVATE ..)
target_link_libraries(ackline-relay PRIVATE
  ackline_grpc_client ackline_kafka ackline_rig PkgConfig::RDKAFKA)
# For its field numbers alone.
target_include_directories(ackline-relay SYSTEM PRIVATE
  $<TARGET_PROPERTY:ep3_protos,INTERFACE_INCLUDE_DIRECTORIES>)
add_dependencies(ackline-relay ep3_protos)
set_source_files_properties(relay/main.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

add_executable(ackline-bench
  acks.cpp bus.cpp c_api.cpp chain.cpp heap.cpp local_host.cpp main.cpp record.cpp replaces.cpp
  report.cpp restart.cpp rivals.cpp run.cpp state.cpp synthesis.cpp takeover.cpp writes.cpp)
target_compile_definitions(ackline-bench PRIVATE
  ACKLINE_START_KAFKA="${PROJECT_SOURCE_DIR}/tests/support/start-kafka"
  ACKLINE_START_POSTGRES="${PROJECT_SOURCE_DIR}/tests/support/start-postgres")
target_link_libraries(ackline-bench PRIVATE
  ackline_control_client ackline_ep3 ackline_reference_synthesis ackline_rig ackline_runtime
  ackline_sim_server CLI11::CLI11 prometheus-cpp::core ${CMAKE_DL_LIBS})
add_dependencies(ackline-bench ackline_product ackline-relay feed_local)

# Nothing in these is timed.
set_source_files_properties(main.cpp report.cpp restart.cpp run.cpp state.cpp takeover.cpp
  PROPERTIES COMPILE_OPTIONS -O1)
# Inlined beside its callers, the counting allocator could be optimised away.
set_source_files_properties(heap.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
