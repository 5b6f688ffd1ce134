atajo_library(jobs
  SOURCES cache_jobs.cpp click_jobs.cpp job.cpp log_follower.cpp worker_jobs.cpp
  PUBLIC atajo::clicks atajo::links)
