# Each file is a program that tests one private part of the library, as the CTest test unit-NAME.
file(GLOB sources CONFIGURE_DEPENDS *.c)
foreach(source ${sources})
  get_filename_component(name ${source} NAME_WE)
  add_executable(unit-${name} ${source})
  target_link_libraries(unit-${name} PRIVATE support yoke_objects)
  add_test(NAME unit-${name} COMMAND unit-${name})
  set_tests_properties(unit-${name} PROPERTIES LABELS unit)
endforeach()
