# A library of its own, so that the header can be generated without building Millrace.
protobuf_generate_cpp(generated_sources generated_headers reading.proto)
add_library(example_readings_messages OBJECT ${generated_sources} ${generated_headers})
target_compile_options(example_readings_messages PRIVATE -w)
target_include_directories(example_readings_messages SYSTEM PUBLIC "${CMAKE_CURRENT_BINARY_DIR}")
target_link_libraries(example_readings_messages PUBLIC protobuf::libprotobuf-lite)

millrace_example(readings readings.cpp)
target_link_libraries(example_readings PRIVATE example_readings_messages)
