# The stand-in EP3 schema: a descriptor set for the plugins, and generated code for the simulator
# and the tests. No plugin links the generated code.
set(stems
  connamara/ep3/v1beta1/types
  connamara/ep3/v1beta1/api
  connamara/ep3/wire/v1beta1/wire
  connamara/ep3/orders/v1beta1/orders
  connamara/ep3/books/v1beta1/books
  connamara/ep3/trades/v1beta1/trades
  connamara/ep3/firms/v1beta1/firms)
list(TRANSFORM stems APPEND .proto OUTPUT_VARIABLE protos)
get_target_property(well_known_types protobuf::libprotobuf INTERFACE_INCLUDE_DIRECTORIES)
list(TRANSFORM well_known_types PREPEND -I)
set(protoc protobuf::protoc -I . ${well_known_types})

add_custom_command(OUTPUT ${ACKLINE_SHARE_DIR}/ep3.binpb
  COMMAND ${CMAKE_COMMAND} -E make_directory ${ACKLINE_SHARE_DIR}
  COMMAND ${protoc} --include_imports --descriptor_set_out=${ACKLINE_SHARE_DIR}/ep3.binpb ${protos}
  DEPENDS ${protos} WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR} VERBATIM)
add_custom_target(ep3_descriptor_set ALL DEPENDS ${ACKLINE_SHARE_DIR}/ep3.binpb)

if(NOT ACKLINE_PROGRAMS)
  return()
endif()

set(out ${CMAKE_CURRENT_BINARY_DIR})
list(TRANSFORM stems PREPEND ${out}/)
list(TRANSFORM stems APPEND .pb.cc OUTPUT_VARIABLE sources)
list(TRANSFORM stems APPEND .pb.h OUTPUT_VARIABLE headers)

add_custom_command(OUTPUT ${sources} ${headers}
  COMMAND ${protoc} --cpp_out=${out} ${protos}
  DEPENDS ${protos} WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR} VERBATIM)
add_library(ep3_protos STATIC ${sources})
target_include_directories(ep3_protos SYSTEM PUBLIC ${out})
target_link_libraries(ep3_protos PUBLIC protobuf::libprotobuf)
target_compile_options(ep3_protos PRIVATE -w -g0)
set_target_properties(ep3_protos PROPERTIES UNITY_BUILD OFF)

# Optimising generated code is slow. The types that synthesis reads and writes keep the build's own
# level, because they are the benchmarks' baseline.
set(cold ${sources})
list(FILTER cold INCLUDE REGEX "/(api|trades|firms)\\.pb\\.cc$")
set_source_files_properties(${cold} PROPERTIES COMPILE_OPTIONS -O1)
