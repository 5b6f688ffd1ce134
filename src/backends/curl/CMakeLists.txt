atajo_library(curl
  SOURCES client.cpp
  PUBLIC atajo::reputation
  PRIVATE PkgConfig::curl)
