# ackline_add_plugin(NAME SOURCE...) builds NAME.so as the loader needs it: one exported symbol,
# no undefined one, and never unmapped, because threads of its libraries may outlive an instance.
function(ackline_add_plugin name)
  set(exports ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/plugin.map)
  add_library(${name} MODULE ${ARGN})
  target_link_libraries(${name} PRIVATE Ackline::abi)
  target_link_options(${name} PRIVATE
    LINKER:--version-script=${exports} LINKER:-z,defs LINKER:-z,nodelete LINKER:--as-needed)
  set_target_properties(${name} PROPERTIES PREFIX "" LINK_DEPENDS ${exports})
  if(ACKLINE_PLUGIN_DIR)
    set_target_properties(${name} PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${ACKLINE_PLUGIN_DIR})
  endif()
endfunction()
