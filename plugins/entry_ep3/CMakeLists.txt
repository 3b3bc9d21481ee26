# EP3's messages and the config as pure logic: no socket, thread or clock.
add_library(ackline_entry_protocol STATIC codec.cpp field.cpp settings.cpp)
target_link_libraries(ackline_entry_protocol PUBLIC ackline_ep3 ackline_grpc_credentials)

ackline_add_plugin(entry_ep3 client.cpp plugin.cpp)
target_link_libraries(entry_ep3 PRIVATE ackline_entry_protocol ackline_grpc_client)
