# Installs the headers, libraries and tool, with a CMake package and a pkg-config file. Both are relocatable.

include(CMakePackageConfigHelpers)

get_property(libraries GLOBAL PROPERTY MILLRACE_LIBRARIES)
get_property(packages GLOBAL PROPERTY MILLRACE_PACKAGES)
list(REMOVE_DUPLICATES packages)
list(JOIN packages " " package_list)

install(DIRECTORY include/ TYPE INCLUDE FILES_MATCHING PATTERN "*.hpp")
install(TARGETS ${libraries} EXPORT millrace INCLUDES DESTINATION "${CMAKE_INSTALL_INCLUDEDIR}")
if(TARGET millrace_tool)
    install(TARGETS millrace_tool)
endif()

# The CMake package.
set(package_folder "${CMAKE_INSTALL_LIBDIR}/cmake/millrace")
install(EXPORT millrace NAMESPACE millrace:: FILE millrace-targets.cmake DESTINATION "${package_folder}")
configure_package_config_file(cmake/millrace-config.cmake.in package/millrace-config.cmake
    INSTALL_DESTINATION "${package_folder}" NO_SET_AND_CHECK_MACRO)
write_basic_package_version_file(package/millrace-config-version.cmake COMPATIBILITY SameMinorVersion)
install(FILES
    "${PROJECT_BINARY_DIR}/package/millrace-config.cmake"
    "${PROJECT_BINARY_DIR}/package/millrace-config-version.cmake"
    DESTINATION "${package_folder}")

# The pkg-config file. A linker wants each static library before those it uses: the reverse of their declaration.
set(pc_libraries "")
foreach(library IN LISTS libraries)
    get_target_property(name ${library} OUTPUT_NAME)
    list(PREPEND pc_libraries -l${name})
endforeach()
list(JOIN pc_libraries " " pc_libraries)
get_property(pc_definitions TARGET millrace_millrace PROPERTY INTERFACE_COMPILE_DEFINITIONS)
list(TRANSFORM pc_definitions PREPEND -D)
list(JOIN pc_definitions " " pc_definitions)
cmake_path(RELATIVE_PATH CMAKE_INSTALL_PREFIX
    BASE_DIRECTORY "${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig" OUTPUT_VARIABLE pc_prefix)
cmake_path(APPEND pc_libdir "\${prefix}" "${CMAKE_INSTALL_LIBDIR}")
cmake_path(APPEND pc_includedir "\${prefix}" "${CMAKE_INSTALL_INCLUDEDIR}")
configure_file(cmake/millrace.pc.in package/millrace.pc @ONLY)
install(FILES "${PROJECT_BINARY_DIR}/package/millrace.pc" DESTINATION "${CMAKE_INSTALL_LIBDIR}/pkgconfig")

# The Debian package. dpkg-shlibdeps works out what the tool needs to run. Linking the libraries needs each
# pkg-config module's development package, which Debian calls libNAME-dev.
if(PROJECT_IS_TOP_LEVEL)
    list(TRANSFORM packages REPLACE "^(lib)?(.+)$" "lib\\2-dev" OUTPUT_VARIABLE debian_packages)
    list(APPEND debian_packages pkgconf)
    list(JOIN debian_packages ", " CPACK_DEBIAN_PACKAGE_DEPENDS)
    set(CPACK_GENERATOR DEB)
    set(CPACK_PACKAGE_CONTACT "The Millrace maintainers")
    set(CPACK_PACKAGE_DESCRIPTION "The millrace command-line tool, with the headers and static libraries.")
    set(CPACK_STRIP_FILES ON)
    set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
    set(CPACK_DEBIAN_PACKAGE_RECOMMENDS nlohmann-json3-dev)
    set(CPACK_DEBIAN_PACKAGE_SECTION libdevel)
    set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
    include(CPack)
endif()
