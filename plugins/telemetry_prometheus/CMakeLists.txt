find_package(prometheus-cpp CONFIG REQUIRED)
find_package(ZLIB REQUIRED)

ackline_add_plugin(telemetry_prometheus exporter.cpp scrape_server.cpp)
target_link_libraries(telemetry_prometheus PRIVATE
  ackline_sdk prometheus-cpp::core ZLIB::ZLIB Threads::Threads)
# Beast is slow to optimise, and a scrape spends its time elsewhere.
set_source_files_properties(scrape_server.cpp PROPERTIES COMPILE_OPTIONS -O1)
