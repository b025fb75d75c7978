# If any of this fails, pyproject.toml installs the package without it.
cmake_minimum_required(VERSION 3.18)
project(dragoman LANGUAGES CXX)

# The kernels must share PyTorch's threads, or two pools would spin against each other. On Linux
# those are GCC's OpenMP.
if(NOT (CMAKE_SYSTEM_NAME STREQUAL Linux AND CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64
        AND CMAKE_CXX_COMPILER_ID STREQUAL GNU))
  message(FATAL_ERROR "The native kernels need GCC on x86-64 Linux.")
endif()

option(SIMULATE_AVX512 "Also build the 16-lane kernels from AVX2 instructions, for tests" OFF)

set(CMAKE_CXX_STANDARD 20)
find_package(Python REQUIRED COMPONENTS Interpreter Development.Module)
find_package(nanobind CONFIG REQUIRED)
find_package(OpenMP REQUIRED)

# A module for each instruction set. `model/native.py` imports the best that the CPU has.
function(add_kernels name lanes)
  set(target _kernels_${name})
  set(sources attention module muon product rows)
  list(TRANSFORM sources REPLACE "(.+)" "native/kernels/\\1.cpp")
  nanobind_add_module(${target} NOMINSIZE ${sources})
  target_compile_definitions(${target} PRIVATE MODULE_NAME=${target} LANES=${lanes})
  target_compile_options(${target} PRIVATE -Wall -Wno-psabi -fno-math-errno -mavx2 -mfma ${ARGN})
  target_link_libraries(${target} PRIVATE OpenMP::OpenMP_CXX)
  install(TARGETS ${target} LIBRARY DESTINATION dragoman/model)
endfunction()

add_kernels(avx2 8)
add_kernels(avx512 16 -mavx512f -mavx512bw -mavx512dq -mavx512vl -mavx512vnni)
if(SIMULATE_AVX512)
  add_kernels(simulated 16 -O1)
endif()
