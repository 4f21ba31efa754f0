# Tests of what users type, in Python. Each test_NAME.py is the CTest test product-NAME.
file(GLOB scripts CONFIGURE_DEPENDS test_*.py)
foreach(script ${scripts})
  string(REGEX REPLACE ".*/test_(.*)\\.py" "\\1" name ${script})
  add_test(NAME product-${name} COMMAND Python3::Interpreter -B ${script})
  set_tests_properties(product-${name} PROPERTIES TIMEOUT 300 LABELS product ENVIRONMENT BUILD_DIR=${PROJECT_BINARY_DIR})
endforeach()
# The longest starts first.
set_tests_properties(product-drop_in_suites PROPERTIES COST 100 TIMEOUT 600)

if(YOKE_HAS_CUDA)
  # The benchmarks, with a stand-in for their loader.
  find_package(OpenMP REQUIRED COMPONENTS C CXX)
  add_executable(bench-sim simulated_module.c simulated_cublas_module.c
    "$<FILTER:$<TARGET_OBJECTS:yoke_bench>,EXCLUDE,/loader\\.c>")
  target_link_libraries(bench-sim PRIVATE $<TARGET_PROPERTY:yoke_bench,LINK_LIBRARIES> sim_cub)
  set_target_properties(bench-sim PROPERTIES LINKER_LANGUAGE CXX)
  yoke_use_simulator(bench-sim)

  add_library(nvtx_recorder MODULE nvtx_recorder.c)
  target_include_directories(nvtx_recorder SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
  set_target_properties(nvtx_recorder PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})

  # Not a test, but a benchmark for people to run.
  add_executable(trace_cost)
  yoke_add_as_cuda(trace_cost ../../scripts/trace_cost.c)
  target_link_libraries(trace_cost PRIVATE yoke)

  foreach(name threads callbacks)
    add_executable(runtime_${name} runtime_${name}.cu)
    target_link_libraries(runtime_${name} PRIVATE yoke Threads::Threads ${CMAKE_DL_LIBS})
    add_test(NAME gpu-runtime-${name} COMMAND runtime_${name})
    add_test(NAME gpu-runtime-${name}-repeated COMMAND runtime_${name} 0,0)
    set_tests_properties(gpu-runtime-${name} gpu-runtime-${name}-repeated PROPERTIES LABELS gpu SKIP_RETURN_CODE 77)
  endforeach()

  # The other tests hide real GPUs. These take them where there are any.
  add_test(NAME example-sort-vector COMMAND sort_vector 3000000)
  add_test(NAME example-thrust-threads COMMAND thrust_threads)
endif()
