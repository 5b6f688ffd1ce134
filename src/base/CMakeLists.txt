atajo_library(base
  SOURCES address.cpp bytes.cpp crypto.cpp file.cpp periodic.cpp pool.cpp quantity.cpp text.cpp time.cpp
  PUBLIC fmt::fmt Threads::Threads
  PRIVATE absl::strings absl::time ICU::uc PkgConfig::sodium)
