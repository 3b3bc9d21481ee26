ackline_add_test(telemetry_test
  SOURCES backoff_test.cpp message_diff_test.cpp parity_test.cpp recorder_test.cpp
  LIBRARIES ackline_recorder ackline_parity ackline_otlp ep3_protos
  NEEDS ep3_descriptor_set)

ackline_add_plugin(broken_plugin broken_plugin.c)
target_link_libraries(broken_plugin PRIVATE ${CMAKE_DL_LIBS} Threads::Threads)

add_executable(plain_host plain_host.cpp)
target_link_libraries(plain_host PRIVATE ackline_runtime ackline_sdk ep3_protos)
target_compile_options(plain_host PRIVATE -O0)

# The tests build these as their users would. Here they get the project's warnings and linter.
add_library(standalone_sources OBJECT
  ../abi/old_feed.c
  ${PROJECT_SOURCE_DIR}/examples/log_exporter/telemetry_log.c
  ${PROJECT_SOURCE_DIR}/examples/order_host/order_host.c
  ${PROJECT_SOURCE_DIR}/examples/trade_store/trade_store.c)
pkg_check_modules(EXAMPLE_LIBRARIES REQUIRED IMPORTED_TARGET jansson sqlite3)
target_link_libraries(standalone_sources PRIVATE ackline_abi PkgConfig::EXAMPLE_LIBRARIES)
set_target_properties(standalone_sources PROPERTIES UNITY_BUILD OFF)
set_source_files_properties(../abi/old_feed.c PROPERTIES
  INCLUDE_DIRECTORIES ${PROJECT_SOURCE_DIR}/tests/abi/v1.0)
