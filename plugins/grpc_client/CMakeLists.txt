# gRPC is linked statically, because a host's own copy of another release would crash a shared one.
# Its CMake targets are shared and bring libprotobuf, so the archives are named here.
pkg_check_modules(GRPCXX REQUIRED grpc++)
set(grpc_archives grpc++ grpc gpr upb address_sorting)
list(REMOVE_ITEM GRPCXX_LIBRARIES ${grpc_archives})
# ThreadSanitizer can tell gRPC's uninstrumented code from ours only by its library's name.
if(NOT ACKLINE_SANITIZE STREQUAL "thread")
  list(TRANSFORM grpc_archives REPLACE "(.+)" "-l:lib\\1.a")
endif()

add_library(ackline_grpc_credentials STATIC credentials.cpp)
target_include_directories(ackline_grpc_credentials PUBLIC ..)
target_link_libraries(ackline_grpc_credentials PUBLIC ackline_sdk)

add_library(ackline_grpc_client STATIC channel.cpp)
target_include_directories(ackline_grpc_client SYSTEM PUBLIC ${GRPCXX_INCLUDE_DIRS})
target_link_directories(ackline_grpc_client PUBLIC ${GRPCXX_LIBRARY_DIRS})
target_link_libraries(ackline_grpc_client PUBLIC
  ackline_grpc_credentials ${grpc_archives} ${GRPCXX_LIBRARIES} Threads::Threads)
# Later releases log through Abseil, whose settings are the host's.
if(GRPCXX_VERSION VERSION_LESS 1.65)
  target_compile_definitions(ackline_grpc_client PRIVATE ACKLINE_GRPC_HAS_LOG_FUNCTION)
endif()
