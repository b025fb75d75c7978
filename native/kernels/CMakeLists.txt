# Training's kernels: a module for each instruction set. `compiled.py` picks the best.
option(SIMULATE_AVX512 "Also build the 16-lane kernels from AVX2 instructions, for tests" OFF)

function(add_kernels isa lanes)
  set(target _kernels_${isa})
  nanobind_add_module(${target} NOMINSIZE attention.cpp module.cpp muon.cpp product.cpp rows.cpp)
  target_compile_definitions(${target} PRIVATE MODULE_NAME=${target} ISA=${isa} LANES=${lanes})
  target_compile_options(${target} PRIVATE -Wall -Wno-psabi -fno-math-errno -mavx2 -mfma ${ARGN})
  target_link_libraries(${target} PRIVATE OpenMP::OpenMP_CXX)
  install(TARGETS ${target} LIBRARY DESTINATION dragoman)
endfunction()

add_kernels(avx2 8)
add_kernels(avx512 16 -mavx512f -mavx512bw -mavx512dq -mavx512vl)  # VNNI is asked for at run time
if(SIMULATE_AVX512)
  add_kernels(simulated 16 -O1)
endif()
