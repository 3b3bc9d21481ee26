add_library(ackline_abi INTERFACE)
add_library(Ackline::abi ALIAS ackline_abi)
target_include_directories(ackline_abi INTERFACE
  $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:include>)

add_library(ackline_json STATIC sdk/boost_json.cpp)
target_link_libraries(ackline_json PUBLIC Boost::headers)

add_library(ackline_sdk INTERFACE)
add_library(Ackline::sdk ALIAS ackline_sdk)
target_include_directories(ackline_sdk INTERFACE
  $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/sdk> $<INSTALL_INTERFACE:include>)
target_compile_features(ackline_sdk INTERFACE cxx_std_20)
target_link_libraries(ackline_sdk INTERFACE ackline_abi $<BUILD_INTERFACE:ackline_json>)
target_compile_definitions(ackline_sdk INTERFACE
  $<BUILD_INTERFACE:ACKLINE_VERSION="${PROJECT_VERSION}">)

add_subdirectory(runtime)
