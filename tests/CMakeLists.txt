find_package(GTest CONFIG REQUIRED)
include(GoogleTest)

set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)
# Plugins that exist only for tests stay out of the product's plugin folder.
set(ACKLINE_PLUGIN_DIR ${PROJECT_BINARY_DIR}/tests/plugins)

# ackline_add_test(NAME SOURCES file... [LIBRARIES target...] [NEEDS target...] [LABELS label])
# NEEDS names the plugins and programs that the test loads or starts.
function(ackline_add_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "LABELS" "SOURCES;LIBRARIES;NEEDS")
  add_executable(${name} ${arg_SOURCES})
  target_include_directories(${name} PRIVATE ${PROJECT_SOURCE_DIR}/tests)
  target_link_libraries(${name} PRIVATE ${arg_LIBRARIES} GTest::gmock GTest::gtest_main)
  target_compile_definitions(${name} PRIVATE
    ACKLINE_BUILD_DIR="${PROJECT_BINARY_DIR}" ACKLINE_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
  # Optimising a test's own code takes longer than it saves.
  target_compile_options(${name} PRIVATE -O0)
  if(arg_NEEDS)
    add_dependencies(${name} ${arg_NEEDS})
  endif()
  gtest_discover_tests(${name} DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60
    PROPERTIES TIMEOUT 900 LABELS "${arg_LABELS}")
endfunction()

add_subdirectory(simulator)
add_subdirectory(simulation)
add_subdirectory(feeds)
add_subdirectory(chain)
add_subdirectory(entry)
add_subdirectory(runtime)
add_subdirectory(telemetry)
add_subdirectory(gateway)
add_subdirectory(sanitizers)
