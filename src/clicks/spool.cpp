#include "clicks/spool.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cerrno>
#include <cstring>
#include <deque>
#include <filesystem>
#include <iterator>
#include <thread>
#include <utility>
#include <vector>

#include "base/crypto.h"
#include "telemetry/log.h"

namespace atajo {
namespace {

static_assert(std::endian::native == std::endian::little, "Headers are stored as they lie in memory.");

constexpr std::string_view segment_suffix = ".clicks";
constexpr std::string_view promise_suffix = ".writer";
constexpr std::uint32_t segment_version = 1;
constexpr std::uint64_t segment_bytes = 4 << 20;
constexpr std::uint64_t max_record_bytes = 64 << 20;
constexpr Duration segment_life = 1min;
constexpr std::size_t segments_per_delivery = 64;
constexpr std::size_t damaged_segments_kept = 16;

struct SegmentHeader {
  std::array<char, 8> magic{'A', 'T', 'A', 'J', 'O', 'S', 'P', 'L'};
  std::uint32_t version = segment_version;
  std::uint32_t inverted_version = ~segment_version;  ///< Tells a newer version from a damaged one.

  // Both are overwritten in place, and feed only the metrics.
  std::uint64_t clicks_written = 0;
  std::uint64_t clicks_delivered = 0;

  [[nodiscard]] bool intact() const { return magic == SegmentHeader().magic && version == ~inverted_version; }
};

/// No UTF-8 text holds these bytes, so a search for the next record after damage doesn't stop in one.
constexpr std::string_view record_marker = "\xff\xc0\xfe\xc1";

struct RecordHeader {
  std::array<char, 4> marker{record_marker[0], record_marker[1], record_marker[2], record_marker[3]};
  std::uint32_t size = 0;
  std::uint64_t checksum = 0;
};

template <typename T>
std::string_view bytes_of(const T& value) {
  return {reinterpret_cast<const char*>(&value), sizeof value};
}

/// The header of the record at the front, if all of the record is there.
std::optional<RecordHeader> whole_record(std::string_view bytes) {
  RecordHeader header;
  if (bytes.size() < sizeof header || !bytes.starts_with(record_marker)) return std::nullopt;
  std::memcpy(&header, bytes.data(), sizeof header);
  return header.size <= bytes.size() - sizeof header ? std::optional(header) : std::nullopt;
}

Result<void> write_at(const Descriptor& file, std::uint64_t offset, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t written = ::pwrite(file.get(), bytes.data(), bytes.size(), static_cast<off_t>(offset));
    if (written < 0) return system_failure("write to the spool");
    bytes.remove_prefix(static_cast<std::size_t>(written));
    offset += static_cast<std::uint64_t>(written);
  }
  return {};
}

/// Shorter than `size` if the file is.
Result<std::string> read_part(const Descriptor& file, std::uint64_t offset, std::uint64_t size) {
  std::string bytes(size, '\0');
  bytes.resize(TRY(read_at(file, offset, bytes, "the spool")));
  return bytes;
}

/// Nothing, if the file is shorter than one.
Result<std::optional<SegmentHeader>> read_header(const Descriptor& file) {
  std::array<char, sizeof(SegmentHeader)> bytes{};
  if (TRY(read_at(file, 0, bytes, "the spool")) < bytes.size()) return std::nullopt;
  return std::bit_cast<SegmentHeader>(bytes);
}

Result<struct stat> status_of(const Descriptor& file) {
  struct stat status{};
  if (::fstat(file.get(), &status) != 0) return system_failure("examine a file of the spool");
  return status;
}

/// Paths, oldest first.
Result<std::vector<std::string>> list(const std::string& folder, std::string_view suffix) {
  std::vector<std::string> paths;
  std::error_code error;
  for (std::filesystem::directory_iterator entry(folder, error); entry != end(entry); entry.increment(error)) {
    if (entry->path().native().ends_with(suffix)) paths.push_back(entry->path());
  }
  if (error) return unavailable(fmt::format("Can't list {}: {}.", folder, error.message()));
  std::ranges::sort(paths);
  return paths;
}

Result<std::uint64_t> undelivered_clicks(const std::string& folder) {
  std::uint64_t total = 0;
  for (const std::string& path : TRY(list(folder, segment_suffix))) {
    const auto file = open_file(path, O_RDONLY);
    if (!file) continue;
    const auto header = TRY(read_header(*file));
    if (header && header->intact() && header->clicks_written > header->clicks_delivered) {
      total += header->clicks_written - header->clicks_delivered;
    }
  }
  return total;
}

/// A new file, locked for as long as it is open.
Result<Descriptor> create_locked(const std::string& folder, std::string_view suffix) {
  constexpr int attempts = 8;
  for (int attempt = 0; attempt < attempts; ++attempt) {
    const std::string path =
        fmt::format("{}/{:016x}-{:016x}{}", folder, to_micros(system_clock().now()), random_number(), suffix);
    Descriptor file = TRY(open_file(path, O_WRONLY | O_CREAT | O_EXCL));
    // Until it is locked, a reader may take it for abandoned and delete it.
    if (::flock(file.get(), LOCK_EX | LOCK_NB) == 0 && TRY(status_of(file)).st_nlink > 0) return file;
  }
  return unavailable(fmt::format("Can't lock a file in {}. The spool needs a local disk.", folder));
}

/// Whether no writer has the file. If so, none can get it while it stays open.
bool abandoned(const Descriptor& file) { return ::flock(file.get(), LOCK_SH | LOCK_NB) == 0; }

/// Nothing, if another reader has just removed it.
Result<std::optional<Descriptor>> open_listed(const std::string& path) {
  Descriptor file(::open(path.c_str(), O_RDWR | O_CLOEXEC));
  if (file) return file;
  if (errno == ENOENT) return std::nullopt;
  return system_failure("open " + path);
}

/// The time before which no living writer has anything left to append. Nothing, if none is alive.
Result<std::optional<Time>> promised(const std::string& folder, Time now) {
  std::optional<Time> least;
  for (const std::string& path : TRY(list(folder, promise_suffix))) {
    const auto file = TRY(open_listed(path));
    if (!file) continue;
    if (abandoned(*file)) {
      ::unlink(path.c_str());
      continue;
    }
    const timespec stamp = TRY(status_of(*file)).st_mtim;
    least = std::min(least.value_or(now), Time(std::chrono::seconds(stamp.tv_sec)));
  }
  return least;
}

/// False if another reader was first.
Result<bool> remove_segment(const std::string& path) {
  if (::unlink(path.c_str()) == 0) return true;
  if (errno == ENOENT) return false;
  return system_failure("delete " + path);
}

Result<bool> set_aside(const std::string& path, const std::string& folder) {
  TRY(ensure_folder(folder));
  const std::vector<std::string> earlier = TRY(list(folder, segment_suffix));
  if (earlier.size() >= damaged_segments_kept) TRY(remove_segment(earlier.front()));
  if (::rename(path.c_str(), (folder / std::filesystem::path(path).filename()).c_str()) == 0) return true;
  if (errno == ENOENT) return false;
  return system_failure("set aside " + path);
}

}  // namespace

