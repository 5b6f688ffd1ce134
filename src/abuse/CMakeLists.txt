atajo_library(abuse
  SOURCES block.cpp reports.cpp
  PUBLIC atajo::links)
