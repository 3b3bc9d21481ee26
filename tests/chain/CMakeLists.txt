ackline_add_test(chain_test
  SOURCES index_test.cpp invariants_test.cpp script.cpp state_test.cpp table_test.cpp
    transitions_test.cpp
  LIBRARIES ackline_sdk ${CMAKE_DL_LIBS}
  NEEDS chain_pipelined chain_depth1)
target_include_directories(chain_test PRIVATE ${PROJECT_SOURCE_DIR}/plugins)
# It plays a million replaces.
set_source_files_properties(script.cpp PROPERTIES COMPILE_OPTIONS -O1)
