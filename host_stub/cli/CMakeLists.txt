add_library(ackline_control_client STATIC control_client.cpp status_view.cpp)
target_include_directories(ackline_control_client PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(ackline_control_client PUBLIC ackline_sdk)

add_library(ackline_validate STATIC
  validate.cpp validate/capture_checks.cpp validate/chain_checks.cpp validate/child.cpp
  validate/creation_checks.cpp validate/entry_checks.cpp validate/feed_checks.cpp
  validate/feed_run.cpp validate/harness.cpp validate/policy_checks.cpp validate/reference.cpp
  validate/replica_checks.cpp validate/served_addresses.cpp validate/telemetry_checks.cpp)
target_link_libraries(ackline_validate PRIVATE
  ackline_bus ackline_control_client ackline_feed_commands ackline_parity ackline_rig
  ${CMAKE_DL_LIBS})
target_compile_options(ackline_validate PRIVATE -O1)

add_library(ackline_feed_commands STATIC
  bus_file.cpp capture.cpp compare.cpp comparison.cpp live_feed.cpp native_json.cpp
  paired_capture.cpp tail.cpp)
target_link_libraries(ackline_feed_commands PRIVATE
  ackline_kafka ackline_parity ackline_runtime ackline_type_pool)
target_compile_options(ackline_feed_commands PRIVATE -O1)

add_executable(ackline
  main.cpp
  config_file.cpp
  check.cpp
  serve.cpp
  demo.cpp
  demo_report.cpp
  ctl.cpp
  explain.cpp
  explain_view.cpp
)
target_link_libraries(ackline PRIVATE
  ackline_sdk
  ackline_gateway
  ackline_rig
  ackline_control_client
  ackline_validate
  ackline_feed_commands
  CLI11::CLI11
)
# The commands themselves need no speed, and CLI11 is slow to optimise.
target_compile_options(ackline PRIVATE -O1)
