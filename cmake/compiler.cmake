set(CMAKE_CXX_STANDARD 23)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

# Most of the time that g++ and clang-tidy take on a file goes to its headers, so a folder's files are compiled a dozen
# at a time. Names in their anonymous namespaces must therefore differ.
option(ATAJO_UNITY "Compile several files as one unit" ON)
set(CMAKE_UNITY_BUILD ${ATAJO_UNITY})
set(CMAKE_UNITY_BUILD_BATCH_SIZE 12)
if(ATAJO_UNITY AND CMAKE_CXX_COMPILER_ID STREQUAL GNU)
  # It takes an included source for a header.
  add_compile_options(-Wno-subobject-linkage)
endif()

# Assertions stay on in every build.
set(CMAKE_CXX_FLAGS_RELEASE "-O2")
set(CMAKE_CXX_FLAGS_DEBUG "-Og -g1 -D_GLIBCXX_ASSERTIONS")

# Designated initialisers leave fields out on purpose.
add_compile_options(-Wall -Wextra -Wconversion -Wnon-virtual-dtor -Wno-missing-field-initializers
                    -fstack-protector-strong)
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13)
  # g++ 12 reports these inside std::string and std::optional for correct code.
  add_compile_options(-Wno-restrict -Wno-maybe-uninitialized)
endif()
if(ATAJO_WERROR)
  add_compile_options(-Werror)
endif()

if(ATAJO_SANITIZERS)
  add_compile_options(-fsanitize=${ATAJO_SANITIZERS} -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${ATAJO_SANITIZERS})
endif()

find_program(CCACHE ccache)
if(CCACHE)
  set(CMAKE_CXX_COMPILER_LAUNCHER ${CMAKE_COMMAND} -E env CCACHE_BASEDIR=${PROJECT_SOURCE_DIR} ${CCACHE})
endif()
