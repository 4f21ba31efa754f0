# Each file is a program that steers the simulator, as the CTest test simulated-NAME.
file(GLOB sources CONFIGURE_DEPENDS *.c)
foreach(source ${sources})
  get_filename_component(name ${source} NAME_WE)
  add_executable(simulated-${name} ${source})
  target_link_libraries(simulated-${name} PRIVATE blas_support support kernels_sim sim_cub sim_cublas yoke ${CMAKE_DL_LIBS})
  add_test(NAME simulated-${name} COMMAND simulated-${name})
  set_tests_properties(simulated-${name} PROPERTIES LABELS sim)
endforeach()
