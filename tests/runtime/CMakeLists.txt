find_package(OpenSSL REQUIRED)
find_package(SQLite3 REQUIRED)

set(ACKLINE_PLUGIN_DIR ${CMAKE_CURRENT_BINARY_DIR}/plugins)
foreach(defect wrong_major unknown_kind short_table null_function no_entry fails_to_start)
  ackline_add_plugin(telemetry_${defect} unloadable_plugin.c)
  string(TOUPPER ${defect} flag)
  target_compile_definitions(telemetry_${defect} PRIVATE ${flag})
  list(APPEND unloadable_plugins telemetry_${defect})
endforeach()

ackline_add_test(runtime_test
  SOURCES arbiter_test.cpp chain_latch_test.cpp dispatch_test.cpp entry_test.cpp explain_test.cpp
    feed_test.cpp halt_test.cpp journal_test.cpp late_reports_test.cpp load_test.cpp log_test.cpp
    order_test.cpp policy_test.cpp races_test.cpp reload_test.cpp repair_test.cpp replay_test.cpp
    sdk_test.cpp standing_cancel_test.cpp start_test.cpp steps_test.cpp test_host.cpp
    written_test.cpp
  LIBRARIES ackline_runtime ackline_runtime_logic OpenSSL::Crypto SQLite::SQLite3
  NEEDS simulation_plugins ${unloadable_plugins})

add_executable(foreign_host foreign_host.c)
target_link_libraries(foreign_host PRIVATE Ackline::runtime Threads::Threads)

add_executable(crowded_host foreign_host.c own_libraries.cpp)
target_link_libraries(crowded_host PRIVATE Ackline::runtime Threads::Threads ep3_protos gRPC::grpc
  OpenSSL::SSL PkgConfig::RDKAFKA SQLite::SQLite3)
target_compile_options(crowded_host PRIVATE -O0)
set_target_properties(crowded_host PROPERTIES ENABLE_EXPORTS ON)

# A program of its own, as it replaces operator new.
ackline_add_test(stopwatch_test
  SOURCES stopwatch_test.cpp test_host.cpp
  LIBRARIES ackline_runtime ackline_runtime_logic SQLite::SQLite3 ${CMAKE_DL_LIBS}
  NEEDS simulation_plugins)
