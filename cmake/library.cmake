# libsear, which is src/api and as much of sear_core as that reaches.

# One compilation serves the program and the library. Hidden symbols keep calls as direct as in an executable, and a
# section for each function lets the linker leave out what the library never calls.
set_target_properties(sear_core PROPERTIES POSITION_INDEPENDENT_CODE ON C_VISIBILITY_PRESET hidden)
target_compile_options(sear_core PRIVATE -ffunction-sections -fdata-sections)
