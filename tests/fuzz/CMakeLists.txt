# ackline_add_fuzzer(NAME LIBRARY...) builds NAME_fuzz.cpp. Without ACKLINE_FUZZ it is not built,
# but clang-tidy still learns its flags.
function(ackline_add_fuzzer name)
  if(ACKLINE_FUZZ)
    add_executable(${name}_fuzz ${name}_fuzz.cpp)
    target_link_options(${name}_fuzz PRIVATE -fsanitize=fuzzer)
  else()
    add_library(${name}_fuzz OBJECT EXCLUDE_FROM_ALL ${name}_fuzz.cpp)
  endif()
  target_link_libraries(${name}_fuzz PRIVATE ${ARGN})
endfunction()

ackline_add_fuzzer(chain_state ackline_chain_core ackline_runtime_logic)
ackline_add_fuzzer(chunks ackline_bus)
ackline_add_fuzzer(descriptor_set ackline_dropcopy_protocol)
ackline_add_fuzzer(dropcopy ackline_dropcopy_protocol)
ackline_add_fuzzer(request ackline_protocol)
ackline_add_fuzzer(synthesis ackline_ep3)
ackline_add_fuzzer(token ackline_bus ackline_dropcopy_protocol)
