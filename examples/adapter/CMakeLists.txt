# A queue adapter as a project of its own:
#
#     cmake -S . -B build && cmake --build build && build/check_table_queue

cmake_minimum_required(VERSION 3.25)
project(table_queue LANGUAGES CXX)

if(NOT TARGET millrace::testing)
    find_package(millrace 0.1 REQUIRED)
endif()
find_package(SQLite3 REQUIRED)

add_library(table_queue STATIC table_queue.cpp)
target_link_libraries(table_queue PUBLIC millrace::adapter PRIVATE SQLite::SQLite3)

add_executable(check_table_queue check.cpp)
target_link_libraries(check_table_queue PRIVATE table_queue millrace::testing SQLite::SQLite3)
