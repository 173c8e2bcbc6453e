# libsear, which is src/api and as much of sear_core as that reaches.

# One compilation serves the program and the library. Hidden symbols keep calls as direct as in an executable, and a
# section for each function lets the linker leave out what the library never calls.
set_target_properties(sear_core PROPERTIES POSITION_INDEPENDENT_CODE ON C_VISIBILITY_PRESET hidden)
target_compile_options(sear_core PRIVATE -ffunction-sections -fdata-sections)

include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

file(GLOB API_SOURCES CONFIGURE_DEPENDS src/api/*.c)
set(version_script ${PROJECT_SOURCE_DIR}/src/api/libsear.map)
add_library(libsear SHARED ${API_SOURCES})
set_target_properties(libsear PROPERTIES OUTPUT_NAME sear EXPORT_NAME sear VERSION ${PROJECT_VERSION} SOVERSION 0
                                         LINK_DEPENDS ${version_script})
target_include_directories(libsear
    PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>
    PRIVATE $<TARGET_PROPERTY:sear_core,INCLUDE_DIRECTORIES>)

# The bare archive, since the static libraries that the program takes with it cannot go into a shared one.
add_dependencies(libsear sear_core)
target_link_libraries(libsear PRIVATE $<TARGET_FILE:sear_core> ${DEPENDENCIES_LINK_LIBRARIES} ${IBERTY}
                                      Threads::Threads ${CMAKE_DL_LIBS} m)
# With -z now, no symbol is looked up inside a region that is being counted.
target_link_options(libsear PRIVATE LINKER:--version-script=${version_script},--gc-sections,--as-needed,-z,now)
if(NOT SEAR_SANITIZE) # clang leaves a sanitizer's functions to the program.
    target_link_options(libsear PRIVATE LINKER:--no-undefined)
endif()

# Both kinds of package file find the rest from where they lie, so an installed tree can be moved.
file(RELATIVE_PATH LIBDIR_TO_INCLUDEDIR ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(cmake/sear.pc.in sear.pc @ONLY)
write_basic_package_version_file(sear-config-version.cmake COMPATIBILITY SameMajorVersion)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/sear)
install(TARGETS libsear EXPORT sear-config LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR} COMPONENT library)
install(DIRECTORY include/sear DESTINATION ${CMAKE_INSTALL_INCLUDEDIR} COMPONENT library)
install(FILES ${PROJECT_BINARY_DIR}/sear.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig COMPONENT library)
install(EXPORT sear-config NAMESPACE sear:: DESTINATION ${package_folder} COMPONENT library)
install(FILES ${PROJECT_BINARY_DIR}/sear-config-version.cmake DESTINATION ${package_folder} COMPONENT library)
