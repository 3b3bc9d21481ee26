find_package(CLI11 CONFIG REQUIRED)
find_package(spdlog CONFIG REQUIRED)

add_subdirectory(type_pool)
add_subdirectory(simulator)
add_subdirectory(gateway)
add_subdirectory(rig)
add_subdirectory(cli)
