add_library(ackline_grpc_credentials STATIC credentials.cpp)
target_include_directories(ackline_grpc_credentials PUBLIC ..)
target_link_libraries(ackline_grpc_credentials PUBLIC ackline_sdk)

add_library(ackline_grpc_client STATIC channel.cpp)
target_link_libraries(ackline_grpc_client PUBLIC ackline_grpc_credentials Threads::Threads)
# gRPC is linked statically, because a host's own copy of another release would crash a shared one.
# ThreadSanitizer, though, can tell gRPC's uninstrumented code from ours only by its library's name.
if(ACKLINE_STATIC_GRPC AND NOT ACKLINE_SANITIZE STREQUAL "thread")
  get_target_property(grpc_library gRPC::grpc++ LOCATION)
  cmake_path(REPLACE_FILENAME grpc_library libgrpc++.a)
  if(NOT EXISTS ${grpc_library})
    message(FATAL_ERROR "There is no ${grpc_library}. -DACKLINE_STATIC_GRPC=OFF links the shared "
      "gRPC, which is safe only in a host that uses this same gRPC, or none.")
  endif()
  # Its CMake targets are shared and bring libprotobuf, so the archives are named here. pkg-config
  # could list what they need, but takes minutes over Abseil's files.
  cmake_path(GET grpc_library PARENT_PATH grpc_folder)
  set(grpc_archives grpc++ grpc gpr upb address_sorting)
  list(TRANSFORM grpc_archives REPLACE "(.+)" "${grpc_folder}/lib\\1.a")
  get_target_property(grpc_needs gRPC::grpc INTERFACE_LINK_LIBRARIES)
  get_target_property(gpr_needs gRPC::gpr INTERFACE_LINK_LIBRARIES)
  list(FILTER grpc_needs EXCLUDE REGEX "^gRPC::")
  target_include_directories(ackline_grpc_client SYSTEM PUBLIC
    $<TARGET_PROPERTY:gRPC::grpc++,INTERFACE_INCLUDE_DIRECTORIES>)
  target_link_libraries(ackline_grpc_client PUBLIC ${grpc_archives} ${grpc_needs} ${gpr_needs})
else()
  target_link_libraries(ackline_grpc_client PUBLIC gRPC::grpc++)
endif()
# Later releases log through Abseil, whose settings are the host's unless it is our own copy.
if(gRPC_VERSION VERSION_LESS 1.65)
  target_compile_definitions(ackline_grpc_client PRIVATE ACKLINE_GRPC_HAS_LOG_FUNCTION)
elseif(ACKLINE_OWN_ABSEIL)
  target_compile_definitions(ackline_grpc_client PRIVATE ACKLINE_OWN_ABSEIL)
  target_link_libraries(ackline_grpc_client PRIVATE
    absl::log_globals absl::log_initialize absl::log_sink_registry)
endif()
