atajo_library(reputation
  SOURCES canonical.cpp google.cpp remote.cpp reputation.cpp
  PUBLIC atajo::links
  PRIVATE absl::strings PkgConfig::psl)
target_include_directories(atajo_reputation SYSTEM PRIVATE ${PROTOZERO_HEADERS})
