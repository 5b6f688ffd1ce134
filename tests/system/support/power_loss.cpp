// Loaded with LD_PRELOAD, this keeps in $POWER_LOSS_DISK what a power loss would leave of the folder $POWER_LOSS_DATA:
// each file as it was when it was last synced. Making and removing a name count as durable at once.

#include <fcntl.h>
#include <sys/sendfile.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cstdlib>
#include <filesystem>
#include <mutex>
#include <string>

namespace {

namespace fs = std::filesystem;

/// Where a file's durable copy goes, or an empty path if it is outside the data folder.
fs::path copy_of(const fs::path& file) {
  const fs::path relative = file.lexically_relative(std::getenv("POWER_LOSS_DATA"));
  if (relative.empty() || *relative.begin() == "..") return {};
  return std::getenv("POWER_LOSS_DISK") / relative;
}

void keep(int descriptor) {
  const fs::path link = "/proc/self/fd/" + std::to_string(descriptor);
  const fs::path copy = copy_of(fs::read_symlink(link));
  if (copy.empty() || !fs::is_regular_file(link)) return;

  static std::mutex mutex;
  const std::lock_guard lock(mutex);
  // Closing a second descriptor would drop SQLite's locks on the file, so open one only if this one can't be read.
  const bool readable = (fcntl(descriptor, F_GETFL) & O_ACCMODE) != O_WRONLY;
  const int source = readable ? descriptor : open(link.c_str(), O_RDONLY);
  // The process may be killed at any moment, so the copy takes its name only when it is whole.
  const std::string partial = std::string(std::getenv("POWER_LOSS_DISK")) + ".partial";
  const int target = creat(partial.c_str(), 0600);
  off_t offset = 0;
  while (const ssize_t sent = sendfile(target, source, &offset, 1 << 30)) {
    if (sent < 0) std::abort();
  }
  close(target);
  if (!readable) close(source);
  fs::create_directories(copy.parent_path());
  fs::rename(partial, copy);
}

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): the C library's names are reserved ones.
extern "C" int fsync(int descriptor) {
  keep(descriptor);
  return 0;
}

extern "C" int fdatasync(int descriptor) { return fsync(descriptor); }

extern "C" int unlink(const char* path) noexcept {
  if (const fs::path copy = copy_of(path); !copy.empty()) syscall(SYS_unlinkat, AT_FDCWD, copy.c_str(), 0);
  return static_cast<int>(syscall(SYS_unlinkat, AT_FDCWD, path, 0));
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
