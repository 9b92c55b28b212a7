# The functions that declare Millrace's libraries, back ends and programs.

# millrace_library(NAME FOLDER [LAYERS name...] [PACKAGES module...])
#
# Makes the static library millrace::NAME of the .cpp and .sql files in FOLDER. LAYERS are the Millrace libraries
# it builds on. PACKAGES are the pkg-config modules it uses privately; the installed CMake package and millrace.pc
# ask for the same ones. Every library may use fmt.
function(millrace_library name folder)
    cmake_parse_arguments(PARSE_ARGV 2 arg "" "" "LAYERS;PACKAGES")
    set(target millrace_${name})

    file(GLOB sources CONFIGURE_DEPENDS "${folder}/*.cpp")
    add_library(${target} STATIC ${sources})
    add_library(millrace::${name} ALIAS ${target})
    set_target_properties(${target} PROPERTIES EXPORT_NAME ${name} OUTPUT_NAME ${target} POSITION_INDEPENDENT_CODE ON)
    if(name STREQUAL "millrace")
        set_target_properties(${target} PROPERTIES OUTPUT_NAME millrace)
    endif()

    target_compile_features(${target} PUBLIC cxx_std_20)
    # Without this, position-independent code may not inline one exported function into another.
    target_compile_options(${target} PRIVATE $<$<CXX_COMPILER_ID:GNU>:-fno-semantic-interposition>)
    target_include_directories(${target}
        PUBLIC "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>"
        PRIVATE "${PROJECT_SOURCE_DIR}/src")
    list(TRANSFORM arg_LAYERS PREPEND millrace::)
    target_link_libraries(${target} PUBLIC ${arg_LAYERS})
    millrace_link_packages(${target} fmt ${arg_PACKAGES})
    millrace_embed_sql(${target} "${folder}")

    set_property(GLOBAL APPEND PROPERTY MILLRACE_LIBRARIES ${target})
    set_property(GLOBAL APPEND PROPERTY MILLRACE_PACKAGES fmt ${arg_PACKAGES})
endfunction()

# millrace_back_end(NAME [LAYERS name...] [PACKAGES module...])
#
# Declares the option MILLRACE_WITH_<NAME>. When it is on, makes millrace::NAME of transports/NAME, and appends to
# MILLRACE_BACK_ENDS and MILLRACE_BACK_END_DEFINITIONS in the caller's scope.
function(millrace_back_end name)
    string(TOUPPER "MILLRACE_WITH_${name}" switch)
    option(${switch} "Build the ${name} back end" ON)
    if(${switch})
        millrace_library(${name} transports/${name} ${ARGN})
        set(MILLRACE_BACK_ENDS ${MILLRACE_BACK_ENDS} ${name} PARENT_SCOPE)
        set(MILLRACE_BACK_END_DEFINITIONS ${MILLRACE_BACK_END_DEFINITIONS} ${switch} PARENT_SCOPE)
    endif()
endfunction()

# millrace_program(TARGET source...)
#
# Makes the program bin/TARGET, linked with the whole library and fmt.
function(millrace_program target)
    add_executable(${target} ${ARGN})
    target_link_libraries(${target} PRIVATE millrace::millrace)
    millrace_link_packages(${target} fmt)
endfunction()

# millrace_link_packages(TARGET module...)
#
# Links TARGET privately with pkg-config modules. The prefix keeps them apart from a parent project's.
function(millrace_link_packages target)
    find_package(PkgConfig REQUIRED QUIET)
    foreach(module IN LISTS ARGN)
        if(NOT TARGET PkgConfig::millrace_${module})
            pkg_check_modules(millrace_${module} REQUIRED IMPORTED_TARGET ${module})
        endif()
        target_link_libraries(${target} PRIVATE PkgConfig::millrace_${module})
    endforeach()
endfunction()

# millrace_embed_sql(TARGET FOLDER)
#
# Turns each FOLDER/NAME.sql into a string literal that TARGET's sources get with #include "NAME.sql.inc".
function(millrace_embed_sql target folder)
    file(GLOB scripts CONFIGURE_DEPENDS "${folder}/*.sql")
    set(generated "${CMAKE_CURRENT_BINARY_DIR}/embedded/${target}")
    foreach(script IN LISTS scripts)
        cmake_path(GET script FILENAME name)
        file(READ "${script}" text)
        file(CONFIGURE OUTPUT "${generated}/${name}.inc" CONTENT "R\"millrace_sql(@text@)millrace_sql\"\n" @ONLY)
    endforeach()
    if(scripts)
        set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${scripts})
        target_include_directories(${target} PRIVATE "${generated}")
    endif()
endfunction()
