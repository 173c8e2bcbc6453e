# For a libsear in an unusual place, set CMAKE_PREFIX_PATH.
cmake_minimum_required(VERSION 3.16)
project(count LANGUAGES CXX)

find_package(sear 0.1 REQUIRED)
add_executable(count count.cpp)
target_link_libraries(count PRIVATE sear::sear)
