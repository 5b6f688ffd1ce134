atajo_library(telemetry
  SOURCES log.cpp metrics.cpp outage.cpp
  PUBLIC atajo::base
  PRIVATE spdlog::spdlog PkgConfig::prometheus)
