#include "clicks/spool.h"

#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <fstream>
#include <utility>

#include "clicks/fixtures.h"

namespace {
thread_local bool next_sync_fails = false;
}  // namespace

// It takes the place of the C library's in this program, since no limit of a process makes a sync fail.
// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): the C library's name is a reserved one.
extern "C" int fdatasync(int descriptor) {
  if (!std::exchange(next_sync_fails, false)) return static_cast<int>(::syscall(SYS_fdatasync, descriptor));
  errno = EIO;
  return -1;
}

namespace atajo::testing {
namespace {

namespace fs = std::filesystem;
using ::testing::ElementsAre;
using ::testing::IsEmpty;
using ::testing::SizeIs;

class Spool : public ::testing::Test {
 protected:
  Spool() { add_spool_gauges(metrics, folder.path()); }

  SpoolWriter writer(std::uint64_t max_bytes = 1 << 20) {
    return {{.folder = folder.path(), .max_bytes = max_bytes}, SpoolWriter::Survives::a_crash};
  }

  Batch batch(std::string_view code, std::size_t clicks = 1) {
    return batch_of(std::vector(clicks, click_on(code, clock.now())));
  }

  /// A finished segment, with a batch for each code. Returns its path.
  std::string write_segment(std::initializer_list<std::string_view> codes) {
    SpoolWriter one = writer();
    for (const std::string_view code : codes) must(one.append(batch(code)));
    return segments_in(folder.path()).back();
  }

  /// The code of each batch that is delivered.
  std::vector<std::string> deliver() {
    std::vector<std::string> codes;
    progress = must(reader.deliver([&](std::span<const Batch> batches) -> Result<void> {
      for (const Batch& each : batches) codes.emplace_back(each.clicks.at(0).code);
      return {};
    }));
    return codes;
  }

  static void overwrite(const std::string& path, std::size_t offset, std::string_view bytes) {
    std::fstream(path, std::ios::in | std::ios::out | std::ios::binary).seekp(static_cast<long>(offset)) << bytes;
  }

  double waiting() { return metric(metrics, R"(atajo_clicks_waiting{in="spool"})"); }
  double lost() { return metric(metrics, R"(atajo_clicks_dropped_total{reason="damaged"})"); }

