find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
millrace_program(millrace_tool ${sources})
set_target_properties(millrace_tool PROPERTIES OUTPUT_NAME millrace)
target_compile_definitions(millrace_tool PRIVATE MILLRACE_VERSION="${PROJECT_VERSION}")
target_link_libraries(millrace_tool PRIVATE CLI11::CLI11 nlohmann_json::nlohmann_json)
millrace_link_packages(millrace_tool spdlog)
