protobuf_generate_cpp(generated_sources generated_headers reading.proto)
set_source_files_properties(${generated_sources} PROPERTIES COMPILE_OPTIONS -w)

millrace_example(readings readings.cpp ${generated_sources} ${generated_headers})
target_include_directories(example_readings SYSTEM PRIVATE "${CMAKE_CURRENT_BINARY_DIR}")
target_link_libraries(example_readings PRIVATE protobuf::libprotobuf-lite)
