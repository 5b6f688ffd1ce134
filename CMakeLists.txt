cmake_minimum_required(VERSION 3.25)
project(Atajo VERSION 0.1.0 DESCRIPTION "A URL shortener for global read traffic" LANGUAGES CXX)

option(ATAJO_TESTS "Define the test targets, which need GoogleTest and RapidCheck" OFF)
option(ATAJO_WERROR "Treat warnings as errors, as CI does" OFF)
set(ATAJO_SANITIZERS "" CACHE STRING "The value of -fsanitize=, if any")

include(cmake/compiler.cmake)
include(cmake/dependencies.cmake)
include(cmake/library.cmake)

# A folder may depend only on those before it.
add_subdirectory(src/base)
add_subdirectory(src/telemetry)
add_subdirectory(src/accounts)
add_subdirectory(src/visitors)
add_subdirectory(src/links)
add_subdirectory(src/clicks)
add_subdirectory(src/abuse/reputation)
add_subdirectory(src/transfer)
add_subdirectory(src/jobs)
add_subdirectory(src/http)
add_subdirectory(src/api)
add_subdirectory(src/backends/sql)
add_subdirectory(src/backends/sqlite)
add_subdirectory(src/backends/sqlite/clicks)
add_subdirectory(src/app)

add_subdirectory(bench)

if(ATAJO_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
