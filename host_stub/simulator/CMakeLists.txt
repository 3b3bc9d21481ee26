# The matching engine and its scenarios: plain C++, with no I/O and no protobuf.
add_library(ackline_exchange STATIC
  exchange.cpp history.cpp matching.cpp message.cpp pricing.cpp scenarios.cpp stage.cpp)
target_include_directories(ackline_exchange PUBLIC ..)

# Its events as bus records and as native executions.
add_library(ackline_exchange_render STATIC bus_records.cpp native.cpp)
target_link_libraries(ackline_exchange_render PUBLIC ackline_exchange ep3_protos)

set_source_files_properties(scenarios.cpp stage.cpp PROPERTIES COMPILE_OPTIONS -O0)
