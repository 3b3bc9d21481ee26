cmake_minimum_required(VERSION 3.25)
project(Ackline VERSION 0.2.0 LANGUAGES C CXX
        DESCRIPTION "Order-gateway plugins that acknowledge EP3 orders from the Kafka bus")

option(ACKLINE_PROGRAMS "Build ackline and ackline-sim" ${PROJECT_IS_TOP_LEVEL})
option(ACKLINE_TESTS "Build the tests" OFF)
option(ACKLINE_FUZZ "Build the libFuzzer targets; needs Clang" OFF)
option(ACKLINE_STATIC_GRPC "Link gRPC into the plugins; without it, a host must use the same gRPC" ON)
option(ACKLINE_OWN_ABSEIL "No host shares the Abseil under gRPC, so its log can be taken over" OFF)
option(ACKLINE_WERROR "Treat compiler warnings as errors" OFF)
set(ACKLINE_SANITIZE "" CACHE STRING "The value of -fsanitize=, such as address,undefined")

set(CMAKE_C_STANDARD 11)
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
# There are no modules, and CMake 3.28 leaves the files that it scans for them out of a unity build.
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
# A target's files compile as one, which halves the build and the lint: most of the time goes on
# headers. So two of its files cannot use one private name. A file with flags of its own stays apart.
if(NOT DEFINED CMAKE_UNITY_BUILD)
  set(CMAKE_UNITY_BUILD ON)
  set(CMAKE_UNITY_BUILD_BATCH_SIZE 0)
endif()

# The build tree has the shape of an installed one, so programs find plugins the same way in both.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
set(ACKLINE_PLUGIN_DIR ${PROJECT_BINARY_DIR}/lib/ackline)
set(ACKLINE_SHARE_DIR ${PROJECT_BINARY_DIR}/share/ackline)
set(CMAKE_INSTALL_RPATH "$ORIGIN/../lib")

# Code that needs no speed is built at -O1, and never at -O0: the linker keeps one copy of each inline
# function, such as std::string's, and the order path could be given the unoptimised one.

# With no path of the checkout in an object, ccache can give it to another checkout.
add_compile_options(-fmacro-prefix-map=${PROJECT_SOURCE_DIR}/=)
add_compile_options(-Wall -Wextra -Wconversion $<$<BOOL:${ACKLINE_WERROR}>:-Werror>)
# GCC takes the files of a unity build for headers.
add_compile_options($<$<COMPILE_LANG_AND_ID:CXX,GNU>:-Wno-subobject-linkage>)
if(ACKLINE_SANITIZE)
  add_compile_options(-fsanitize=${ACKLINE_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
  # These guard every member access, and nearly double GCC's time. The fuzzers keep them.
  if(NOT ACKLINE_FUZZ AND ACKLINE_SANITIZE MATCHES undefined)
    add_compile_options(-fno-sanitize=null,alignment,vptr,pointer-overflow)
  endif()
  add_link_options(-fsanitize=${ACKLINE_SANITIZE})
endif()
if(ACKLINE_FUZZ)
  add_compile_options(-fsanitize=fuzzer-no-link)
endif()

find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
find_package(Boost 1.81 CONFIG REQUIRED)
# From release 22 only Protobuf's own package names its dependencies. Debian's 3.21 has none.
find_package(Protobuf CONFIG QUIET)
if(NOT Protobuf_FOUND)
  find_package(Protobuf MODULE REQUIRED)
endif()
find_package(gRPC CONFIG REQUIRED)
pkg_check_modules(RDKAFKA REQUIRED IMPORTED_TARGET rdkafka)

include(plugin_api/cmake/AcklinePlugin.cmake)
include(plugin_api/cmake/Migrations.cmake)

add_subdirectory(plugin_api)
add_subdirectory(protos)
add_subdirectory(plugins)
if(ACKLINE_PROGRAMS)
  add_subdirectory(host_stub)
  # What a user runs, without the tests and the benchmark.
  add_custom_target(ackline_product)
  add_dependencies(ackline_product ackline ackline-sim ep3_descriptor_set feed_kafka feed_dropcopy
    chain_pipelined chain_depth1 entry_ep3 policy_limits replica_postgres telemetry_prometheus
    telemetry_otlp)
  add_subdirectory(tests/bench)
endif()
include(plugin_api/cmake/Packaging.cmake)
if(ACKLINE_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
if(ACKLINE_TESTS OR ACKLINE_FUZZ)
  add_subdirectory(tests/fuzz)
endif()
