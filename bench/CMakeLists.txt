add_executable(bench_load EXCLUDE_FROM_ALL load.cpp traffic.cpp)
add_executable(bench_no_parse EXCLUDE_FROM_ALL no_parse.cpp)
target_link_libraries(bench_load PRIVATE atajo::base)
target_link_libraries(bench_no_parse PRIVATE atajo::base)
