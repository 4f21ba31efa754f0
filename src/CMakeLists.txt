# The layers, from the bottom up. Unit tests link these objects directly.
add_library(yoke_objects OBJECT
  base/failure.c base/log.c base/process.c base/quota.c base/region.c base/settings.c base/sized.c base/text.c base/version.c
  base/call.c base/gate.c base/limit.c base/stack.c base/tree.c base/wait.c
  topology/allotment.c topology/cores.c topology/file.c topology/locality.c topology/machine.c topology/placement.c
  topology/site.c
  backend/cpu/blas.c backend/cpu/cpu.c backend/cpu/openblas.c
  trace/claim.c trace/event.c trace/file.c trace/path.c trace/sheet.c trace/stopwatch.c trace/trace.c
  team/admission.c team/attachment.c team/device.c team/drain.c team/gang.c team/job.c team/lane.c team/ledger.c
  team/location.c team/memory.c team/place.c team/promise.c team/roster.c team/runtime.c team/seat.c team/station.c
  team/team.c team/trimmer.c
  rank/bind.c rank/bundle.c rank/hardware.c rank/launcher.c rank/plan.c rank/report.c rank/survey.c rank/visible.c
  transfer/copy.c transfer/host.c transfer/link.c transfer/managed.c transfer/pool.c transfer/port.c transfer/pump.c
  transfer/ring.c transfer/transfer.c transfer/watchdog.c
  array/array.c array/catalogue.c array/fingerprint.c array/hold.c array/split.c array/traffic.c
  blas/plan/call.c blas/plan/convoy.c blas/plan/grid.c blas/plan/grow.c blas/plan/shelf.c blas/plan/step.c
  blas/plan/block.c blas/plan/sweep.c blas/plan/task.c blas/plan/tile.c blas/recovery.c
  blas/batch.c blas/batch_cpu.c blas/cost.c blas/crew.c blas/elements.c blas/entry.c blas/express.c blas/overlap.c
  blas/partners.c blas/problem.c blas/queue.c blas/routines.c blas/scale.c blas/solve.c blas/sources.c
  blas/granules.c blas/host_ranges.c blas/spread.c blas/tiny_check.c blas/tiny_run.c blas/vectors.c blas/workshop.c
  map/accumulator.c map/cpu_lane.c map/fault.c map/gpu_lane.c map/gpu_totals.c map/loans.c map/map.c map/operand.c
  map/plan.c map/reserve.c map/run.c)
target_sources(yoke_objects PRIVATE
  sort/cut.c sort/gpu.c sort/pass.c sort/plan.c sort/radix.c sort/reserve.c sort/sort.c sort/spare.c)

if(YOKE_HAS_CUDA)
  target_sources(yoke_objects PRIVATE
    backend/cuda/context.c backend/cuda/cublas.c backend/cuda/driver.c backend/cuda/nvtx.c backend/cuda/operations.c
    backend/cuda/peer.c backend/cuda/query.c backend/cuda/sorter.c
    backend/cuda/deferral.c backend/cuda/loss.c)
  target_include_directories(yoke_objects SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
else()
  target_sources(yoke_objects PRIVATE backend/cuda/absent.c)
endif()
target_include_directories(yoke_objects PUBLIC ${PROJECT_SOURCE_DIR}/include ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(yoke_objects PUBLIC PkgConfig::HWLOC Threads::Threads ${CMAKE_DL_LIBS})
set_target_properties(yoke_objects PROPERTIES C_VISIBILITY_PRESET hidden)

add_library(yoke SHARED)
add_library(yoke::yoke ALIAS yoke)
target_link_libraries(yoke PRIVATE yoke_objects)
target_include_directories(yoke PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
# Workers may still be asleep in this code when a program unloads it.
target_link_options(yoke PRIVATE LINKER:-z,nodelete LINKER:--version-script=${PROJECT_SOURCE_DIR}/cmake/yoke.map)
# A guarded call enters its own function again, and a tool that wraps the function must not see that as a second call.
target_link_options(yoke PRIVATE LINKER:-Bsymbolic-functions)
# The interface only grows, so the soname does not follow the version.
set_target_properties(yoke PROPERTIES
  VERSION ${PROJECT_VERSION} SOVERSION 0 INSTALL_RPATH "" LINK_DEPENDS ${PROJECT_SOURCE_DIR}/cmake/yoke.map)

# The sanitizers' builds run on the simulator, which has a stand-in for the module.
if(YOKE_HAS_CUDA AND NOT YOKE_SANITIZE)
  add_subdirectory(backend/cuda/cub)
endif()

file(RELATIVE_PATH pc_to_prefix ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_PREFIX})
string(REGEX REPLACE "/$" "" pc_to_prefix ${pc_to_prefix})
configure_file(${PROJECT_SOURCE_DIR}/cmake/yoke.pc.in yoke.pc @ONLY)

install(TARGETS yoke EXPORT yoke)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/include/yoke TYPE INCLUDE)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/yoke.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
