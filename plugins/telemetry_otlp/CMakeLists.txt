find_package(CURL REQUIRED)
find_package(ZLIB REQUIRED)

add_library(ackline_otlp STATIC collector.cpp request.cpp settings.cpp)
target_include_directories(ackline_otlp PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(ackline_otlp PUBLIC ackline_sdk PRIVATE CURL::libcurl ZLIB::ZLIB)

ackline_add_plugin(telemetry_otlp exporter.cpp)
target_link_libraries(telemetry_otlp PRIVATE ackline_otlp Threads::Threads)
