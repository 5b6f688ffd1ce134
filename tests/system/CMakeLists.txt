# The system tests preload this into the binary, which brings its own sanitizer if it has one.
add_library(power_loss MODULE EXCLUDE_FROM_ALL support/power_loss.cpp)
target_compile_options(power_loss PRIVATE -fno-sanitize=all)
target_link_options(power_loss PRIVATE -fno-sanitize=all)
