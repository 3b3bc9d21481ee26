add_library(ackline_recorder STATIC metrics/recorder.cpp metrics/write_series.cpp)
target_include_directories(ackline_recorder PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(ackline_recorder PUBLIC ackline_sdk)

add_library(ackline_parity STATIC
  feeds/parity/message_diff.cpp feeds/parity/parity.cpp feeds/parity/parity_ledger.cpp)
target_include_directories(ackline_parity PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(ackline_parity PUBLIC ackline_sdk Threads::Threads)

find_package(OpenSSL REQUIRED)
find_package(SQLite3 REQUIRED)
# For its CRC-32, which on a record of the log is six times as fast as zlib's.
find_package(PkgConfig REQUIRED)
pkg_check_modules(libdeflate REQUIRED IMPORTED_TARGET libdeflate)

ackline_embed_migrations(${PROJECT_SOURCE_DIR}/migrations)

# The parts that stand alone, which tests and fuzzers also link.
add_library(ackline_runtime_logic STATIC
  feeds/arbiter.cpp journal/codec.cpp journal/log_file.cpp journal/log_records.cpp
  journal/log_ring.cpp journal/log_writer.cpp journal/replica/manifest.cpp
  orders/dispatch.cpp orders/ended_orders.cpp
  orders/inherited_replaces.cpp orders/open_orders.cpp orders/standing_cancels.cpp journal/timings.cpp orders/stopwatch.cpp)
target_include_directories(ackline_runtime_logic PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(ackline_runtime_logic PUBLIC ackline_sdk PRIVATE PkgConfig::libdeflate)

# What runs off the order path.
add_library(ackline_runtime_control OBJECT
  control/config_check.cpp control/config_reading.cpp control/control.cpp
  control/control_socket.cpp control/feed_operations.cpp control/halt_operations.cpp
  control/handover.cpp control/outlets.cpp control/operation.cpp control/plugin_choice.cpp control/plugin_operations.cpp
  control/plugin_plan.cpp control/reload.cpp control/roster_keeper.cpp control/selection_store.cpp
  control/status.cpp feeds/feed_start.cpp journal/explain.cpp journal/history.cpp
  journal/presence.cpp journal/replay.cpp journal/replica/link.cpp journal/replica/reader.cpp
  journal/replica/snapshot.cpp journal/standby.cpp journal/untouched_journal.cpp orders/halts.cpp orders/roster.cpp settings.cpp
  support/loader.cpp)
target_include_directories(ackline_runtime_control PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
target_compile_options(ackline_runtime_control PRIVATE -O1)
target_compile_definitions(ackline_runtime_control PRIVATE BOOST_DLL_USE_STD_FS)
target_link_libraries(ackline_runtime_control PRIVATE ackline_sdk OpenSSL::Crypto SQLite::SQLite3)

add_library(ackline_runtime SHARED
  api.cpp runtime.cpp runtime_roles.cpp services.cpp trading.cpp
  feeds/feed_set.cpp feeds/supervised_feed.cpp
  journal/contents.cpp journal/event_tables.cpp journal/journal.cpp journal/journal_file.cpp
  journal/log_follower.cpp journal/log_run.cpp journal/replica/writer.cpp
  journal/log_tail.cpp journal/worker.cpp orders/hosted_chain.cpp orders/order_commands.cpp
  orders/order_checks.cpp orders/order_entry.cpp orders/order_manager.cpp orders/order_records.cpp
  orders/order_reports.cpp orders/order_restore.cpp orders/policies.cpp
  orders/recovery/order_check.cpp orders/recovery/recovery.cpp orders/recovery/repair.cpp
  orders/recovery/searches.cpp journal/timing_tables.cpp $<TARGET_OBJECTS:ackline_runtime_control>)
add_library(Ackline::runtime ALIAS ackline_runtime)
set_target_properties(ackline_runtime PROPERTIES
  OUTPUT_NAME ackline LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
target_include_directories(ackline_runtime PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(ackline_runtime PUBLIC ackline_abi PRIVATE ackline_runtime_logic
  ackline_recorder ackline_parity OpenSSL::Crypto SQLite::SQLite3 Threads::Threads ${CMAKE_DL_LIBS})
target_link_options(ackline_runtime PRIVATE
  LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map LINKER:-z,defs LINKER:--as-needed)
