atajo_library(transfer
  SOURCES csv_source.cpp exporter.cpp importer.cpp layout.cpp
  PUBLIC atajo::clicks atajo::links)
