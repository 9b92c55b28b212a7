# Each example is the target example_NAME and the program NAME in the build folder. It takes a URL, checks its own
# result, and so is a test too.

function(millrace_example name)
    millrace_program(example_${name} ${ARGN})
    set_target_properties(example_${name} PROPERTIES
        OUTPUT_NAME ${name}
        RUNTIME_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}")
    if(NOT MILLRACE_BUILD_TESTS)
        return()
    endif()

    add_test(NAME example.${name}.memory COMMAND example_${name} memory:)
    set_tests_properties(example.${name}.memory PROPERTIES LABELS examples TIMEOUT 120)
    if(MILLRACE_WITH_SQLITE)
        add_test(NAME example.${name}.sqlite
            COMMAND sh -c [[rm -f "$1" "$1-wal" "$1-shm" && exec "$0" "sqlite:$1"]]
                    $<TARGET_FILE:example_${name}> ${name}.db)
        set_tests_properties(example.${name}.sqlite PROPERTIES LABELS examples TIMEOUT 120)
    endif()
endfunction()

find_package(nlohmann_json REQUIRED)
millrace_example(orders orders.cpp)
target_link_libraries(example_orders PRIVATE nlohmann_json::nlohmann_json)

millrace_example(telemetry telemetry.cpp)

# A project of its own. tests/packaging/run builds it against an installation, and runs the whole suite on it.
if(MILLRACE_WITH_SQLITE)
    add_subdirectory(adapter)
    if(MILLRACE_BUILD_TESTS)
        add_test(NAME example.adapter COMMAND check_table_queue failures.check_2)
        set_tests_properties(example.adapter PROPERTIES LABELS examples TIMEOUT 120)
    endif()
endif()

# The tests cover every example, so with them Protobuf is required.
if(MILLRACE_BUILD_TESTS)
    find_package(Protobuf REQUIRED)
else()
    find_package(Protobuf QUIET)
endif()
if(Protobuf_FOUND AND TARGET protobuf::protoc)
    add_subdirectory(protobuf)
elseif(MILLRACE_BUILD_TESTS)
    message(FATAL_ERROR "The Protobuf example needs protoc: install protobuf-compiler")
endif()