Counter& dropped_clicks(Metrics& metrics, const std::string& reason) {
  return metrics.counter("atajo_clicks_dropped_total", "Clicks that will never be counted.", {{"reason", reason}});
}

void add_waiting_gauge(Metrics& metrics, const std::string& place, std::function<double()> read) {
  metrics.gauge("atajo_clicks_waiting", "Clicks on their way to the store.", std::move(read), {{"in", place}});
}

Result<std::uint64_t> spool_size(const std::string& folder) {
  std::uint64_t total = 0;
  for (const std::string& path : TRY(list(folder, segment_suffix))) {
    std::error_code deleted;
    const std::uint64_t size = std::filesystem::file_size(path, deleted);
    if (!deleted) total += size;
  }
  return total;
}

void add_spool_gauges(Metrics& metrics, const std::string& folder) {
  add_waiting_gauge(metrics, "spool", [folder] { return static_cast<double>(undelivered_clicks(folder).value_or(0)); });
  metrics.gauge("atajo_spool_bytes", "The size of the spool's segments.",
                [folder] { return static_cast<double>(spool_size(folder).value_or(0)); });
}

Result<std::string> spool_id(const std::string& folder) {
  constexpr std::size_t digits = 16;
  const Descriptor file = TRY(open_file(folder + "/id", O_RDWR | O_CREAT));
  if (::flock(file.get(), LOCK_EX) != 0) return system_failure("lock the spool's id");
  std::string id = TRY(read_part(file, 0, digits));
  if (id.size() == digits && id.find_first_not_of("0123456789abcdef") == std::string::npos) return id;
  id = fmt::format("{:016x}", random_number());
  TRY(write_at(file, 0, id));
  if (::fdatasync(file.get()) != 0) return system_failure("sync the spool's id");
  return id;
}

Result<void> copy_spool(const std::string& folder, const std::string& to, Time through) {
  TRY(ensure_folder(to));
  if (::access(folder.c_str(), F_OK) != 0) return {};
  for (const Deadline end = deadline_in(3s); !passed(end); std::this_thread::sleep_for(50ms)) {
    if (TRY(promised(folder, through)).value_or(through) >= through) break;
  }
  for (const std::filesystem::path path : TRY(list(folder, segment_suffix))) {
    std::error_code error;
    std::filesystem::copy_file(path, to / path.filename(), error);
    if (error && error != std::errc::no_such_file_or_directory) {
      return unavailable(fmt::format("Can't copy {}: {}.", path.string(), error.message()));
    }
  }
  return {};
}

