# The library opens this at run time, from lib/yoke/.
add_library(yoke_cub MODULE module.cu)
target_include_directories(yoke_cub PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_link_options(yoke_cub PRIVATE LINKER:--exclude-libs,ALL LINKER:-z,defs)
set_target_properties(yoke_cub PROPERTIES
  LIBRARY_OUTPUT_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/yoke INSTALL_RPATH ""
  CUDA_RUNTIME_LIBRARY Static CUDA_VISIBILITY_PRESET hidden)
install(TARGETS yoke_cub DESTINATION ${CMAKE_INSTALL_LIBDIR}/yoke)
