atajo_library(reputation
  SOURCES canonical.cpp reputation.cpp
  PUBLIC atajo::links
  PRIVATE PkgConfig::psl)
