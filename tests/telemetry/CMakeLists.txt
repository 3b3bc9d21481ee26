ackline_add_test(telemetry_test
  SOURCES backoff_test.cpp message_diff_test.cpp parity_test.cpp recorder_test.cpp
  LIBRARIES ackline_recorder ackline_parity ackline_otlp ep3_protos
  NEEDS ep3_descriptor_set)

ackline_add_plugin(broken_plugin broken_plugin.c)
target_link_libraries(broken_plugin PRIVATE ${CMAKE_DL_LIBS})
