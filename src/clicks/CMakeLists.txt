atajo_library(clicks
  SOURCES analytics.cpp buckets.cpp click.cpp counter.cpp question.cpp recorder.cpp retention.cpp spool.cpp
  PUBLIC atajo::links atajo::visitors
  PRIVATE absl::flat_hash_map absl::time PkgConfig::sodium)
