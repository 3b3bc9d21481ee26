cmake_minimum_required(VERSION 3.25)
project(trade_store C)

find_package(Ackline 0.1 REQUIRED)
find_package(SQLite3 REQUIRED)

add_executable(trade_store trade_store.c)
target_link_libraries(trade_store PRIVATE Ackline::runtime SQLite::SQLite3)
