# A runtime loads from one folder, so the scripted plugins and the real chains share this one. They
# are loaded thousands of times, and each load reads the whole file, so they are stripped.
set(ACKLINE_PLUGIN_DIR ${CMAKE_CURRENT_BINARY_DIR}/unstripped)
set(plugin_dir ${CMAKE_CURRENT_BINARY_DIR}/plugins)

function(stage_plugin target name)
  add_custom_command(OUTPUT ${plugin_dir}/${name}.so
    COMMAND ${CMAKE_COMMAND} -E make_directory ${plugin_dir}
    COMMAND ${CMAKE_STRIP} -o ${plugin_dir}/${name}.so $<TARGET_FILE:${target}>
    DEPENDS ${target} VERBATIM)
  target_sources(simulation_plugins PRIVATE ${plugin_dir}/${name}.so)
endfunction()

add_custom_target(simulation_plugins)
function(scripted_feed name)
  ackline_add_plugin(scripted_${name} feed_module.cpp)
  target_compile_definitions(scripted_${name} PRIVATE
    FEED_TRANSPORT=${name} FEED_NAME="feed_${name}" ${ARGN})
  target_compile_options(scripted_${name} PRIVATE -O0)
  target_link_libraries(scripted_${name} PRIVATE Ackline::sdk)
  stage_plugin(scripted_${name} feed_${name})
endfunction()
scripted_feed(kafka FEED_GIVES_OFFSETS)
scripted_feed(dropcopy FEED_GIVES_OFFSETS)
# Somebody else's drop copy, as ABI 1.0 allowed it.
scripted_feed(foreign)
function(scripted_chain name)
  ackline_add_plugin(scripted_${name} chain_module.cpp)
  target_compile_definitions(scripted_${name} PRIVATE ${ARGN})
  target_compile_options(scripted_${name} PRIVATE -O0)
  target_link_libraries(scripted_${name} PRIVATE ackline_chain_core)
  stage_plugin(scripted_${name} chain_${name})
endfunction()
scripted_chain(failing CHAIN_ABI_MINOR=ACKLINE_ABI_MINOR)
scripted_chain(first_abi CHAIN_ABI_MINOR=0)
ackline_add_plugin(scripted_entry entry_module.cpp)
target_compile_options(scripted_entry PRIVATE -O0)
target_link_libraries(scripted_entry PRIVATE Ackline::sdk)
target_include_directories(scripted_entry PRIVATE ${PROJECT_SOURCE_DIR}/plugin_api/runtime)
stage_plugin(scripted_entry entry_scripted)
stage_plugin(scripted_entry entry_other)
ackline_add_plugin(scripted_replica replica_module.cpp)
target_compile_options(scripted_replica PRIVATE -O0)
target_link_libraries(scripted_replica PRIVATE Ackline::sdk)
stage_plugin(scripted_replica replica_scripted)
stage_plugin(chain_pipelined chain_pipelined)
stage_plugin(chain_depth1 chain_depth1)
ackline_add_plugin(policy_lot_size ${PROJECT_SOURCE_DIR}/examples/lot_size_policy/policy_lot_size.cpp)
target_compile_options(policy_lot_size PRIVATE -O0)
target_link_libraries(policy_lot_size PRIVATE Ackline::sdk)
ackline_add_plugin(policy_broken ../runtime/broken_policy.c)
foreach(policy policy_limits policy_lot_size policy_broken)
  stage_plugin(${policy} ${policy})
endforeach()

find_package(SQLite3 REQUIRED)
add_library(ackline_simulation STATIC bus.cpp config_file.cpp control_checks.cpp disk.cpp
  dispatch_checks.cpp entry_plugins.cpp feed_checks.cpp host.cpp ledger.cpp order_entry.cpp
  pair_ledger.cpp pair_run.cpp replica_model.cpp run.cpp side.cpp)
target_compile_definitions(ackline_simulation PRIVATE SIMULATION_PLUGIN_DIR="${plugin_dir}")
target_compile_options(ackline_simulation PRIVATE -O1)
target_link_libraries(ackline_simulation PUBLIC
  ackline_exchange ackline_runtime ackline_runtime_logic SQLite::SQLite3)

ackline_add_test(simulation_test
  SOURCES simulation_test.cpp
  LIBRARIES ackline_simulation
  NEEDS simulation_plugins
  LABELS simulation)
# So that the runtime and SQLite call the fsync and pwrite of disk.cpp.
set_target_properties(simulation_test PROPERTIES ENABLE_EXPORTS ON)
