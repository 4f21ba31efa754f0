# process-KIND tests yoke as a guest in a process that exits, forks, cancels threads or has limits.
add_library(process_tests OBJECT cancel.c exit.c fork.c limits.c main.c stack.c work.c)
target_link_libraries(process_tests PUBLIC support yoke)

add_executable(process-cpu)
target_link_libraries(process-cpu PRIVATE process_tests kernels_cpu)
add_test(NAME cpu-process COMMAND process-cpu cpu)
set_tests_properties(cpu-process PROPERTIES LABELS cpu)

if(YOKE_HAS_CUDA)
  add_executable(process-sim)
  target_link_libraries(process-sim PRIVATE process_tests kernels_sim sim_cub sim_cublas)
  add_test(NAME sim-process COMMAND process-sim 0,1)
  set_tests_properties(sim-process PROPERTIES LABELS sim ENVIRONMENT SIM_GPUS=2)
endif()

# conformance/on-gpu.sh runs it.
if(TARGET kernels_gpu)
  add_executable(process-gpu)
  target_link_libraries(process-gpu PRIVATE process_tests kernels_gpu)
  set_target_properties(process-gpu PROPERTIES
    BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH "$ORIGIN/../${CMAKE_INSTALL_LIBDIR}")
endif()
