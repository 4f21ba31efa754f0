pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)
find_package(Python3 3.9 REQUIRED COMPONENTS Interpreter)

if(YOKE_HAS_CUDA)
  add_subdirectory(sim)
endif()
add_subdirectory(product)
