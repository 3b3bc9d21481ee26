cmake_minimum_required(VERSION 3.25)
project(order_host C)

find_package(Ackline 0.2 REQUIRED)

add_executable(order_host order_host.c)
target_link_libraries(order_host PRIVATE Ackline::runtime)
