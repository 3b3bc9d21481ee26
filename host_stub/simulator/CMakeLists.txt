# The matching engine and its scenarios: plain C++, with no I/O and no protobuf.
add_library(ackline_exchange STATIC
  exchange.cpp history.cpp matching.cpp message.cpp pricing.cpp scenarios.cpp stage.cpp)
target_include_directories(ackline_exchange PUBLIC ..)

# Between the stand-in's messages and an operator's. It must not link plugins/ep3.
add_library(ackline_dialect STATIC dialect.cpp linker.cpp mapping.cpp translation.cpp)
target_link_libraries(ackline_dialect PUBLIC ackline_type_pool ep3_protos ackline_sdk)
target_compile_options(ackline_dialect PRIVATE -O1)

# Its events as bus records and as native executions.
add_library(ackline_exchange_render STATIC bus_records.cpp native.cpp)
target_link_libraries(ackline_exchange_render PUBLIC ackline_exchange ackline_dialect)

# The exchange on a broker and behind gRPC.
add_library(ackline_sim_server STATIC
  api_messages.cpp broker.cpp bus_reader.cpp dropcopy_log.cpp grpc_server.cpp loopback.cpp
  publisher.cpp raw_service.cpp rpc_gate.cpp venue.cpp)
target_link_libraries(ackline_sim_server PUBLIC
  ackline_exchange_render gRPC::grpc++ PkgConfig::RDKAFKA Threads::Threads)

add_executable(ackline-sim
  capture.cpp captured_bus.cpp captured_dropcopy.cpp control.cpp control_socket.cpp
  gateway_config.cpp main.cpp serve.cpp serve_capture.cpp truth.cpp)
target_link_libraries(ackline-sim PRIVATE ackline_sim_server absl::strings CLI11::CLI11)
add_dependencies(ackline-sim ep3_descriptor_set)

# Off the order path, but the linker takes its copies of inline functions for the whole program.
target_compile_options(ackline-sim PRIVATE -O1)
set_source_files_properties(scenarios.cpp PROPERTIES COMPILE_OPTIONS -O1)
