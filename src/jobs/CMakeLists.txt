atajo_library(jobs
  SOURCES cache_jobs.cpp job.cpp worker_jobs.cpp
  PUBLIC atajo::links)