SpoolWriter::SpoolWriter(SpoolOptions options, Survives survives) : options_(std::move(options)), survives_(survives) {}

Result<void> SpoolWriter::append(const Batch& batch) {
  const std::string payload = encode_batch(batch);
  if (payload.size() > max_record_bytes) {
    return invalid("too_many_clicks", "These are too many clicks for one batch. Send fewer at a time.");
  }
  const RecordHeader header{.size = static_cast<std::uint32_t>(payload.size()), .checksum = digest_number({payload})};
  Result<void> result = write_record(std::string(bytes_of(header)) + payload, batch.clicks.size());

  // Readers free space by whole segments that nobody is writing, so a small spool needs small ones, and a full one
  // needs this one back.
  if (!result || segment_size_ >= std::min(segment_bytes, options_.max_bytes / 8)) segment_ = {};
  return result;
}

Result<void> SpoolWriter::write_record(std::string_view record, std::size_t clicks) {
  if (TRY(spool_size(options_.folder)) + sizeof(SegmentHeader) + record.size() > options_.max_bytes) {
    return fail(Error::Kind::unavailable, spool_full,
                fmt::format("The spool in {} is full. Check that the analytics role is running and keeping up.",
                            options_.folder));
  }
  const bool sync = survives_ == Survives::power_loss;
  if (!segment_) {
    segment_ = TRY(create_locked(options_.folder, segment_suffix));
    segment_size_ = sizeof(SegmentHeader);
    segment_clicks_ = 0;
    segment_expiry_ = deadline_in(segment_life);
    TRY(write_at(segment_, 0, bytes_of(SegmentHeader())));
    if (sync && ::fsync(TRY(open_file(options_.folder, O_RDONLY)).get()) != 0) return system_failure("sync the spool");
  }
  TRY(write_at(segment_, segment_size_, record));
  if (sync && ::fdatasync(segment_.get()) != 0) {
    const Failure failure = system_failure("sync the spool");
    // The caller will send these clicks again.
    std::ignore = ::ftruncate(segment_.get(), static_cast<off_t>(segment_size_));
    return failure;
  }
  segment_size_ += record.size();
  segment_clicks_ += clicks;
  // The clicks are in, and will be counted, whatever becomes of this.
  std::ignore = write_at(segment_, offsetof(SegmentHeader, clicks_written), bytes_of(segment_clicks_));
  return {};
}

void SpoolWriter::release_old_segment() {
  if (passed(segment_expiry_)) segment_ = {};
}

Result<void> SpoolWriter::promise(Time time) {
  if (!promise_) promise_ = TRY(create_locked(options_.folder, promise_suffix));
  // A file's time changes atomically, and on a full disk too.
  const timespec stamp{.tv_sec = std::chrono::floor<std::chrono::seconds>(time).time_since_epoch().count()};
  const std::array stamps{stamp, stamp};
  if (::futimens(promise_.get(), stamps.data()) != 0) return system_failure("stamp the spool");
  return {};
}

/// What a segment holds beyond a position. The batches borrow from it, so it stays where it was made.
class SpoolReader::Reading {
 public:
  Reading(std::string segment_path, Descriptor segment, Position from)
      : path(std::move(segment_path)), file(std::move(segment)), position(from), finished(abandoned(file)) {}
  Reading(const Reading&) = delete;
  Reading& operator=(const Reading&) = delete;

  Result<void> read(std::vector<Batch>& batches) {
    const auto found = TRY(read_header(file));
    const auto size = static_cast<std::uint64_t>(TRY(status_of(file)).st_size);
    if (!found) {
      torn = finished && size > 0;
      return {};
    }
    if (found->intact() && found->version > segment_version) {
      return unavailable(fmt::format("{} was written by a newer Atajo, so upgrade Atajo to count its clicks.", path));
    }
    if (found->intact()) header = *found;
    position.damaged |= !found->intact();
    position.offset = std::min(std::max<std::uint64_t>(position.offset, sizeof(SegmentHeader)), size);

    constexpr std::uint64_t largest_segment = 2 * (segment_bytes + max_record_bytes);
    position.damaged |= size > largest_segment;
    bytes = TRY(read_part(file, position.offset, std::min(size - position.offset, largest_segment)));
    const std::string_view tail = take_records(batches);
    // A living writer may be halfway through a record.
    if (finished && !tail.empty()) (whole_record(tail) ? position.damaged : torn) = true;
    return {};
  }

