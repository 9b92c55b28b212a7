# Each folder NAME that holds *_test.cpp files is the program tests/NAME_tests, and its tests carry the label NAME.
# The sanitizer presets build and run the unit and conformance folders.

find_package(GTest REQUIRED)
find_package(rapidcheck REQUIRED)
find_package(nlohmann_json REQUIRED)
include(GoogleTest)

# Test code takes far longer to optimise than to run. The library under test keeps the build's level.
add_compile_options(-O0)

file(GLOB support_sources CONFIGURE_DEPENDS support/*.cpp)
add_library(millrace_test_support STATIC ${support_sources})
target_include_directories(millrace_test_support PUBLIC "${PROJECT_SOURCE_DIR}/src" "${CMAKE_CURRENT_SOURCE_DIR}")
target_compile_definitions(millrace_test_support PUBLIC MILLRACE_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
target_link_libraries(millrace_test_support
    PUBLIC millrace::millrace millrace::testing GTest::gmock rapidcheck nlohmann_json::nlohmann_json)

# Tests reach behind the library to set up faults, so they link the databases' own clients.
set(packages fmt)
if(MILLRACE_WITH_SQLITE)
    list(APPEND packages sqlite3)
endif()
if(MILLRACE_WITH_POSTGRES)
    list(APPEND packages libpq)
endif()
millrace_link_packages(millrace_test_support ${packages})

file(GLOB suites CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" */*_test.cpp)
list(TRANSFORM suites REPLACE "/.*" "")
list(REMOVE_DUPLICATES suites)
if(NOT TARGET millrace_tool OR NOT MILLRACE_WITH_SQLITE)
    list(REMOVE_ITEM suites tool)
endif()

foreach(suite IN LISTS suites)
    file(GLOB sources CONFIGURE_DEPENDS ${suite}/*.cpp)
    add_executable(${suite}_tests ${sources})
    set_target_properties(${suite}_tests PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}")
    target_link_libraries(${suite}_tests PRIVATE millrace_test_support GTest::gmock_main)
    millrace_link_packages(${suite}_tests ${packages})
    gtest_discover_tests(${suite}_tests
        DISCOVERY_MODE PRE_TEST
        DISCOVERY_TIMEOUT 60
        PROPERTIES LABELS ${suite} TIMEOUT 120)
endforeach()

if(TARGET tool_tests)
    add_dependencies(tool_tests millrace_tool)
    # On one source, since the path differs between clones and would spoil the cache for the others.
    set_property(SOURCE tool/tool_fixture.cpp PROPERTY COMPILE_DEFINITIONS MILLRACE_TOOL="$<TARGET_FILE:millrace_tool>")
endif()

add_subdirectory(docs)
