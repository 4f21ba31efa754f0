# The library opens this at run time, from lib/yoke/.
add_library(yoke_cub MODULE module.cu)
target_include_directories(yoke_cub PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_link_options(yoke_cub PRIVATE ${YOKE_MODULE_LINK_OPTIONS})
set_target_properties(yoke_cub PROPERTIES
  LIBRARY_OUTPUT_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/yoke INSTALL_RPATH ""
  CUDA_RUNTIME_LIBRARY Static CUDA_VISIBILITY_PRESET hidden)
# A parent project may build only its own program, which must still be able to sort.
if(NOT PROJECT_IS_TOP_LEVEL)
  add_dependencies(yoke yoke_cub)
endif()
install(TARGETS yoke_cub DESTINATION ${CMAKE_INSTALL_LIBDIR}/yoke)
