# The command is a client of the public interface. It borrows only the pure helpers of base/.
pkg_check_modules(JANSSON REQUIRED IMPORTED_TARGET jansson>=2.11)

add_executable(yoke_command
  main.c console.c document.c options.c table.c teams.c
  devices.c
  ../base/text.c)
target_include_directories(yoke_command PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(yoke_command PRIVATE yoke PkgConfig::JANSSON)
set_target_properties(yoke_command PROPERTIES OUTPUT_NAME yoke)
install(TARGETS yoke_command)
