add_library(ackline_dropcopy_protocol STATIC protocol.cpp)
target_link_libraries(ackline_dropcopy_protocol PUBLIC ackline_ep3)

# gRPC is linked statically, because a host's own copy of another release would crash a shared one.
# Its CMake targets are shared and bring libprotobuf, so the archives are named here.
pkg_check_modules(GRPCXX REQUIRED grpc++)
set(grpc_archives grpc++ grpc gpr upb address_sorting)
list(REMOVE_ITEM GRPCXX_LIBRARIES ${grpc_archives})
# ThreadSanitizer can tell gRPC's uninstrumented code from ours only by its library's name.
if(NOT ACKLINE_SANITIZE STREQUAL "thread")
  list(TRANSFORM grpc_archives REPLACE "(.+)" "-l:lib\\1.a")
endif()

ackline_add_plugin(feed_dropcopy call.cpp plugin.cpp settings.cpp subscription.cpp)
target_include_directories(feed_dropcopy SYSTEM PRIVATE ${GRPCXX_INCLUDE_DIRS})
target_link_directories(feed_dropcopy PRIVATE ${GRPCXX_LIBRARY_DIRS})
target_link_libraries(feed_dropcopy PRIVATE
  ackline_dropcopy_protocol ${grpc_archives} ${GRPCXX_LIBRARIES} Threads::Threads)
