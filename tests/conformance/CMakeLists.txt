add_library(conformance OBJECT accumulator.c array.c chunk.c enter.c hold.c huge.c job.c memory.c operand.c refusal.c team.c
  blas/argument.c blas/batch.c blas/bounds.c blas/common.c blas/held.c blas/precision.c blas/routine.c
  cxx.cpp huge_sort.c sort.c)
target_link_libraries(conformance PUBLIC blas_support support yoke)

# conformance-KIND has the kernels of that kind.
function(yoke_add_suite kind has_driver on_hardware)
  add_executable(conformance-${kind} suite.c)
  target_compile_definitions(conformance-${kind} PRIVATE HAS_DRIVER=${has_driver} ON_HARDWARE=${on_hardware})
  target_link_libraries(conformance-${kind} PRIVATE conformance kernels_${kind} ${ARGN} ${CMAKE_DL_LIBS})
endfunction()

function(yoke_run_suite name kind)
  add_test(NAME ${kind}-${name} COMMAND conformance-${kind} ${ARGN})
  set_tests_properties(${kind}-${name} PROPERTIES LABELS ${kind} ENVIRONMENT "${environment}")
endfunction()

yoke_add_suite(cpu 0 0)
yoke_run_suite(1 cpu cpu)
yoke_run_suite(3 cpu cpu,cpu,cpu)
if(NOT YOKE_SANITIZE)
  yoke_run_suite(huge cpu cpu huge)
endif()
if(NOT YOKE_HAS_CUDA)
  return()
endif()

add_library(conformance_driver OBJECT guest.c loss.c blas/handle.c blas/pinned.c)
target_include_directories(conformance_driver SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})

yoke_add_suite(sim 1 0 conformance_driver sim_cub sim_cublas)
foreach(devices 0 0,1 0,1,2 0,1,2,3,4,5,6,7)
  string(REGEX MATCHALL "[0-9]" gpus ${devices})
  list(LENGTH gpus gpus)
  set(environment SIM_GPUS=${gpus} SIM_SEED=${gpus} TEST_SEED=${gpus})
  yoke_run_suite(${gpus} sim ${devices})
  yoke_run_suite(${gpus}-loss sim ${devices} reset fatal)
endforeach()
set(environment SIM_GPUS=2 TEST_TRACE=conformance.json)
yoke_run_suite(traced sim 1,0,1 enter reset fatal)
set(environment SIM_GPUS=2)
yoke_run_suite(repeated sim 1,0,1)
if(NOT YOKE_SANITIZE)
  yoke_run_suite(huge sim 0,1 huge)
endif()

# These skip where there is no GPU.
if(TARGET kernels_gpu)
  set(environment "")
  yoke_add_suite(gpu 1 1 conformance_driver CUDA::cuda_driver)
  # The default path would include the folder of the toolkit's stub.
  set_target_properties(conformance-gpu PROPERTIES
    BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH "$ORIGIN/../${CMAKE_INSTALL_LIBDIR}")
  add_test(NAME gpu COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/on-gpu.sh $<TARGET_FILE:conformance-gpu>)
  set_tests_properties(gpu PROPERTIES LABELS gpu SKIP_RETURN_CODE 77)
endif()
