cmake_minimum_required(VERSION 3.25)
project(millrace
    VERSION 0.1.0
    DESCRIPTION "Durable queues for C++20 on SQLite and PostgreSQL"
    LANGUAGES CXX)

list(APPEND CMAKE_MODULE_PATH "${PROJECT_SOURCE_DIR}/cmake")
include(GNUInstallDirs)
include(MillraceTargets)

option(MILLRACE_BUILD_TOOL "Build the millrace command-line tool" ${PROJECT_IS_TOP_LEVEL})
option(MILLRACE_BUILD_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(MILLRACE_BUILD_EXAMPLES "Build the examples" ${PROJECT_IS_TOP_LEVEL})
option(MILLRACE_BUILD_BENCH "Build the benchmarks" ${PROJECT_IS_TOP_LEVEL})
option(MILLRACE_INSTALL "Generate install and packaging rules" ${PROJECT_IS_TOP_LEVEL})

if(PROJECT_IS_TOP_LEVEL)
    include(MillraceToolchain)
endif()

add_subdirectory(src)

if(MILLRACE_BUILD_TESTS)
    enable_testing()
endif()
if(MILLRACE_BUILD_TOOL)
    add_subdirectory(tool)
endif()
if(MILLRACE_BUILD_EXAMPLES)
    add_subdirectory(examples)
endif()
if(MILLRACE_BUILD_BENCH)
    add_subdirectory(bench)
endif()
if(MILLRACE_BUILD_TESTS)
    add_subdirectory(tests)
endif()
if(MILLRACE_INSTALL)
    include(MillraceInstall)
endif()
