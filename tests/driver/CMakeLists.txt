# The engine without Python, so that tests can run it under sanitizers and on an emulated CPU.
cmake_minimum_required(VERSION 3.18)
project(driver LANGUAGES CXX)
set(CMAKE_CXX_STANDARD 20)
add_subdirectory(../../native/engine engine)
add_executable(driver driver.cpp)
target_link_libraries(driver PRIVATE engine)
