add_executable(ackline
  main.cpp
  config_file.cpp
  check.cpp
)
target_link_libraries(ackline PRIVATE
  ackline_sdk
  CLI11::CLI11
)
# Parsing arguments needs no speed, and CLI11 is slow to optimise.
set_source_files_properties(main.cpp PROPERTIES COMPILE_OPTIONS -O0)
