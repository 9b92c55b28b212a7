# NAME.cpp is the target example_NAME and the program examples/NAME in the build folder.

find_package(nlohmann_json REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
foreach(source IN LISTS sources)
    cmake_path(GET source STEM name)
    millrace_program(example_${name} "${source}")
    target_link_libraries(example_${name} PRIVATE nlohmann_json::nlohmann_json)
    set_target_properties(example_${name} PROPERTIES
        OUTPUT_NAME ${name}
        RUNTIME_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}")
endforeach()
