atajo_library(classifier
  SOURCES behaviour.cpp classifier.cpp features.cpp fitting.cpp lexicon.cpp model.cpp site.cpp training.cpp
  EMBED shipped.model words.txt
  PUBLIC atajo::links
  PRIVATE absl::flat_hash_map PkgConfig::psl)

# The tests train a model, which would take minutes unoptimised. Without fused multiplication, it comes out the same on
# every processor.
target_compile_options(atajo_classifier PRIVATE -O2 -ffp-contract=off)
