find_package(prometheus-cpp CONFIG REQUIRED)

ackline_add_plugin(telemetry_prometheus exporter.cpp)
target_link_libraries(telemetry_prometheus PRIVATE ackline_sdk prometheus-cpp::pull)
