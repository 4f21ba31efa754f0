# The program behind `yoke bench`, and the module that holds its GPU code. Both live in lib/yoke/.
set(private_folder ${CMAKE_INSTALL_LIBDIR}/yoke)
target_compile_definitions(yoke_command PRIVATE BENCH_FROM_BIN="${bin_to_lib}/yoke/bench")

add_executable(yoke_bench
  main.c hardware.c loader.c report.c rounds.c
  copy/copy.c copy/held.c copy/hop.c
  jacobi/jacobi.c jacobi/problem.c jacobi/solver.c jacobi/sweep.c
  map/job.c map/map.c map/methods.c map/pattern.c map/stock.c map/upkeep.c)
set_source_files_properties(map/job.c PROPERTIES COMPILE_OPTIONS "${YOKE_FAST_MATH}")
target_link_libraries(yoke_bench PRIVATE yoke_cli m ${CMAKE_DL_LIBS})
set_target_properties(yoke_bench PROPERTIES
  OUTPUT_NAME bench RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${private_folder} INSTALL_RPATH "$ORIGIN/..")
add_dependencies(yoke_command yoke_bench)
install(TARGETS yoke_bench DESTINATION ${private_folder})

# The thread sanitizer cannot see OpenMP's barriers, so under it the loops run on one thread.
if(YOKE_SANITIZE MATCHES thread)
  target_compile_options(yoke_bench PRIVATE -fopenmp-simd -Wno-unknown-pragmas)
else()
  find_package(OpenMP REQUIRED COMPONENTS C)
  target_link_libraries(yoke_bench PRIVATE OpenMP::OpenMP_C)
endif()

if(YOKE_HAS_CUDA AND NOT YOKE_SANITIZE)
  add_library(yoke_bench_cuda MODULE cuda/module.c cuda/copy_peer.cu cuda/jacobi_peer.cu cuda/map_peer.cu)
  target_include_directories(yoke_bench_cuda PRIVATE ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/src)
  target_link_options(yoke_bench_cuda PRIVATE LINKER:--exclude-libs,ALL LINKER:-z,defs)
  set_target_properties(yoke_bench_cuda PROPERTIES
    PREFIX "" OUTPUT_NAME bench_cuda LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${private_folder} INSTALL_RPATH ""
    CUDA_RUNTIME_LIBRARY Static C_VISIBILITY_PRESET hidden CUDA_VISIBILITY_PRESET hidden)
  add_dependencies(yoke_bench yoke_bench_cuda)
  install(TARGETS yoke_bench_cuda DESTINATION ${private_folder})
endif()
