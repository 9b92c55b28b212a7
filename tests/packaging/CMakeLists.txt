# A project that uses Millrace as an outsider does. The script `run` builds a copy of it outside the checkout.

cmake_minimum_required(VERSION 3.25)
project(consumer LANGUAGES CXX)

if(CONSUMER_GIT_URL)
    include(FetchContent)
    set(MILLRACE_WITH_POSTGRES OFF)
    FetchContent_Declare(millrace GIT_REPOSITORY "${CONSUMER_GIT_URL}" GIT_TAG "${CONSUMER_GIT_TAG}")
    FetchContent_MakeAvailable(millrace)
    if(TARGET millrace::postgres OR TARGET millrace_tool)
        message(FATAL_ERROR "Millrace builds more than its parent asked for")
    endif()
else()
    find_package(millrace 0.1 REQUIRED COMPONENTS sqlite ${CONSUMER_COMPONENTS})
endif()

add_executable(consumer consumer.cpp)
target_link_libraries(consumer PRIVATE millrace::millrace)
