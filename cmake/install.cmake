# What `cmake --install` copies, apart from the library. The event tables and the viewer are inside the program.
include(GNUInstallDirs)

# After `sudo make install` this file is root's, and the user's next installation could not write over it.
install(CODE "file(REMOVE \"${CMAKE_BINARY_DIR}/install_manifest.txt\")")

install(TARGETS sear)
install(FILES README.md TYPE DOC)
install(DIRECTORY docs TYPE DOC)
install(FILES packaging/sear.bash DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions RENAME sear)
install(FILES packaging/sear.zsh DESTINATION ${CMAKE_INSTALL_DATADIR}/zsh/site-functions RENAME _sear)
install(FILES packaging/sear.fish DESTINATION ${CMAKE_INSTALL_DATADIR}/fish/vendor_completions.d)

# sear writes its own manual pages, so a cross build needs an emulator for them.
if(CMAKE_CROSSCOMPILING AND NOT CMAKE_CROSSCOMPILING_EMULATOR)
    install(CODE [[message(STATUS "Leaving out the manual pages: they need CMAKE_CROSSCOMPILING_EMULATOR")]])
else()
    install(CODE "
        set(emulator \"${CMAKE_CROSSCOMPILING_EMULATOR}\")
        set(folder \"${PROJECT_BINARY_DIR}/manual-pages\")
        execute_process(COMMAND \${emulator} \"$<TARGET_FILE:sear>\" help --write-manual \${folder} RESULT_VARIABLE failed)
        if(failed)
            message(FATAL_ERROR \"sear could not write its manual pages\")
        endif()
        get_filename_component(destination \"${CMAKE_INSTALL_MANDIR}/man1\" ABSOLUTE BASE_DIR \"\${CMAKE_INSTALL_PREFIX}/\")
        file(INSTALL \${folder}/ DESTINATION \${destination} PATTERN *.1)
        file(REMOVE_RECURSE \${folder})")
endif()
