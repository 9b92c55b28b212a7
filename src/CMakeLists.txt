# Each library builds only on those declared before it. Transports never see the runtime.

find_package(Threads REQUIRED)
find_path(MILLRACE_ASIO_INCLUDE_DIR asio.hpp REQUIRED DOC "Folder that holds standalone Asio")

millrace_library(core core PACKAGES liblz4 libxxhash liburiparser)
target_link_libraries(millrace_core PUBLIC Threads::Threads)

millrace_library(adapter adapter LAYERS core PACKAGES liburiparser)

millrace_library(runtime runtime LAYERS adapter PACKAGES spdlog)
target_include_directories(millrace_runtime SYSTEM PRIVATE "${MILLRACE_ASIO_INCLUDE_DIR}")

millrace_library(streams streams LAYERS runtime PACKAGES libxxhash)

millrace_library(log transports/log LAYERS adapter)
millrace_library(sql transports/sql LAYERS log)
millrace_library(memory transports/memory LAYERS log)

set(MILLRACE_BACK_ENDS memory)
set(MILLRACE_BACK_END_DEFINITIONS "")
millrace_back_end(sqlite LAYERS sql PACKAGES sqlite3)
millrace_back_end(postgres LAYERS sql PACKAGES libpq)

millrace_library(testing testing LAYERS streams memory)
file(GLOB conformance_sources CONFIGURE_DEPENDS testing/conformance/*.cpp)
target_sources(millrace_testing PRIVATE ${conformance_sources})
# The cases take far longer to optimise than to run.
set_source_files_properties(${conformance_sources} PROPERTIES COMPILE_OPTIONS -O0)

millrace_library(millrace connect LAYERS streams ${MILLRACE_BACK_ENDS})
target_compile_definitions(millrace_millrace PUBLIC ${MILLRACE_BACK_END_DEFINITIONS})