  const std::string path;
  const Descriptor file;
  Position position;
  const bool finished;  ///< Known before reading, so what was read is all that there will be.
  SegmentHeader header;
  std::string bytes;
  bool torn = false;

 private:
  /// Returns what follows the last sound record.
  std::string_view take_records(std::vector<Batch>& batches) {
    std::size_t taken = 0;
    for (std::size_t at = 0; (at = bytes.find(record_marker, at)) != std::string::npos;) {
      const std::string_view rest = std::string_view(bytes).substr(at);
      const auto record = whole_record(rest);
      const std::string_view payload = record ? rest.substr(sizeof(RecordHeader), record->size) : "";
      auto batch = record && record->checksum == digest_number({payload}) ? decode_batch(payload) : std::nullopt;
      if (!batch) {
        ++at;
        continue;
      }
      position.damaged |= at != taken;
      position.clicks += batch->clicks.size();
      batches.push_back(std::move(*batch));
      taken = at += sizeof(RecordHeader) + payload.size();
    }
    position.offset += taken;
    return std::string_view(bytes).substr(taken);
  }
};

SpoolReader::SpoolReader(std::string folder, const Clock& clock, Metrics& metrics)
    : folder_(std::move(folder)),
      clock_(clock),
      torn_(metrics.counter("atajo_spool_torn_segments_total", "Segments whose unfinished end was cut off.")),
      damaged_(metrics.counter("atajo_spool_damaged_segments_total", "Segments that were set aside.")),
      lost_(dropped_clicks(metrics, "damaged")),
      unreadable_(metrics, "reading the spool") {}

Result<SpoolReader::Progress> SpoolReader::deliver(Sink sink) {
  // Promises come first: what they cover is then in the segments that are listed.
  const Time now = clock_.now();
  const std::optional<Time> promise = TRY(promised(folder_, now));
  Progress progress{.complete_through = promise.value_or(now)};
  const std::vector<std::string> paths = TRY(list(folder_, segment_suffix));
  std::erase_if(positions_, [&](const auto& entry) { return !std::ranges::binary_search(paths, entry.first); });

  std::deque<Reading> readings;
  std::vector<Batch> batches;
  std::uint64_t bytes = 0;
  std::size_t finished = 0;
  const auto read = [&](const std::string& path) -> Result<void> {
    auto file = TRY(open_listed(path));
    if (!file) return {};
    Reading& reading = readings.emplace_back(path, std::move(*file), positions_[path]);
    if (Result<void> result = reading.read(batches); !result) {
      readings.pop_back();
      return result;
    }
    bytes += reading.position.offset - positions_[path].offset;
    finished += reading.finished ? 1 : 0;
    return {};
  };
  bool all_read = true;
  for (const std::string& path : paths) {
    progress.more = bytes >= segment_bytes || finished >= segments_per_delivery;
    if (progress.more) break;
    // One segment that can't be read must not hold up the others.
    if (const Result<void> result = read(path); !result) {
      unreadable_.failed(result.error());
      all_read = false;
    }
  }
  if (all_read && !progress.more) {
    unreadable_.worked();
    progress.idle = !promise && finished == readings.size();
  } else {
    progress.complete_through.reset();
  }

  if (!batches.empty()) TRY(sink(batches));
  // Nor must one that can't be put away.
  Result<void> tidied;
  for (const Reading& reading : readings) {
    Result<void> result;
    const bool advanced = std::exchange(positions_[reading.path], reading.position).clicks != reading.position.clicks;
    if (reading.finished) {
      result = retire(reading);
    } else if (advanced) {
      result = write_at(reading.file, offsetof(SegmentHeader, clicks_delivered), bytes_of(reading.position.clicks));
    }
    if (tidied) tidied = std::move(result);
  }
  TRY(tidied);
  return progress;
}

Result<void> SpoolReader::retire(const Reading& reading) {
  const bool damaged = reading.position.damaged;
  const std::string aside = folder_ + "/damaged";
  const bool ours = TRY(damaged ? set_aside(reading.path, aside) : remove_segment(reading.path));
  positions_.erase(reading.path);
  if (!ours) return {};

  const std::uint64_t saved = std::max(reading.position.clicks, reading.header.clicks_delivered);
  const std::uint64_t lost = std::max(reading.header.clicks_written, saved) - saved;
  lost_.add(lost);
  if (damaged) {
    damaged_.add();
    log::warning("{} is damaged, and was moved to {}. {} of its clicks were saved and {} lost.", reading.path, aside,
                 saved, lost);
  } else if (reading.torn || lost > 0) {
    torn_.add();
    log::warning("Cut off the torn end of {}. {} of its clicks were saved and {} lost.", reading.path, saved, lost);
  }
  return {};
}

}  // namespace atajo