  Scratch folder;
  ManualClock clock;
  Metrics metrics;
  SpoolReader reader{folder.path(), clock, metrics};
  SpoolReader::Progress progress;
};

TEST(BatchFormat, KeepsEveryFieldAndRefusesEveryTruncation) {
  Batch batch = batch_of({click_on("a", at("2027-01-05T10:00:00.000001Z")), click_on("ñ/b", Time(), "news.example")});
  batch.arrival = at("2027-01-05T10:00:01Z");
  batch.clicks[0].bot = true;
  Click& second = batch.clicks[1];
  second.number = 900;
  second.domain = "s.example";
  second.visitor = ~std::uint64_t{0};
  second.rule = 63;
  second.qr = true;

  const std::string bytes = encode_batch(batch);
  const Batch decoded = must(decode_batch(bytes));
  EXPECT_EQ(decoded.source, batch.source);
  EXPECT_EQ(decoded.arrival, batch.arrival);
  EXPECT_EQ(decoded.clicks, batch.clicks);
  for (std::size_t size = 0; size < bytes.size(); ++size) EXPECT_FALSE(decode_batch(bytes.substr(0, size))) << size;
}

TEST_F(Spool, AReaderFollowsLiveSegmentsAndDeletesOnlyFinishedOnes) {
  SpoolWriter first = writer();
  {
    SpoolWriter second = writer();
    must(first.append(batch("a", 2)));
    must(second.append(batch("b", 3)));
    EXPECT_EQ(waiting(), 5);
    EXPECT_THAT(deliver(), ElementsAre("a", "b"));
    EXPECT_EQ(waiting(), 0);
    must(second.append(batch("c")));
    EXPECT_THAT(segments_in(folder.path()), SizeIs(2));
  }
  EXPECT_THAT(deliver(), ElementsAre("c"));
  EXPECT_THAT(deliver(), IsEmpty());
  EXPECT_THAT(segments_in(folder.path()), SizeIs(1));
}

TEST_F(Spool, KeepsWhatTheSinkFailedToTake) {
  write_segment({"a"});
  EXPECT_FALSE(reader.deliver([](std::span<const Batch>) -> Result<void> { return unavailable("down"); }));
  EXPECT_EQ(waiting(), 1);
  EXPECT_THAT(deliver(), ElementsAre("a"));
}

TEST_F(Spool, ATailTornAtAnyByteLosesOnlyItsOwnRecord) {
  const auto whole = fs::file_size(write_segment({"a"}));
  deliver();
  int tears = 0;
  for (auto size = fs::file_size(write_segment({"a", "b"})) - 1; size >= whole; --size, write_segment({"a", "b"})) {
    fs::resize_file(segments_in(folder.path()).at(0), size);
    ASSERT_THAT(deliver(), ElementsAre("a"));
    ASSERT_THAT(segments_in(folder.path()), IsEmpty());
    ++tears;
  }
  EXPECT_EQ(metric(metrics, "atajo_spool_torn_segments_total"), tears);
  EXPECT_EQ(metric(metrics, "atajo_spool_damaged_segments_total"), 0);
  EXPECT_EQ(lost(), tears);
}

TEST_F(Spool, HalfARecordInALiveSegmentIsLeftForItsWriter) {
  SpoolWriter live = writer();
  must(live.append(batch("a")));
  const std::string path = segments_in(folder.path()).at(0);
  std::ofstream(path, std::ios::app) << "\xff\xc0\xfe\xc1 half";
  EXPECT_THAT(deliver(), ElementsAre("a"));
  must(live.append(batch("b")));
  EXPECT_THAT(deliver(), ElementsAre("b"));
  EXPECT_EQ(metric(metrics, "atajo_spool_torn_segments_total"), 0);
}

TEST_F(Spool, ADamagedSegmentIsSetAsideAndItsSoundRecordsAreSaved) {
  const std::string path = write_segment({"a", "b", "c"});
  overwrite(path, fs::file_size(path) / 2, "damage");
  EXPECT_THAT(deliver(), ElementsAre("a", "c"));
  EXPECT_THAT(segments_in(folder.path()), IsEmpty());
  EXPECT_THAT(segments_in(folder / "damaged"), SizeIs(1));
  EXPECT_EQ(metric(metrics, "atajo_spool_damaged_segments_total"), 1);
  EXPECT_EQ(lost(), 1);
}

TEST_F(Spool, ASegmentThatCantBeSetAsideHoldsUpNoOther) {
  const std::string path = write_segment({"a", "b", "c"});
  overwrite(path, fs::file_size(path) / 2, "damage");
  write_segment({"d"});
  std::ofstream(folder / "damaged") << "A file is in the folder's way.";
  EXPECT_FALSE(reader.deliver([](std::span<const Batch> /*batches*/) { return Result<void>(); }));
  EXPECT_THAT(segments_in(folder.path()), ElementsAre(path));
}

TEST_F(Spool, ADamagedVersionIsNotTakenForANewerOneAndFewDamagedSegmentsAreKept) {
  for (int i = 0; i < 20; ++i) {
    overwrite(write_segment({"a"}), 8, "\x07");
    ASSERT_THAT(deliver(), ElementsAre("a"));
  }
  EXPECT_THAT(segments_in(folder / "damaged"), SizeIs(16));
}

TEST_F(Spool, ANewerSegmentIsKeptAndHoldsBackOnlyCompleteness) {
  overwrite(write_segment({"a"}), 8, std::string_view("\x02\0\0\0\xfd\xff\xff\xff", 8));
  write_segment({"b"});
  EXPECT_THAT(deliver(), ElementsAre("b"));
  EXPECT_FALSE(progress.complete_through);
  EXPECT_EQ(waiting(), 1);
  EXPECT_THAT(metrics.render(), ::testing::ContainsRegex("reading the spool\"} 1"));
}

TEST_F(Spool, WritersShareTheLimitAndRecoverOnceItIsRead) {
  constexpr std::uint64_t limit = 4096;
  std::array writers{writer(limit), writer(limit)};
  std::size_t written = 0;
  while (writers[written % 2].append(batch("a", 5))) ++written;
  for (SpoolWriter& each : writers) EXPECT_EQ(code_of(each.append(batch("a", 5))), spool_full);
  EXPECT_LE(metric(metrics, "atajo_spool_bytes"), limit);
  EXPECT_GT(metric(metrics, "atajo_spool_bytes"), limit * 0.9);

  EXPECT_THAT(deliver(), SizeIs(written));
  EXPECT_EQ(metric(metrics, "atajo_spool_bytes"), 0);
  for (SpoolWriter& each : writers) must(each.append(batch("b", 5)));
}

TEST_F(Spool, AWriteThatFailsHalfwayDeliversNothingAndSpoilsNoOther) {
  SpoolWriter one = writer();
  must(one.append(batch("a")));

  EXPECT_EQ(code_of(with_file_size_limit(1000, [&] { return one.append(batch("b", 500)); })), "unavailable");
  must(one.append(batch("c")));
  EXPECT_THAT(deliver(), ElementsAre("a", "c"));
  EXPECT_EQ(lost(), 0);
}

TEST_F(Spool, ARecordWhoseSyncFailedIsNotDeliveredBesideItsRetry) {
  SpoolWriter one({.folder = folder.path(), .max_bytes = 1 << 20}, SpoolWriter::Survives::power_loss);
  must(one.append(batch("a")));
  next_sync_fails = true;
  EXPECT_EQ(code_of(one.append(batch("b"))), "unavailable");
  must(one.append(batch("b")));
  EXPECT_THAT(deliver(), ElementsAre("a", "b"));
}

TEST_F(Spool, IsCompleteOnlyAsFarAsEveryLivingWriterHasPromised) {
  SpoolWriter prompt = writer();
  must(prompt.promise(clock.now() - 1s));
  {
    SpoolWriter stuck = writer();
    must(stuck.promise(clock.now() - 1h));
    deliver();
    EXPECT_EQ(progress.complete_through, clock.now() - 1h);
  }
  deliver();
  EXPECT_EQ(progress.complete_through, clock.now() - 1s);
}

TEST_F(Spool, ABacklogComesInPartsAndIsNotCompleteUntilTheLast) {
  for (int i = 0; i < 70; ++i) write_segment({"a"});
  const std::size_t first = deliver().size();
  EXPECT_TRUE(progress.more);
  EXPECT_FALSE(progress.complete_through);
  EXPECT_THAT(deliver(), SizeIs(70 - first));
  EXPECT_FALSE(progress.more);
  EXPECT_EQ(progress.complete_through, clock.now());
}

}  // namespace
}  // namespace atajo::testing
