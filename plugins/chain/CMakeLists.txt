add_library(ackline_chain_core STATIC
  core.cpp fills.cpp invariants.cpp records.cpp reports.cpp requests.cpp store.cpp)
target_include_directories(ackline_chain_core PUBLIC ${CMAKE_CURRENT_SOURCE_DIR}/..)
target_link_libraries(ackline_chain_core PUBLIC Ackline::sdk)

foreach(gates pipelined depth1)
  ackline_add_plugin(chain_${gates} plugin.cpp)
  target_compile_definitions(chain_${gates} PRIVATE CHAIN_GATES=${gates} CHAIN_NAME="chain_${gates}")
  target_link_libraries(chain_${gates} PRIVATE ackline_chain_core)
endforeach()
