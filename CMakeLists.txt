cmake_minimum_required(VERSION 3.25)
project(Ackline VERSION 0.1.0 LANGUAGES C CXX
        DESCRIPTION "Order-gateway plugins that acknowledge EP3 orders from the Kafka bus")

option(ACKLINE_PROGRAMS "Build ackline and ackline-sim" ${PROJECT_IS_TOP_LEVEL})
option(ACKLINE_TESTS "Build the tests" OFF)
option(ACKLINE_WERROR "Treat compiler warnings as errors" OFF)
set(ACKLINE_SANITIZE "" CACHE STRING "The value of -fsanitize=, such as address,undefined")

set(CMAKE_C_STANDARD 11)
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)

# The build tree has the shape of an installed one, so programs find plugins the same way in both.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
set(ACKLINE_PLUGIN_DIR ${PROJECT_BINARY_DIR}/lib/ackline)
set(ACKLINE_SHARE_DIR ${PROJECT_BINARY_DIR}/share/ackline)
set(CMAKE_INSTALL_RPATH "$ORIGIN/../lib")

add_compile_options(-Wall -Wextra -Wconversion $<$<BOOL:${ACKLINE_WERROR}>:-Werror>)
if(ACKLINE_SANITIZE)
  add_compile_options(-fsanitize=${ACKLINE_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${ACKLINE_SANITIZE})
endif()

find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
find_package(Boost 1.81 CONFIG REQUIRED)
find_package(Protobuf REQUIRED)
find_package(gRPC CONFIG REQUIRED)
pkg_check_modules(RDKAFKA REQUIRED IMPORTED_TARGET rdkafka)

include(plugin_api/cmake/AcklinePlugin.cmake)

add_subdirectory(plugin_api)
add_subdirectory(protos)
add_subdirectory(plugins)
if(ACKLINE_PROGRAMS)
  add_subdirectory(host_stub)
  # What a user runs, without the tests and the benchmark.
  add_custom_target(ackline_product)
  add_dependencies(ackline_product ackline ackline-sim ep3_descriptor_set feed_kafka feed_dropcopy
    chain_pipelined chain_depth1 telemetry_prometheus telemetry_otlp)
endif()
include(plugin_api/cmake/Packaging.cmake)
if(ACKLINE_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
