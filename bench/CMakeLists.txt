# The benchmarks compare both databases; docs/benchmarks.md gives the method. A new case is a new file in cases/.
if(NOT (MILLRACE_WITH_SQLITE AND MILLRACE_WITH_POSTGRES))
    return()
endif()

find_package(CLI11 REQUIRED)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
millrace_program(millrace_bench ${sources})
target_include_directories(millrace_bench PRIVATE "${CMAKE_CURRENT_SOURCE_DIR}")
target_link_libraries(millrace_bench PRIVATE CLI11::CLI11)
millrace_link_packages(millrace_bench libpq sqlite3)
