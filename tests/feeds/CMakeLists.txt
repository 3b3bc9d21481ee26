add_library(feeds_test_events STATIC events.cpp retyped_native.cpp)
target_link_libraries(feeds_test_events PUBLIC ackline_bus ackline_reference_synthesis ep3_protos)
target_compile_options(feeds_test_events PRIVATE -O0)

ackline_add_test(feeds_test SOURCES allocation_test.cpp bus_test.cpp conversion_test.cpp
  dropcopy_token_test.cpp subscription_test.cpp synthesis_test.cpp LIBRARIES feeds_test_events)

# tests/e2e/test_feed_linking.py runs it.
add_executable(protobuf_host protobuf_host.cpp)
target_link_libraries(protobuf_host PRIVATE ackline_sdk ackline_runtime ep3_protos gRPC::grpc)
target_compile_options(protobuf_host PRIVATE -O0)
set_target_properties(protobuf_host PROPERTIES ENABLE_EXPORTS ON)
