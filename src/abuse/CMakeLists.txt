atajo_library(abuse
  SOURCES block.cpp entries.cpp list_file.cpp list_sources.cpp lists.cpp reports.cpp reviews.cpp screening.cpp
  EMBED shared_hosts.txt
  PUBLIC atajo::classifier atajo::reputation
  PRIVATE absl::flat_hash_set absl::hash PkgConfig::re2)
