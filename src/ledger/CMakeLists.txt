atajo_library(ledger
  SOURCES bookkeeper.cpp entries.cpp handovers.cpp ledger.cpp quotas.cpp
  PUBLIC atajo::jobs
  PRIVATE atajo::abuse)
