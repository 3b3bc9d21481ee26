# Install rules, the CMake package, the pkg-config file and CPack. Every path in what is installed
# is relative, so the tree can be moved. It uses lib/ on every system, as the build tree does.
include(CMakePackageConfigHelpers)

file(STRINGS plugin_api/include/ackline/common.h abi_version REGEX "^#define ACKLINE_ABI_M")
list(TRANSFORM abi_version REPLACE ".* " "")
list(GET abi_version 0 abi_major)
list(GET abi_version 1 abi_minor)

set(plugins
  feed_kafka feed_dropcopy chain_pipelined chain_depth1 entry_ep3 policy_limits replica_postgres
  telemetry_prometheus telemetry_otlp)
set_target_properties(ackline_runtime ${plugins} PROPERTIES INSTALL_RPATH "")
set_target_properties(ackline_runtime PROPERTIES
  SOVERSION ${abi_major} VERSION ${abi_major}.${abi_minor})
foreach(part abi runtime sdk)
  set_target_properties(ackline_${part} PROPERTIES EXPORT_NAME ${part})
endforeach()

install(TARGETS ackline_abi ackline_runtime EXPORT AcklineTargets LIBRARY DESTINATION lib)
install(TARGETS ackline_sdk EXPORT AcklineSdkTargets)
install(TARGETS ${plugins} LIBRARY DESTINATION lib/ackline)
install(DIRECTORY plugin_api/include/ plugin_api/sdk/ DESTINATION include
  FILES_MATCHING PATTERN *.h PATTERN *.hpp)
install(FILES ${ACKLINE_SHARE_DIR}/ep3.binpb DESTINATION share/ackline)
if(ACKLINE_PROGRAMS)
  install(TARGETS ackline ackline-sim RUNTIME DESTINATION bin)
  install(FILES README.md CHANGELOG.md DESTINATION share/doc/ackline OPTIONAL)
  set(not_source
    PATTERN target EXCLUDE PATTERN build EXCLUDE PATTERN .gitignore EXCLUDE PATTERN *.lock EXCLUDE)
  install(DIRECTORY docs examples DESTINATION share/doc/ackline ${not_source})
  # Where the Rust examples look for the crates.
  install(DIRECTORY plugin_api/rust DESTINATION share/doc/ackline/plugin_api ${not_source})
endif()

install(EXPORT AcklineTargets NAMESPACE Ackline:: DESTINATION lib/cmake/Ackline)
install(EXPORT AcklineSdkTargets NAMESPACE Ackline:: DESTINATION lib/cmake/Ackline)
configure_file(${CMAKE_CURRENT_LIST_DIR}/AcklineConfig.cmake.in package/AcklineConfig.cmake @ONLY)
write_basic_package_version_file(package/AcklineConfigVersion.cmake COMPATIBILITY SameMajorVersion)
install(FILES
  ${PROJECT_BINARY_DIR}/package/AcklineConfig.cmake
  ${CMAKE_CURRENT_LIST_DIR}/AcklinePlugin.cmake
  ${CMAKE_CURRENT_LIST_DIR}/plugin.map
  plugin_api/sdk/boost_json.cpp
  ${PROJECT_BINARY_DIR}/package/AcklineConfigVersion.cmake
  DESTINATION lib/cmake/Ackline)
configure_file(${CMAKE_CURRENT_LIST_DIR}/ackline.pc.in package/ackline.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/package/ackline.pc DESTINATION lib/pkgconfig)

if(PROJECT_IS_TOP_LEVEL)
  set(CPACK_GENERATOR DEB TGZ)
  set(CPACK_SOURCE_GENERATOR "")
  set(CPACK_PACKAGE_NAME ackline)
  set(CPACK_PACKAGE_FILE_NAME ackline-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
  set(CPACK_PACKAGE_CONTACT "The Ackline project")
  set(CPACK_PACKAGE_DESCRIPTION
    "The runtime library, its plugins, a gateway and the headers.")
  set(CPACK_STRIP_FILES ON)
  set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
  set(CPACK_DEBIAN_PACKAGE_SECTION net)
  set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
  set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
  set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS_POLICY >=)
  include(CPack)
endif()
