# atajo_library(NAME SOURCES ... [EMBED ...] [PUBLIC ...] [PRIVATE ...])
#
# Makes the folder's library, atajo::NAME. PUBLIC and PRIVATE name what it links to. Each EMBED file becomes a header
# with the same path plus ".h"; embed.cmake says what is in it.
function(atajo_library name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;EMBED;PUBLIC;PRIVATE")
  add_library(atajo_${name} STATIC ${arg_SOURCES})
  add_library(atajo::${name} ALIAS atajo_${name})
  target_include_directories(atajo_${name} PUBLIC ${PROJECT_SOURCE_DIR}/src)
  target_include_directories(atajo_${name} SYSTEM PUBLIC ${PROJECT_BINARY_DIR}/generated)
  target_link_libraries(atajo_${name} PUBLIC ${arg_PUBLIC} PRIVATE ${arg_PRIVATE})

  foreach(file IN LISTS arg_EMBED)
    set(input ${CMAKE_CURRENT_SOURCE_DIR}/${file})
    file(RELATIVE_PATH path ${PROJECT_SOURCE_DIR}/src ${input})
    set(output ${PROJECT_BINARY_DIR}/generated/${path}.h)
    add_custom_command(
      OUTPUT ${output}
      COMMAND ${CMAKE_COMMAND} -DINPUT=${input} -DOUTPUT=${output} -P ${PROJECT_SOURCE_DIR}/cmake/embed.cmake
      DEPENDS ${input} ${PROJECT_SOURCE_DIR}/cmake/embed.cmake
      COMMENT "Embedding ${path}")
    target_sources(atajo_${name} PRIVATE ${output})
  endforeach()
endfunction()
