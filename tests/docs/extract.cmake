# cmake -DPAGES=a.md;b.md -P extract.cmake
#
# Writes the pages' ```cpp blocks to program.cpp and blocks.cpp in the current folder. A block that
#   - defines main() is program.cpp; there must be exactly one;
#   - begins with #include, struct, template or TEST goes to file scope in blocks.cpp;
#   - is anything else becomes the body of the test Manual.PAGE_line_N, with the fixture in blocks.cpp.in.
# Errors and failed assertions name the page and its line.

cmake_minimum_required(VERSION 3.25)

set(program "")
set(declarations "")
set(tests "")

foreach(page IN LISTS PAGES)
    cmake_path(GET page STEM name)
    string(MAKE_C_IDENTIFIER "${name}" name)
    file(READ "${page}" rest)
    set(line 1)

    while(rest MATCHES "```+ *([cC]pp|[cC]\\+\\+|cxx)[^\n]*\n")
        string(FIND "${rest}" "${CMAKE_MATCH_0}" start)
        string(LENGTH "${CMAKE_MATCH_0}" fence_length)
        math(EXPR start "${start} + ${fence_length}")
        string(SUBSTRING "${rest}" 0 ${start} before)
        string(SUBSTRING "${rest}" ${start} -1 rest)
        string(REGEX REPLACE "[^\n]+" "" line_ends "${before}")
        string(LENGTH "${line_ends}" skipped)
        math(EXPR line "${line} + ${skipped}")

        string(FIND "${rest}" "```" length)
        if(length EQUAL -1)
            message(FATAL_ERROR "${page}:${line}: the block does not end")
        endif()
        string(SUBSTRING "${rest}" 0 ${length} code)
        set(located "#line ${line} \"${page}\"\n${code}")

        if(code MATCHES "int main\\(")
            if(NOT program STREQUAL "")
                message(FATAL_ERROR "${page}:${line}: only one block may define main()")
            endif()
            set(program "${located}")
        elseif(code MATCHES "^(#include|struct|template|TEST)")
            string(APPEND declarations "${located}\n")
        else()
            string(APPEND tests "TEST_F(Manual, ${name}_line_${line}) {\n${located}    finish();\n}\n\n")
        endif()
    endwhile()
endforeach()

if(program STREQUAL "" OR tests STREQUAL "")
    message(FATAL_ERROR "The pages have no program, or no other C++ block")
endif()

file(CONFIGURE OUTPUT program.cpp CONTENT "@program@" @ONLY)
configure_file("${CMAKE_CURRENT_LIST_DIR}/blocks.cpp.in" blocks.cpp @ONLY)
