cmake_minimum_required(VERSION 3.25)
project(log_exporter C)

find_package(Ackline 0.1 REQUIRED)
find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(JANSSON REQUIRED IMPORTED_TARGET jansson)

ackline_add_plugin(telemetry_log telemetry_log.c)
target_link_libraries(telemetry_log PRIVATE PkgConfig::JANSSON Threads::Threads)
