pkg_check_modules(libpq REQUIRED IMPORTED_TARGET libpq)
find_package(OpenSSL REQUIRED)
ackline_embed_migrations(${PROJECT_SOURCE_DIR}/migrations/postgres)

ackline_add_plugin(replica_postgres connection.cpp plugin.cpp settings.cpp)
target_include_directories(replica_postgres PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(replica_postgres PRIVATE Ackline::sdk PkgConfig::libpq OpenSSL::Crypto)
