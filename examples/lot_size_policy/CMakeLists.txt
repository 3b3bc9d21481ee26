cmake_minimum_required(VERSION 3.25)
project(lot_size_policy CXX)

find_package(Ackline 0.2 REQUIRED COMPONENTS sdk)

ackline_add_plugin(policy_lot_size policy_lot_size.cpp)
target_link_libraries(policy_lot_size PRIVATE Ackline::sdk)
