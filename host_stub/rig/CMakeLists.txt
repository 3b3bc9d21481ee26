# Whether clients received exactly what the exchange did. Pure.
add_library(ackline_checker STATIC checker.cpp)
target_include_directories(ackline_checker PUBLIC ${PROJECT_SOURCE_DIR}/host_stub)
target_link_libraries(ackline_checker PUBLIC ackline_sdk)

# A simulator and a gateway as child processes, and clients that trade through them.
add_library(ackline_rig STATIC child_process.cpp client.cpp market.cpp stack.cpp trader.cpp)
target_link_libraries(ackline_rig PUBLIC ackline_checker ackline_protocol Threads::Threads)
set_source_files_properties(client.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
