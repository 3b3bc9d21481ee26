add_library(ackline_recorder STATIC recorder.cpp)
target_include_directories(ackline_recorder PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(ackline_recorder PUBLIC ackline_sdk)

add_library(ackline_parity STATIC message_diff.cpp parity.cpp parity_ledger.cpp)
target_include_directories(ackline_parity PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(ackline_parity PUBLIC ackline_sdk Threads::Threads)
