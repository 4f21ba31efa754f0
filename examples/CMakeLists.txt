# NAME is built by the best compiler there is. The tests also run NAME-cpu, from the C compiler, and NAME-sim.
function(yoke_add_example name)
  set(targets ${name})
  if(YOKE_HAS_CUDA AND NOT YOKE_SANITIZE)
    add_executable(${name})
    yoke_add_as_cuda(${name} ${name}.c)
  else()
    add_executable(${name} ${name}.c)
  endif()
  if(YOKE_TESTS)
    add_executable(${name}-cpu ${name}.c)
    list(APPEND targets ${name}-cpu)
  endif()
  if(TARGET sim)
    add_executable(${name}-sim ${name}.c)
    yoke_use_simulator(${name}-sim)
    list(APPEND targets ${name}-sim)
  endif()
  foreach(target ${targets})
    target_compile_options(${target} PRIVATE ${YOKE_FAST_MATH})
    target_link_libraries(${target} PRIVATE yoke m ${ARGN})
  endforeach()
endfunction()

yoke_add_example(gaussian)

# These have no kernel of their own, so any C compiler builds them for the GPUs.
foreach(name products vectors)
  add_executable(${name} ${name}.c)
  target_link_libraries(${name} PRIVATE yoke m)
endforeach()

find_package(MPI QUIET COMPONENTS C)
if(MPI_C_FOUND)
  yoke_add_example(jacobi_mpi MPI::MPI_C)
endif()

# Fast maths would reorder the sums, and the solver is compared bit for bit.
block()
  unset(YOKE_FAST_MATH)
  yoke_add_example(jacobi)
endblock()

# CMake's own target gives OpenMP's flag only to the C compiler.
find_package(OpenMP REQUIRED COMPONENTS C)
add_library(example_openmp INTERFACE)
target_link_libraries(example_openmp INTERFACE OpenMP::OpenMP_C)
target_compile_options(example_openmp INTERFACE $<$<COMPILE_LANGUAGE:CUDA>:-Xcompiler=${OpenMP_C_FLAGS}>)
yoke_add_example(openmp_peer example_openmp)
