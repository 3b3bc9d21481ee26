# The stand-in is compiled in, so that a feed's example config works wherever the module is.
set(stand_in ${CMAKE_CURRENT_BINARY_DIR}/stand_in.cpp)
add_custom_command(OUTPUT ${stand_in}
  COMMAND ${CMAKE_COMMAND} -DIN=${ACKLINE_SHARE_DIR}/ep3.binpb -DOUT=${stand_in}
          -P ${CMAKE_CURRENT_SOURCE_DIR}/embed_stand_in.cmake
  DEPENDS ep3_descriptor_set ${ACKLINE_SHARE_DIR}/ep3.binpb embed_stand_in.cmake VERBATIM)

# Binding runs once, at load.
add_library(ackline_ep3_binding OBJECT layout.cpp message_binder.cpp plan.cpp schema.cpp)
target_include_directories(ackline_ep3_binding PRIVATE ..)
target_link_libraries(ackline_ep3_binding PRIVATE ackline_sdk)
target_compile_options(ackline_ep3_binding PRIVATE -O1)

add_library(ackline_ep3 STATIC
  arithmetic.cpp conversion.cpp flat_view.cpp native_reader.cpp native_writer.cpp number.cpp
  pairs.cpp scan.cpp synthesis.cpp
  ${stand_in} $<TARGET_OBJECTS:ackline_ep3_binding>)
target_include_directories(ackline_ep3 PUBLIC ..)
target_link_libraries(ackline_ep3 PUBLIC ackline_sdk)
set_source_files_properties(scan.cpp ${stand_in} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
