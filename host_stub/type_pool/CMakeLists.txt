add_library(ackline_type_pool STATIC type_pool.cpp)
target_include_directories(ackline_type_pool PUBLIC ..)
target_link_libraries(ackline_type_pool PUBLIC protobuf::libprotobuf)
target_compile_options(ackline_type_pool PRIVATE -O1)
