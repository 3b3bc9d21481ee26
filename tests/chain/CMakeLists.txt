ackline_add_test(chain_test
  SOURCES script.cpp table_test.cpp state_test.cpp
  LIBRARIES ackline_sdk ${CMAKE_DL_LIBS}
  NEEDS chain_pipelined chain_depth1)
# It plays a million replaces.
set_source_files_properties(script.cpp PROPERTIES COMPILE_OPTIONS -O1)
