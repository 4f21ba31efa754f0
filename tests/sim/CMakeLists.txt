# A folder of its own, so that only a program that asks for the simulator finds it.
add_library(sim SHARED calls.c contexts.c memory.c peers.c queue.c streams.c visible.c work.c
  ${PROJECT_SOURCE_DIR}/src/base/region.c)
target_include_directories(sim PRIVATE ${PROJECT_SOURCE_DIR}/src INTERFACE ${PROJECT_SOURCE_DIR}/tests)
target_include_directories(sim SYSTEM PUBLIC ${CUDAToolkit_INCLUDE_DIRS})
target_link_libraries(sim PRIVATE Threads::Threads)
set_target_properties(sim PROPERTIES OUTPUT_NAME cuda SOVERSION 1 LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/sim)

# Builds a target's YOKE_KERNELs for the simulator, and links it.
function(yoke_use_simulator target)
  target_compile_options(${target} PRIVATE "SHELL:-include ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/kernel.h")
  target_link_libraries(${target} PRIVATE sim)
endfunction()
