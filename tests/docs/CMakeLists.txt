# Compiles and runs every C++ block of README.md and docs/*.md. extract.cmake says how.

file(GLOB pages CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/docs/*.md")
list(PREPEND pages "${PROJECT_SOURCE_DIR}/README.md")

add_custom_command(
    OUTPUT blocks.cpp program.cpp
    COMMAND "${CMAKE_COMMAND}" "-DPAGES=${pages}" -P "${CMAKE_CURRENT_SOURCE_DIR}/extract.cmake"
    DEPENDS ${pages} extract.cmake blocks.cpp.in
    COMMENT "Extracting the C++ blocks of the manual"
    VERBATIM)
add_custom_target(docs_blocks DEPENDS blocks.cpp program.cpp)

# The blocks open SQLite files.
if(NOT MILLRACE_WITH_SQLITE)
    return()
endif()

add_executable(docs_tests blocks.cpp)
target_link_libraries(docs_tests PRIVATE millrace_test_support GTest::gmock_main)
# A block may declare its own `bus`, and may check a result with assert.
target_compile_options(docs_tests PRIVATE -Wno-shadow -UNDEBUG)
gtest_discover_tests(docs_tests DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60 PROPERTIES LABELS docs TIMEOUT 120)

add_executable(docs_program program.cpp)
target_link_libraries(docs_program PRIVATE millrace::millrace)
add_test(NAME Manual.README_program COMMAND sh -c [[rm -f ./*.db ./*.db-* && exec "$0"]] $<TARGET_FILE:docs_program>)
set_tests_properties(Manual.README_program PROPERTIES
    LABELS docs TIMEOUT 120 PASS_REGULAR_EXPRESSION "^hello, world\n$")

foreach(target IN ITEMS docs_tests docs_program)
    add_dependencies(${target} docs_blocks)
    set_target_properties(${target} PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}")
endforeach()
